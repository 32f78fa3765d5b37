/* Linked at 0, as in step 1. That is the stepping stone after a NAND boot, and NOR flash after a NOR boot. */

ENTRY(_start)

SECTIONS
{
  . = 0;

  .start : { *(.start) }
  .text  : { *(.text) }
}

/* With this line the linker would refuse the program, rather than the board:
 * ASSERT(. <= 4096, "the program does not fit in the stepping stone") */
