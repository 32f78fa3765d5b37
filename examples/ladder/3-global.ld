/* After a NOR boot the stepping stone is spare RAM, at 0x40000000. */

ENTRY(_start)

SECTIONS
{
  .text 0 : { *(.text) }

  /* The address before the colon is the VMA, where the code looks for a section. AT gives the LMA, where
   * flash stores it. The mistake: both are in NOR. */
  .data DEFINED(MISTAKE) ? . : 0x40000000 : AT(SIZEOF(.text)) { *(.data) }
}
