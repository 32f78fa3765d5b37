@ Step 5: zero .bss. Boot it from NOR.

    .text
    .global _start
_start:
    bl      set_up_board

    ldr     r0, =__data_load        @ from its LMA
    ldr     r1, =__data_start       @ to its VMA
    ldr     r2, =__data_end
1:  cmp     r1, r2
    ldrlo   r3, [r0], #4
    strlo   r3, [r1], #4
    blo     1b

.ifndef MISTAKE
    mov     r0, #0
    ldr     r1, =__bss_start
    ldr     r2, =__bss_end
1:  cmp     r1, r2
    strlo   r0, [r1], #4
    blo     1b
.endif

    ldr     r4, =count
    ldr     r5, =digit
    ldr     r0, [r4]
    ldr     r1, [r5]
    add     r0, r0, r1              @ the count, as a digit
    bl      print_char
    b       stop

    .include "board.s"

    .data
digit:
    .word   '0'

    .bss
count:
    .space  4
