@ Step 2: the program outgrows 4 KiB. The mistake is to boot it from NAND, and the cure to boot it from NOR.

    .section .start, "ax"
    .global _start
_start:
    bl      set_up_board
    adr     r0, hello
    bl      print_text
    b       main                    @ the right address, but is anything there?

hello:
    .asciz  "Started. "
    .balign 4

    .include "board.s"

    .text
    .space  5000                    @ this stands for all that a program gathers as it grows
main:
    ldr     r0, =reached
    bl      print_text
    b       stop

reached:
    .asciz  "Reached main."
