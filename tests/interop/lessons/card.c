/* Writes the second sector of an SD card by polling, and reads it back. */
#include "board.h"

enum { SEND = 0x140, WAIT_FOR_REPLY = 1 << 9, LONG_REPLY = 1 << 10, ANSWERED = 1 << 9, SENT = 1 << 11 };
enum { WORDS = 2 << 22, ONE_BLOCK = 1 << 17 | 1 << 14 | 1, WRITE = 1 << 20 | 3 << 12, READ = 1 << 19 | 2 << 12 };
enum { FIFO_HAS_DATA = 1 << 12, FIFO_HAS_ROOM = 1 << 13, DATA_DONE = 1 << 4 };

static uint32_t command(uint32_t index, uint32_t argument, uint32_t reply) {
    SDICARG = argument;
    SDICCON = SEND | reply | index;
    while (!(SDICSTA & (reply ? ANSWERED : SENT))) {}
    SDICSTA = ~0u;
    return SDIRSP0;
}

int main(void) {
    GPECON = 0x2aa800;
    SDIPRE = 124; /* 400 kHz */
    SDICON = 1;
    SDIBSIZE = 512;
    print("Writing\r\n"); /* Meanwhile the card gets its first clocks. */
    command(0, 0, 0);
    do command(55, 0, WAIT_FOR_REPLY);
    while (!(command(41, 0xff8000, WAIT_FOR_REPLY) >> 31));
    command(2, 0, WAIT_FOR_REPLY | LONG_REPLY);
    command(7, command(3, 0, WAIT_FOR_REPLY) & 0xffff0000, WAIT_FOR_REPLY);

    SDIDCON = WORDS | ONE_BLOCK | WRITE;
    command(24, 512, WAIT_FOR_REPLY);
    for (uint32_t word = 0; word < 128; word++) {
        while (!(SDIFSTA & FIFO_HAS_ROOM)) {}
        SDIDAT = word;
    }
    while (!(SDIDSTA & DATA_DONE)) {}

    uint32_t wrong = 0;
    SDIDCON = WORDS | ONE_BLOCK | READ;
    command(17, 512, WAIT_FOR_REPLY);
    for (uint32_t word = 0; word < 128; word++) {
        while (!(SDIFSTA & FIFO_HAS_DATA)) {}
        wrong |= SDIDAT ^ word;
    }
    print(wrong ? "It differs\r\n" : "Read back\r\n");
    return 0;
}
