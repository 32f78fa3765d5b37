@ What every C lesson here starts with: watchdog off, 400 MHz, SDRAM, UART0, and its variables copied to SDRAM.
@ The code stays where it starts, in the stepping stone or in NOR.

    .section .text.start
    .global _start
_start:
    mrc     p15, 0, r0, c1, c0, 0
    orr     r0, r0, #0xc0000000         @ asynchronous bus mode
    orr     r0, r0, #1 << 12            @ I-cache
    mcr     p15, 0, r0, c1, c0, 0

    adr     r0, settings
1:  ldmia   r0!, {r1, r2}
    cmp     r1, #0
    strne   r2, [r1]
    bne     1b

    ldr     r0, =data_load
    ldr     r1, =data_start
    ldr     r2, =data_end
2:  cmp     r1, r2
    ldrlo   r3, [r0], #4
    strlo   r3, [r1], #4
    blo     2b

    ldr     sp, =0x34000000
    bl      main
3:  b       3b

settings:
    .word   0x53000000, 0               @ WTCON: off
    .word   0x4c000014, 5               @ CLKDIVN: 1:4:8
    .word   0x4c000004, 0x5c011         @ MPLLCON: 400 MHz
    .word   0x48000000, 0x22000000      @ BWSCON: 32-bit SDRAM
    .word   0x4800001c, 0x18001         @ BANKCON6: 9 column bits
    .word   0x48000024, 0x8404f5        @ REFRESH: 7.8 us
    .word   0x48000028, 0xb1            @ BANKSIZE: 64 MiB
    .word   0x4800002c, 0x20            @ MRSRB6: CAS latency 2
    .word   0x56000070, 0xa0            @ GPHCON: TXD0 and RXD0
    .word   0x50000000, 3               @ ULCON0: 8N1
    .word   0x50000028, 26              @ UBRDIV0: 115200 baud
    .word   0x50000004, 5               @ UCON0: polled
    .word   0, 0
