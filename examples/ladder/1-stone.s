@ Step 1: a program that runs in the stepping stone, at address 0. Boot it from NAND.
@
@ It finds its text twice, in the two ways that there are.

    .text
    .global _start
_start:
    bl      set_up_board            @ "so many bytes on from here": right at any address

    adr     r0, first               @ the PC plus a distance: right at any address
    bl      print_text

    ldr     r0, =second             @ an address that the linker chose: right only if we are where it thinks
    bl      print_text

    b       stop

first:
    .asciz  "adr works. "
second:
    .asciz  "So does ldr."
    .balign 4

    .include "board.s"
