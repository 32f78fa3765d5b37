/* The memory map of both loaders, and of every other program on the runtime.
 *
 * Each section has a load address, its offset in flash, and a run address in SDRAM. The chip
 * itself loads only the first 4 KiB, into its stepping stone; the code there does the rest.
 *
 *   Flash: load addresses              SDRAM: run addresses
 *                                      +----------------------+ __ram_start
 *                                      | page tables, stacks  |
 *   0 +---------+  1. the first 4 KiB  +----------------------+ __stage_window
 *     | .head   | -------------------> | .stage               |
 *     | .stage  |                      +----------------------+ __image_start
 *     +---------+  2. the whole image  | .head                |
 *     | .text   | -------------------> | .text                |
 *     | .rodata |                      | .rodata, .unwind     |
 *     | .unwind |                      | .data's first values | --.
 *     | .data   |                      +----------------------+   | 3. copied
 *     +---------+                      | .data                | <-'
 *                                      | .bss                 |     4. zeroed
 *                                      | .noinit              |        left alone
 *                                      +----------------------+ __ram_end
 *
 * Section NAME is stored at __NAME_load, and runs from __NAME_start to __NAME_end. In a section's
 * first line, the run address follows the name and the load address is in AT( ).
 */

/* Where the program's RAM starts, and its stacks: __ram_start, __stage_window and __image_start. */
INCLUDE ram.ld

MEMORY
{
  STEPPING_STONE  : ORIGIN = __stage_window, LENGTH = 4K
  IMAGE           : ORIGIN = __image_start,  LENGTH = __flash_limit
  ELSEWHERE (rwx) : ORIGIN = 0,              LENGTH = 0xFFFFFFFF
}

/* Named segments keep the ELF file's own headers out of what a debugger or loader puts in RAM. */
PHDRS { head PT_LOAD; stage PT_LOAD; text PT_LOAD; data PT_LOAD; zeroed PT_LOAD; }

SECTIONS
{
  /* Vectors, header and reset code. It is position-independent, so it runs wherever the image is. */
  .head __image_start : AT(0) {
    KEEP(*(.head.vectors))
    *(.head.*)
  } > IMAGE :head

  /* The Rust that loads the rest. It runs from a copy, so that loading never overwrites it. */
  .stage __stage_window + SIZEOF(.head) : AT(SIZEOF(.head)) {
    *(.stage .stage.*)
    /* Without LTO, whatever the compiler chose not to inline is still in the stage's own library. */
    *libstepstone_boot-*.rlib:*(.text .text.* .rodata .rodata.*)
    . = ALIGN(8);
  } > STEPPING_STONE :stage
  __stage_bytes = LOADADDR(.stage) + SIZEOF(.stage);

  /* Code and constants are as far from __image_start as they are from the start of flash. */
  .text __image_start + __stage_bytes : AT(__stage_bytes) {
    *(.text .text.*)
    . = ALIGN(4);
  } > IMAGE :text

  .rodata : {
    *(.rodata .rodata.* .ARM.extab .ARM.extab.*)
    . = ALIGN(4);
  } > IMAGE

  /* How to find each function's caller, for backtraces. */
  .unwind : { *(.ARM.exidx .ARM.exidx.*) } > IMAGE

  /* Variables with first values. They run above the image, which so stays as flash has it.
   * NAND is read in whole pages of up to 2 KiB, so the image's last page needs room too. */
  __data_load  = ALIGN(LOADADDR(.unwind) + SIZEOF(.unwind), 32);
  __image_size = __data_load + SIZEOF(.data);
  __data_room  = ALIGN(__image_start + __image_size + 2K, 4K);
  /* The option is the mistake that examples/no-relocate shows: .data used where NOR holds it. */
  .data (DEFINED(__option_data_in_nor) ? 0x80000000 + __data_load : __data_room) : AT(__data_load) {
    *(.data .data.*)
    . = ALIGN(32);  /* The stage's loops take several words at a time. */
  } :data

  /* Variables that start as zero. They take no flash. */
  .bss __data_room + SIZEOF(.data) (NOLOAD) : AT(ADDR(.bss)) {
    *(.bss .bss.* COMMON)
    . = ALIGN(32);
  } :zeroed

  /* Large buffers, which would only slow the boot if they were zeroed. */
  .noinit ADDR(.bss) + SIZEOF(.bss) (NOLOAD) : { *(.noinit .noinit.*) }
}

/* What the stage and the boot log are told. The stage holds no address of its own. */
__head_load   = LOADADDR(.head);   __head_start   = ABSOLUTE(ADDR(.head));   __head_end   = __head_start + SIZEOF(.head);
__stage_load  = LOADADDR(.stage);  __stage_start  = ABSOLUTE(ADDR(.stage));  __stage_end  = __stage_start + SIZEOF(.stage);
__text_load   = LOADADDR(.text);   __text_start   = ABSOLUTE(ADDR(.text));   __text_end   = __text_start + SIZEOF(.text);
__rodata_load = LOADADDR(.rodata); __rodata_start = ABSOLUTE(ADDR(.rodata)); __rodata_end = __rodata_start + SIZEOF(.rodata);
__unwind_load = LOADADDR(.unwind); __unwind_start = ABSOLUTE(ADDR(.unwind)); __unwind_end = __unwind_start + SIZEOF(.unwind);
__data_start  = ABSOLUTE(ADDR(.data));  __data_end = __data_start + SIZEOF(.data);
__bss_start   = ABSOLUTE(ADDR(.bss));   __bss_end  = __bss_start + SIZEOF(.bss);
__image_end   = __image_start + __image_size;
__ram_end     = ABSOLUTE(ADDR(.noinit)) + SIZEOF(.noinit);

/* An image that was put in the way of its own copy first moves here, which can overlap neither. */
__detour = __ram_start > __sdram_start ? __ram_start - 2 * __image_size : __image_end + __image_size;

/* Nothing but the stage is there while it runs: not even memcpy, division or a panic message. */
NOCROSSREFS_TO(.text .stage)  NOCROSSREFS_TO(.rodata .stage)  NOCROSSREFS_TO(.data .stage)
NOCROSSREFS_TO(.bss .stage)   NOCROSSREFS_TO(.noinit .stage)

ASSERT(__stage_bytes <= 4K, "the stage does not fit in the 4096-byte stepping stone; move code out of .stage")
ASSERT(__image_size <= __flash_limit, "the image is larger than its flash_limit; make it smaller")
ASSERT(__ram_end <= __ram_limit, "the program's variables do not fit in its RAM; shrink the largest static or the stack")
ASSERT(__detour + __image_size <= __ram_limit,
  "the image is larger than a third of SDRAM, so it could not move out of its own way; make it smaller")
ASSERT(_start == __image_start && __rodata_start - __rodata_load == __image_start,
  "runtime bug: the image's copy is not laid out as flash is")

/* Default handlers and hooks, for the names that the program does not define itself. */
INCLUDE weak.ld

ENTRY(_elf_start)
