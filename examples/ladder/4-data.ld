/* The linker copies nothing. It can only tell the code, through symbols, what to copy and where. */

ENTRY(_start)

SECTIONS
{
  .text 0 : { *(.text) }
  .data 0x40000000 : AT(SIZEOF(.text)) { *(.data) }
}

__data_load  = LOADADDR(.data);
__data_start = ADDR(.data);
__data_end   = ADDR(.data) + SIZEOF(.data);
