@ What step 6 adds to board.s: SDRAM, and reading the flash. This too works at any address.

@ Starts the Mini2440's 64 MB of SDRAM. Uses r0 to r6.
set_up_sdram:
    adr     r0, 1f
    ldmia   r0, {r2-r6}
    mov     r1, #0x48000000
    str     r2, [r1]
    add     r1, r1, #0x1C
    str     r3, [r1], #8
    stmia   r1, {r4-r6}
    bx      lr
1:  .word   0x02000000              @ BWSCON: bank 6 is 32 bits wide
    .word   0x00018005              @ BANKCON6: SDRAM with 9 column bits
    .word   0x009404F5              @ REFRESH: every 7.8 us
    .word   0x000000B1              @ BANKSIZE: 64 MB
    .word   0x00000030              @ MRSRB6: CAS latency 3

@ Copies the flash that we booted from, from its start, to the addresses from r0 up to r1. Uses r0 to r5.
copy_flash:
    mov     r2, #0x48000000
    ldr     r2, [r2]                @ BWSCON
    ands    r2, r2, #3 << 1         @ the boot switch, which reads 0 at NAND
    beq     copy_nand
    mov     r2, #0                  @ NOR is memory, at address 0
1:  ldr     r3, [r2], #4
    str     r3, [r0], #4
    cmp     r0, r1
    blo     1b
    bx      lr

@ NAND is not memory: each page must be asked for. This knows only 2 KiB pages, and neither ECC nor bad blocks.
copy_nand:
    mov     r2, #0x4E000000
    ldr     r3, =0x1310
    str     r3, [r2, #0x00]         @ NFCONF: strobes that suit every chip
    mov     r3, #1
    str     r3, [r2, #0x04]         @ NFCONT: on, with the chip selected
    mov     r4, #0                  @ the page
1:  mov     r3, #1 << 2
    str     r3, [r2, #0x20]         @ NFSTAT: forget the last "ready"
    mov     r3, #0
    str     r3, [r2, #0x08]         @ NFCMMD: read
    str     r3, [r2, #0x0C]         @ NFADDR: two bytes of column
    str     r3, [r2, #0x0C]
    str     r4, [r2, #0x0C]         @ and three of page, which stays below 256
    str     r3, [r2, #0x0C]
    str     r3, [r2, #0x0C]
    mov     r3, #0x30
    str     r3, [r2, #0x08]         @ NFCMMD: go
2:  ldr     r3, [r2, #0x20]
    tst     r3, #1 << 2             @ NFSTAT: ready?
    beq     2b
    add     r5, r0, #2048
3:  ldr     r3, [r2, #0x10]         @ NFDATA
    str     r3, [r0], #4
    cmp     r0, r5
    blo     3b
    add     r4, r4, #1
    cmp     r0, r1
    blo     1b
    bx      lr
    .ltorg
