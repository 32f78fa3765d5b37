/* .bss holds the variables that start as zero. Flash does not store it, so it needs only a VMA. */

ENTRY(_start)

SECTIONS
{
  .text 0 : { *(.text) }
  .data 0x40000000 : AT(SIZEOF(.text)) { *(.data) }
  .bss : { *(.bss) }
}

__data_load  = LOADADDR(.data);
__data_start = ADDR(.data);
__data_end   = ADDR(.data) + SIZEOF(.data);
__bss_start  = ADDR(.bss);
__bss_end    = ADDR(.bss) + SIZEOF(.bss);
