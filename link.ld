/* The memory map of the loader, and of every other program on the runtime.
 *
 * Each section has a load address, its offset in flash, and a run address in SDRAM. The chip
 * itself loads only the first 4 KiB, into its stepping stone; the code there does the rest.
 *
 *   Flash: load addresses            SDRAM: run addresses
 *                                    +----------------------+ __ram_start
 *                                    | page tables          |
 *                                    | stacks, each above   |
 *                                    |   an unmapped guard  |
 *                                    +----------------------+ __stage_window
 *   0 +------------+            .--> | .stage               |
 *     | .head      | first 4 KiB     +----------------------+ __image_start, also seen at 0xFFFF0000
 *     | .stage     | -----------'    | .head                |
 *     +------------+                 | (.stage again)       |
 *     | .text      | --------------> | .text                |
 *     | .rodata    |  all of it,     | .rodata, .unwind     |
 *     | .unwind    |  then checked   | .data's first values | --.
 *     | .data      |                 | .strings, as LZ4     |   |
 *     | .strings   |                 | .packed, as LZMA     |   |
 *     | .packed    |                 +----------------------+   | __image_end
 *     +------------+                 | .data                | <-'
 *                                    | .bss, zeroed         |
 *                                    | .noinit, left alone  |
 *                                    | .strings, at once    |
 *                                    | .packed, when needed |
 *                                    +----------------------+ __ram_end
 *                                    | free                 |
 *                                    +----------------------+ __crash_record
 *                                    | the last crash       |
 *                                    +----------------------+ __sdram_end
 *
 * Section NAME is stored at __NAME_load and runs from __NAME_start to __NAME_end.
 */

ENTRY(_elf_start)
/* Kept even if unused: the build tells a port by its BOARD_NAME, and reports on every hook. */
EXTERN(_start BOARD_NAME before_kernel console_write)

/* Choices. A program makes them with `stepstone_rt::link_option!` and the TIMING hook. */
__sdram_start = 0x30000000;
__sdram_end   = __sdram_start + (DEFINED(__option_sdram_size) ? __option_sdram_size : 64M);
__stack_size  = DEFINED(__option_stack_size) ? __option_stack_size : 252K;
/* The loader keeps to the top MiB, clear of the kernels and programs that it starts. */
__ram_start   = DEFINED(__option_loader) ? __sdram_end - 1M : __sdram_start;

/* The same in every program, so that the loader finds a program's crash after a reset. */
__crash_record = __sdram_end - 4K;

/* One table of 1 MiB sections, then two of 4 KiB pages: for this MiB and for the vectors' MiB. */
__page_tables = __ram_start;

/* Each mode has its own stack, from __MODE_stack_start up to __MODE_stack_end. */
__fiq_stack_start  = __page_tables + 20K + 4K;   __fiq_stack_end  = __fiq_stack_start + 4K;
__irq_stack_start  = __fiq_stack_end + 4K;       __irq_stack_end  = __irq_stack_start + 12K;
__svc_stack_start  = __irq_stack_end + 4K;       __svc_stack_end  = __svc_stack_start + 4K;
__abt_stack_start  = __svc_stack_end + 4K;       __abt_stack_end  = __abt_stack_start + 12K;
__und_stack_start  = __abt_stack_end + 4K;       __und_stack_end  = __und_stack_start + 4K;
/* Rust does not probe the stack on ARM, so only a wide guard stops a large frame. */
__main_stack_start = __und_stack_end + 60K;      __main_stack_end = __main_stack_start + __stack_size;

__stone_size   = 4K;
__stage_window = ALIGN(__main_stack_end, 4K);
__image_start  = __stage_window + __stone_size;

/* When one of these overflows, the linker says by how many bytes. */
MEMORY
{
  STEPPING_STONE  : ORIGIN = __stage_window, LENGTH = __stone_size
  IMAGE           : ORIGIN = __image_start,  LENGTH = DEFINED(__option_loader) ? 128K : 64M
  ELSEWHERE (rwx) : ORIGIN = 0,              LENGTH = 0xFFFFFFFF
}

