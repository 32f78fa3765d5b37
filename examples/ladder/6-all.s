@ Step 6: copy everything to SDRAM, and jump there. Boot it from NAND or from NOR.

    .section .start, "ax"
    .global _start
_start:                             @ linked for SDRAM, but running at 0
    bl      set_up_board
    bl      set_up_sdram

    ldr     r0, =__image_start      @ loading an address is safe; only using it must wait
    ldr     r1, =__image_end
    bl      copy_flash              @ .start, .text and .data at once

    mov     r0, #0
    ldr     r1, =__bss_start
    ldr     r2, =__bss_end
1:  cmp     r1, r2
    strlo   r0, [r1], #4
    blo     1b

.ifdef MISTAKE
    b       main                    @ so many bytes on from here, which is not in the copy
.else
    ldr     pc, =main               @ the address that the linker chose, which is
.endif

    .include "board.s"
    .include "copy.s"

    .text
    .space  5000
main:
    ldr     r0, =message
    bl      print_text
    b       stop

    .data
message:
    .asciz  "Reached main."
