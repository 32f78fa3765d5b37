@ The compiler calls these for every copy and fill. Its own versions move a word at a time, and Rust has no way
@ to ask for LDM and STM. Eight words to one STM fill the write buffer as one burst, not eight.

    .section .text.__aeabi_memcpy, "ax", %progbits
    .arm
    .balign 4
    .global __aeabi_memmove, __aeabi_memcpy, __aeabi_memcpy4, __aeabi_memcpy8
    .type __aeabi_memmove, %function
    .type __aeabi_memcpy, %function
    .type __aeabi_memcpy4, %function
    .type __aeabi_memcpy8, %function

@ Copies r2 bytes from r1 to r0, where the two may overlap.
__aeabi_memmove:
    sub     r3, r0, r1
    cmp     r3, r2
    blo     memmove                     @ r0 is inside the source, so this must go backwards

@ Copies r2 bytes from r1 to r0.
__aeabi_memcpy:
    eor     r3, r0, r1
    tst     r3, #3
    bne     memmove                     @ the two can never both be aligned
1:  tst     r0, #3
    beq     __aeabi_memcpy4
    subs    r2, r2, #1
    bxlo    lr
    ldrb    r3, [r1], #1
    strb    r3, [r0], #1
    b       1b

__aeabi_memcpy4:
__aeabi_memcpy8:
    subs    r2, r2, #32
    blo     2f
    push    {{r4-r9}}
1:  ldmia   r1!, {{r3-r9, r12}}
    subs    r2, r2, #32
    stmia   r0!, {{r3-r9, r12}}
    bhs     1b
    pop     {{r4-r9}}
2:  add     r2, r2, #32
3:  subs    r2, r2, #4
    ldrhs   r3, [r1], #4
    strhs   r3, [r0], #4
    bhi     3b
    movs    r2, r2, lsl #31             @ the last bytes: bit 1 of the count to C, bit 0 to N
    ldrbcs  r3, [r1], #1
    ldrbcs  r12, [r1], #1
    ldrbmi  r2, [r1]
    strbcs  r3, [r0], #1
    strbcs  r12, [r0], #1
    strbmi  r2, [r0]
    bx      lr

    .section .text.__aeabi_memset, "ax", %progbits
    .balign 4
    .global __aeabi_memset, __aeabi_memset4, __aeabi_memset8, __aeabi_memclr, __aeabi_memclr4, __aeabi_memclr8
    .type __aeabi_memset, %function
    .type __aeabi_memset4, %function
    .type __aeabi_memset8, %function
    .type __aeabi_memclr, %function
    .type __aeabi_memclr4, %function
    .type __aeabi_memclr8, %function

@ Zeroes r1 bytes at r0.
__aeabi_memclr:
__aeabi_memclr4:
__aeabi_memclr8:
    mov     r2, #0

@ Sets r1 bytes at r0 to r2.
__aeabi_memset:
__aeabi_memset4:
__aeabi_memset8:
    and     r2, r2, #0xFF
    orr     r2, r2, r2, lsl #8
    orr     r2, r2, r2, lsl #16
    push    {{r4}}
    mov     r3, r2
    mov     r12, r2
    mov     r4, r2
1:  tst     r0, #3
    bne     3f
2:  subs    r1, r1, #16
    stmiahs r0!, {{r2-r4, r12}}
    bhs     2b
    add     r1, r1, #16
3:  subs    r1, r1, #1
    strbhs  r2, [r0], #1
    bhi     1b
    pop     {{r4}}
    bx      lr
