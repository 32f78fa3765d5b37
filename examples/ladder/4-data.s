@ Step 4: copy .data, so that a global starts with its first value. Boot it from NOR.

    .text
    .global _start
_start:
    bl      set_up_board

.ifndef MISTAKE
    ldr     r0, =__data_load        @ from its LMA
    ldr     r1, =__data_start       @ to its VMA
    ldr     r2, =__data_end
1:  cmp     r1, r2
    ldrlo   r3, [r0], #4
    strlo   r3, [r1], #4
    blo     1b
.endif

    ldr     r4, =letter
    mov     r5, #6
1:  ldr     r0, [r4]
    add     r1, r0, #1
    str     r1, [r4]                @ letter += 1
    bl      print_char
    subs    r5, r5, #1
    bne     1b
    b       stop

    .include "board.s"

    .data
letter:
    .word   'A'
