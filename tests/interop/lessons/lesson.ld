/* Code runs where it is stored. Variables are stored after it, and run in SDRAM. */
SECTIONS {
    .text 0 : { *(.text.start) *(.text*) *(.rodata*) . = ALIGN(4); }
    .data 0x30000000 : AT(SIZEOF(.text)) { data_start = .; *(.data*) *(.bss*) . = ALIGN(4); data_end = .; }
    data_load = LOADADDR(.data);
    /DISCARD/ : { *(.ARM.exidx*) }
}
