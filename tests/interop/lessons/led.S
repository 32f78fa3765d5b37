@ The first lesson of every course: light the Mini2440's LED1.

    .global _start
_start:
    ldr     r0, =0x56000010
    mov     r1, #1 << 10
    str     r1, [r0]                    @ GPBCON: GPB5 is an output
    mov     r1, #0
    str     r1, [r0, #4]                @ GPBDAT: low lights it
1:  b       1b
