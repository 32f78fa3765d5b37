/* The part of link.ld that places a program in SDRAM and lays out what lies below its image.
 * A program makes the choices with `stepstone_rt::link_option!` and the TIMING hook. */

__sdram_start = 0x30000000;
__sdram_end   = __sdram_start + (DEFINED(__option_sdram_size) ? __option_sdram_size : 64M);
__stack_size  = DEFINED(__option_stack_size) ? __option_stack_size : 252K;
__flash_limit = DEFINED(__option_flash_limit) ? __option_flash_limit : 64M;
__image_tag   = DEFINED(__option_tag) ? __option_tag : 0;

/* The last page is the same in every program, so that a crash report outlives a reset. */
__kept_page = __sdram_end - 4K;

/* A program starts at the bottom of SDRAM, unless it keeps to one MiB near the top. */
__ram_start = DEFINED(__option_mib_from_top) ? __sdram_end - __option_mib_from_top * 1M : __sdram_start;
__ram_limit = DEFINED(__option_mib_from_top) ? MIN(__ram_start + 1M, __kept_page) : __kept_page;

/* One table of 1 MiB sections, then two of 4 KiB pages: for this MiB and for the vectors' MiB. */
__page_tables = __ram_start;

/* Each mode has its own stack, from __MODE_stack_start up to __MODE_stack_end, above an unmapped guard. */
__fiq_stack_start  = __page_tables + 20K + 4K;   __fiq_stack_end  = __fiq_stack_start + 4K;
__irq_stack_start  = __fiq_stack_end + 4K;       __irq_stack_end  = __irq_stack_start + 12K;
__svc_stack_start  = __irq_stack_end + 4K;       __svc_stack_end  = __svc_stack_start + 4K;
__abt_stack_start  = __svc_stack_end + 4K;       __abt_stack_end  = __abt_stack_start + 12K;
__und_stack_start  = __abt_stack_end + 4K;       __und_stack_end  = __und_stack_start + 4K;
/* Rust does not probe the stack on ARM, so only a wide guard stops a large frame. */
__main_stack_start = __und_stack_end + 60K;      __main_stack_end = __main_stack_start + __stack_size;

__stage_window = ALIGN(__main_stack_end, 4K);
__image_start  = __stage_window + 4K;

ASSERT(__stack_size >= 4K && __stack_size % 4K == 0, "stack_size must be a multiple of 4096")
ASSERT(__ram_start % 1M == 0 && __main_stack_start - __ram_start < 1M,
  "runtime bug: the guard pages are not all in the first MiB")