/* Named segments keep the ELF file's own headers out of what a debugger or loader puts in RAM. */
PHDRS { head PT_LOAD; stage PT_LOAD; text PT_LOAD; data PT_LOAD; zeroed PT_LOAD; packed PT_LOAD; strings PT_LOAD; }

SECTIONS
{
  /* Vectors, header and reset code: position-independent, so it runs wherever the image is. */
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

  /* The loader's code that a normal boot never runs, by module name. It is packed after linking, and
   * src/packed.rs unpacks it on first use. It comes last in memory, but here to get first pick. */
  .packed __packed_place : AT(__packed_load) {
    *stepstone_loader-*(
      .text.*8commands* .text.*loader5shell3run* .text.*12run_variable* .text.*loader5shell4find* .text.*4Args*
      .text.*12read_and_run* .text.*6Editor* .text.*7history* .text.*6Script* .text.*5Words* .text.*shell6prefix*
      .text.*8Progress* .text.*dialogue7confirm* .text.*Error*8uDisplay* .text.*6Failed*4From* .text.*4boot7program*
      .text.*7install* .text.*4wear* .text.*13stored_kernel* .text.*nand5write* .text.*nand5erase* .text.*Chip5erase*
      .text.*Chip*program* .text.*Nand4send* .text.*Nand7outcome* .text.*6prompt8complete*
      .text.*5slots6update* .text.*5store*save* .text.*5State3put* .text.*5State6commit*
      .text.*Board10downloaded* .text.*Board10named_file*
      .text.*4load3elf* .text.*11device_tree* .text.*4pack* .text.*5modem* .text.*6fw_env*
      .text.*3net* .text.*stepstone_net* .text.*smoltcp* .text.*6dm9000* .text.*stepstone_disk* .text.*hal2sd* .text.*3nor*
      .text.*3usb* .text.*usb_device* .text.*3dnw*)
    . = ALIGN(4);
  } :packed

  /* The loader's unnamed constants, which any code may use. They are unpacked first of all. */
  .strings __strings_place : AT(__strings_place) {
    *stepstone_loader-*(.rodata..L* .rodata.str* .rodata.cst* .ARM.extab*)
    . = ALIGN(4);
  } :strings

  .text __image_start + __stage_bytes : AT(__stage_bytes) {
    *(.text .text.*)
    . = ALIGN(4);
  } > IMAGE :text

  .rodata : {
    *(.rodata .rodata.*)
    *(.ARM.extab .ARM.extab.*)
    . = ALIGN(4);
  } > IMAGE

  /* How to find each function's caller, for backtraces. */
  .unwind : {
    *(.ARM.exidx .ARM.exidx.*)
  } > IMAGE

  /* NAND is read in whole pages of up to 2 KiB, so the last one needs room after the image. */
  __data_load  = ALIGN(LOADADDR(.unwind) + SIZEOF(.unwind), 32);
  __packed_load = __data_load + SIZEOF(.data);
  /* How small .packed gets is known only after linking, so the loader allows for the most. */
  __image_size = DEFINED(__option_loader) ? 128K : __packed_load;
  __data_room  = ALIGN(__image_start + __image_size + 2K, 4K);

  /* The option is the mistake that examples/no-relocate shows: .data used where NOR holds it. */
  .data (DEFINED(__option_data_in_nor) ? 0x80000000 + __data_load : __data_room) : AT(__data_load) {
    *(.data .data.*)
    /* Copies and the checksum take several words at a time. */
    . = ALIGN(32);
  } :data

  .bss __data_room + SIZEOF(.data) (NOLOAD) : AT(ADDR(.bss)) {
    *(.bss .bss.* COMMON)
    . = ALIGN(32);
  } :zeroed

  /* For large buffers, which would only slow the boot if they were zeroed. */
  .noinit ADDR(.bss) + SIZEOF(.bss) (NOLOAD) : {
    *(.noinit .noinit.*)
    . = ALIGN(32);
  }
  __strings_place = ALIGN(32);
  __packed_place = ALIGN(__strings_place + SIZEOF(.strings), 4K);
}

