/* The registers that the lessons use, and a console. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define LCDCON(n) REGISTER(0x4d000000 + 4 * ((n) - 1))
#define LCDSADDR(n) REGISTER(0x4d000014 + 4 * ((n) - 1))
#define PALETTE(n) REGISTER(0x4d000400 + 4 * (n))
#define UTRSTAT0 REGISTER(0x50000010)
#define UTXH0 REGISTER(0x50000020)
#define URXH0 REGISTER(0x50000024)
#define TCFG0 REGISTER(0x51000000)
#define TCON REGISTER(0x51000008)
#define TCNTB0 REGISTER(0x5100000c)
#define TCMPB0 REGISTER(0x51000010)
#define GPBCON REGISTER(0x56000010)
#define GPBDAT REGISTER(0x56000014)
#define GPCCON REGISTER(0x56000020)
#define GPDCON REGISTER(0x56000030)
#define GPECON REGISTER(0x56000040)
#define GPGDAT REGISTER(0x56000064)
#define ADCCON REGISTER(0x58000000)
#define ADCTSC REGISTER(0x58000004)
#define ADCDAT0 REGISTER(0x5800000c)
#define ADCDAT1 REGISTER(0x58000010)
#define SDICON REGISTER(0x5a000000)
#define SDIPRE REGISTER(0x5a000004)
#define SDICARG REGISTER(0x5a000008)
#define SDICCON REGISTER(0x5a00000c)
#define SDICSTA REGISTER(0x5a000010)
#define SDIRSP0 REGISTER(0x5a000014)
#define SDIBSIZE REGISTER(0x5a000028)
#define SDIDCON REGISTER(0x5a00002c)
#define SDIDSTA REGISTER(0x5a000034)
#define SDIFSTA REGISTER(0x5a000038)
#define SDIDAT REGISTER(0x5a000040)

enum { UART_RECEIVED = 1 << 0, UART_ROOM = 1 << 1 };

static inline void put(char character) {
    while (!(UTRSTAT0 & UART_ROOM)) {}
    UTXH0 = character;
}

static inline void print(const char *text) {
    while (*text) put(*text++);
}
