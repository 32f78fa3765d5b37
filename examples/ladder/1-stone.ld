/* The chip loads the first 4 KiB of NAND to address 0 and starts there. So that is where the code must be linked. */

ENTRY(_start)

SECTIONS
{
  /* The mistake: the address of SDRAM, taken from some larger program's script. */
  . = DEFINED(MISTAKE) ? 0x30000000 : 0;

  .text : { *(.text) }
}