__head_load   = LOADADDR(.head);   __head_start   = ABSOLUTE(ADDR(.head));   __head_end   = __head_start + SIZEOF(.head);
__stage_load  = LOADADDR(.stage);  __stage_start  = ABSOLUTE(ADDR(.stage));  __stage_end  = __stage_start + SIZEOF(.stage);
__text_load   = LOADADDR(.text);   __text_start   = ABSOLUTE(ADDR(.text));   __text_end   = __text_start + SIZEOF(.text);
__rodata_load = LOADADDR(.rodata); __rodata_start = ABSOLUTE(ADDR(.rodata)); __rodata_end = __rodata_start + SIZEOF(.rodata);
__unwind_load = LOADADDR(.unwind); __unwind_start = ABSOLUTE(ADDR(.unwind)); __unwind_end = __unwind_start + SIZEOF(.unwind);
__strings_start = __strings_place;  __strings_end = __strings_start + SIZEOF(.strings);
__packed_start = ABSOLUTE(ADDR(.packed));  __packed_end = __packed_start + SIZEOF(.packed);
__data_start  = ABSOLUTE(ADDR(.data));  __data_end = __data_start + SIZEOF(.data);
__bss_start   = ABSOLUTE(ADDR(.bss));   __bss_end  = __bss_start + SIZEOF(.bss);

__image_end = __image_start + __image_size;
__ram_end   = DEFINED(__option_loader) ? __sdram_end : ABSOLUTE(ADDR(.noinit)) + SIZEOF(.noinit);

/* An image that was put in the way of its own copy first moves here, which can overlap neither. */
__detour = DEFINED(__option_loader) ? __ram_start - 2 * __image_size : __image_end + __image_size;

/* Mistakes that a program can make. */
ASSERT(__stage_bytes <= __stone_size,
  "the stage does not fit in the 4096-byte stepping stone; move code out of .stage")
ASSERT(!DEFINED(__option_loader) || __packed_load <= 128K,
  "the loader is larger than 128 KiB, the one NAND block that is guaranteed good; make it smaller")
ASSERT(__packed_end <= __crash_record,
  "the program's variables do not fit in its RAM; shrink the largest static or the stack")
ASSERT(__detour + __image_size <= __crash_record,
  "the image is larger than a third of SDRAM, so it could not move out of its own way; make it smaller")
ASSERT(__stack_size >= 4K && __stack_size % 4K == 0, "stack_size must be a multiple of 4096")

/* Nothing but the stage is there while it runs: not even memcpy, division or a panic message. */
NOCROSSREFS_TO(.text .stage)
NOCROSSREFS_TO(.packed .stage)
NOCROSSREFS_TO(.strings .stage)
NOCROSSREFS_TO(.rodata .stage)
NOCROSSREFS_TO(.data .stage)
NOCROSSREFS_TO(.bss .stage)
NOCROSSREFS_TO(.noinit .stage)

/* Mistakes that only this file or the runtime can make. */
ASSERT(_start == __image_start, "runtime bug: the vectors are not first in the image")
ASSERT(__text_start - __text_load == __image_start && __rodata_start - __rodata_load == __image_start,
  "runtime bug: code is not at the same offset in flash and in the image's copy")
ASSERT(__ram_start % 1M == 0 && __main_stack_start - __ram_start < 1M,
  "runtime bug: the guard pages are not all in the first MiB")
ASSERT((__image_size | __data_load | __bss_start | __bss_end) % 32 == 0, "runtime bug: copy bounds are not aligned")

PROVIDE(stepstone_unpack_strings = __no_strings);

/* Weak symbols: each line applies only if the program does not define that name itself. */

/* Hooks */
PROVIDE(BOARD_NAME = __default_board_name);
PROVIDE(TIMING = __default_timing);
PROVIDE(CONSOLE = __default_console);
PROVIDE(LEDS = __default_leds);
PROVIDE(early_init = __default_early_init);
PROVIDE(console_write = __default_console_write);
PROVIDE(before_kernel = __default_before_kernel);
PROVIDE(after_crash = __default_after_crash);

