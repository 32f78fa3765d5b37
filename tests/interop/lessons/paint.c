/* Paints with the pen, on a 320 by 240 panel with a palette. The knob picks the ink and shows it on the LEDs,
 * K1 sounds the buzzer, and the console echoes. */
#include "board.h"

enum { WIDTH = 320, HEIGHT = 240, SWATCH = 40, FRAME = 0x33c00000 };
enum { TFT = 3 << 5, EIGHT_BITS = 11 << 1, ENVID = 1, FRM565 = 1 << 11, BSWP = 1 << 1 };
enum { ADC_1_MHZ = 1 << 14 | 49 << 6, ADC_START = 1, ADC_DONE = 1 << 15, PEN_UP = 1 << 15 };
enum { READ_KNOB = 0x58, READ_PEN = 0x0c, WAIT_FOR_PEN = 0xd3 };
enum { LED_PINS = 0x55 << 10, TOUT0_PIN = 2, TIMER_LOAD = 0xa, TIMER_RUN = 0x9, PAPER = 4 };

/* Red, green, blue, yellow and the paper. It is a variable, so it shows that start.S copied those. */
uint16_t colours[] = {0xf800, 0x07e0, 0x001f, 0xffe0, 0xffff};

static void fill(uint32_t left, uint32_t top, uint32_t width, uint32_t height, uint8_t colour) {
    for (uint32_t y = top; y < top + height && y < HEIGHT; y++)
        for (uint32_t x = left; x < left + width && x < WIDTH; x++)
            ((volatile uint8_t *)FRAME)[y * WIDTH + x] = colour;
}

static void start_panel(void) {
    for (int index = 0; index <= PAPER; index++) PALETTE(index) = colours[index];
    fill(0, 0, WIDTH, HEIGHT, PAPER);
    for (int ink = 0; ink < PAPER; ink++) fill(ink * WIDTH / 4, HEIGHT - SWATCH, WIDTH / 4, SWATCH, ink);
    GPCCON = GPDCON = 0xaaaaaaaa;
    LCDCON(2) = (HEIGHT - 1) << 14;
    LCDCON(3) = (WIDTH - 1) << 8;
    LCDCON(5) = FRM565 | BSWP;
    LCDSADDR(1) = FRAME >> 1;
    LCDSADDR(2) = WIDTH * HEIGHT >> 1;
    LCDCON(1) = 9 << 8 | TFT | EIGHT_BITS | ENVID;
}

static uint32_t convert(uint32_t mode) {
    ADCTSC = mode;
    ADCCON = ADC_1_MHZ | ADC_START;
    while ((ADCCON & (ADC_START | ADC_DONE)) != ADC_DONE) {}
    ADCTSC = WAIT_FOR_PEN;
    return ADCDAT0 & 1023;
}

int main(void) {
    start_panel();
    TCFG0 = 24; /* 1 MHz */
    TCNTB0 = 999;
    TCMPB0 = 499;
    TCON = TIMER_LOAD;
    TCON = TIMER_RUN;
    print("Paint with the pen.\r\n");
    for (;;) {
        uint32_t ink = convert(READ_KNOB) / 256;
        GPBDAT = ~(1 << 5 << ink) & ~1;
        GPBCON = LED_PINS | (GPGDAT & 1 ? 1 : TOUT0_PIN);
        if (!(ADCDAT0 & PEN_UP)) {
            uint32_t x = convert(READ_PEN) * WIDTH / 1024, y = (ADCDAT1 & 1023) * HEIGHT / 1024;
            if (!(ADCDAT0 & PEN_UP)) fill(x, y, 6, 6, ink);
        }
        if (UTRSTAT0 & UART_RECEIVED) put(URXH0);
    }
}
