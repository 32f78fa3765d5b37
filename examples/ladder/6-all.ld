/* Every section is stored at the same distance from the start as it runs at, so one copy moves them all. */

ENTRY(_start)

SECTIONS
{
  .start 0x30000000 : AT(0) { *(.start) }
  .text : { *(.text) }
  .data : { *(.data) }
  .bss ALIGN(4) : { __bss_start = .; *(.bss) __bss_end = .; }
}

__image_start = ADDR(.start);
__image_end   = ADDR(.data) + SIZEOF(.data);

ASSERT(SIZEOF(.start) <= 4096, "the code that copies must fit in the stepping stone")