/* Exceptions */
PROVIDE(UndefinedInstruction = __default_undefined_instruction);
PROVIDE(SoftwareInterrupt = __default_software_interrupt);
PROVIDE(PrefetchAbort = __default_prefetch_abort);
PROVIDE(DataAbort = __default_data_abort);
PROVIDE(IRQ = __default_irq);
PROVIDE(FIQ = __default_fiq);

/* Interrupts */
PROVIDE(EINT0 = __default_interrupt);             PROVIDE(EINT1 = __default_interrupt);
PROVIDE(EINT2 = __default_interrupt);             PROVIDE(EINT3 = __default_interrupt);
PROVIDE(BATTERY_FAULT = __default_interrupt);     PROVIDE(RTC_TICK = __default_interrupt);
PROVIDE(TIMER0 = __default_interrupt);            PROVIDE(TIMER1 = __default_interrupt);
PROVIDE(TIMER2 = __default_interrupt);            PROVIDE(TIMER3 = __default_interrupt);
PROVIDE(TIMER4 = __default_clock_wrap);           PROVIDE(LCD = __default_interrupt);
PROVIDE(DMA0 = __default_interrupt);              PROVIDE(DMA1 = __default_interrupt);
PROVIDE(DMA2 = __default_interrupt);              PROVIDE(DMA3 = __default_interrupt);
PROVIDE(SD = __default_interrupt);                PROVIDE(SPI0 = __default_interrupt);
PROVIDE(NAND = __default_interrupt);              PROVIDE(USB_DEVICE = __default_interrupt);
PROVIDE(USB_HOST = __default_interrupt);          PROVIDE(I2C = __default_interrupt);
PROVIDE(SPI1 = __default_interrupt);              PROVIDE(RTC_ALARM = __default_interrupt);
PROVIDE(UART0_RX = __default_interrupt);          PROVIDE(UART0_TX = __default_interrupt);
PROVIDE(UART0_ERROR = __default_interrupt);       PROVIDE(UART1_RX = __default_interrupt);
PROVIDE(UART1_TX = __default_interrupt);          PROVIDE(UART1_ERROR = __default_interrupt);
PROVIDE(UART2_RX = __default_interrupt);          PROVIDE(UART2_TX = __default_interrupt);
PROVIDE(UART2_ERROR = __default_interrupt);       PROVIDE(TOUCH = __default_interrupt);
PROVIDE(ADC = __default_interrupt);               PROVIDE(CAMERA_CODEC = __default_interrupt);
PROVIDE(CAMERA_PREVIEW = __default_interrupt);    PROVIDE(WATCHDOG = __default_interrupt);
PROVIDE(AC97 = __default_interrupt);              PROVIDE(EINT4 = __default_interrupt);
PROVIDE(EINT5 = __default_interrupt);             PROVIDE(EINT6 = __default_interrupt);
PROVIDE(EINT7 = __default_interrupt);             PROVIDE(EINT8 = __default_interrupt);
PROVIDE(EINT9 = __default_interrupt);             PROVIDE(EINT10 = __default_interrupt);
PROVIDE(EINT11 = __default_interrupt);            PROVIDE(EINT12 = __default_interrupt);
PROVIDE(EINT13 = __default_interrupt);            PROVIDE(EINT14 = __default_interrupt);
PROVIDE(EINT15 = __default_interrupt);            PROVIDE(EINT16 = __default_interrupt);
PROVIDE(EINT17 = __default_interrupt);            PROVIDE(EINT18 = __default_interrupt);
PROVIDE(EINT19 = __default_interrupt);            PROVIDE(EINT20 = __default_interrupt);
PROVIDE(EINT21 = __default_interrupt);            PROVIDE(EINT22 = __default_interrupt);
PROVIDE(EINT23 = __default_interrupt);

/* The unwind tables name the routines that would run destructors. Nothing here unwinds. */
PROVIDE(__aeabi_unwind_cpp_pr0 = 0);
PROVIDE(__aeabi_unwind_cpp_pr1 = 0);
PROVIDE(__aeabi_unwind_cpp_pr2 = 0);
