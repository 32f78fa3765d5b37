@ Step 3: a global variable. Boot it from NOR.
@
@ It sets the variable to 'A', then prints it and adds 1, six times.

    .text
    .global _start
_start:
    bl      set_up_board

    ldr     r4, =letter             @ a global is always found by the address that the linker chose
    mov     r0, #'A'
    str     r0, [r4]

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
