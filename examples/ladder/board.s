@ What every step needs and none is about: the clocks and the console. Like the start of each step, it reaches
@ its own code and constants only relative to the PC, so it works at any address. It needs no stack.

@ Stops the watchdog, and starts the clocks and UART0. Uses r0, r1 and r12.
set_up_board:
    adr     r1, 2f
1:  ldr     r0, [r1], #4            @ a register's address, or 0 at the end
    cmp     r0, #0
    bxeq    lr
    ldr     r12, [r1], #4
    str     r12, [r0]
    mrc     p15, 0, r0, c1, c0, 0
    orr     r0, r0, #0xC0000000     @ the asynchronous bus mode, which a divided HCLK needs
    mcr     p15, 0, r0, c1, c0, 0
    b       1b
2:  .word   0x53000000, 0           @ WTCON: off
    .word   0x4C000014, 5           @ CLKDIVN: HCLK is a quarter of FCLK, and PCLK an eighth
    .word   0x4C000004, 0x5C011     @ MPLLCON: 400 MHz
    .word   0x56000070, 0xA0        @ GPHCON: GPH2 and GPH3 are TXD0 and RXD0
    .word   0x50000000, 3           @ ULCON0: 8 bits, no parity
    .word   0x50000028, 26          @ UBRDIV0: 115200 baud
    .word   0x50000004, 5           @ UCON0: polled
    .word   0

@ Prints the character in r0, and waits until it has left. Uses r0 and r1.
print_char:
    mov     r1, #0x50000000
    strb    r0, [r1, #0x20]         @ UTXH0
1:  ldr     r0, [r1, #0x10]         @ UTRSTAT0
    tst     r0, #1 << 2             @ all sent?
    beq     1b
    bx      lr

@ Prints the text at r0, up to its zero byte. Uses r0 to r3.
print_text:
    mov     r2, r0
    mov     r3, lr
1:  ldrb    r0, [r2], #1
    cmp     r0, #0
    bxeq    r3
    bl      print_char
    b       1b

@ Ends the line, and stays here for ever.
stop:
    adr     r0, 1f
    bl      print_text
    b       .
1:  .asciz  "\r\n"
    .balign 4
    .ltorg
