//! The addresses that `link.ld` works out.

use stepstone_formats::program::{self, Header};
use stepstone_hal::cpu::Mode;

/// The value of a `link.ld` symbol, which is its address.
#[macro_export]
macro_rules! symbol {
    ($name:ident) => {{
        let value: usize;
        // An `extern static` would let the compiler assume that no two symbols are equal and none is 0.
        #[allow(unused_unsafe, reason = "some callers are inside an unsafe block")]
        // SAFETY: this only loads a constant.
        unsafe {
            core::arch::asm!(
                concat!("ldr {}, 2f\nb 3f\n.balign 4\n2: .word ", stringify!($name), "\n3:"),
                out(reg) value,
                options(pure, nomem, nostack, preserves_flags),
            )
        };
        value
    }};
}

#[inline(always)]
fn words(start: usize, end: usize) -> *mut [u32] {
    core::ptr::slice_from_raw_parts_mut(start as *mut u32, (end - start) / 4)
}

/// The flat image's copy in SDRAM, from which the code runs.
#[inline(always)]
pub fn image() -> *mut [u32] {
    words(symbol!(__image_start), symbol!(__image_end))
}

/// The header that came with the running stage. It is not there if the program came from an ELF file.
#[inline(always)]
pub(crate) fn stage_header() -> *const Header {
    (symbol!(__stage_window) + program::HEADER_OFFSET) as *const Header
}

/// The running program's header.
#[inline]
pub fn header() -> &'static Header {
    // SAFETY: the image is in place before any code that can call this, and never changes.
    unsafe { &*((symbol!(__image_start) + program::HEADER_OFFSET) as *const Header) }
}

/// The first values of `.data`, inside the image's copy.
#[inline(always)]
pub(crate) fn data_values() -> *const u32 {
    (symbol!(__image_start) + symbol!(__data_load)) as *const u32
}

/// The room in SDRAM for `.data`.
#[inline(always)]
pub(crate) fn data() -> *mut [u32] {
    words(symbol!(__data_room), symbol!(__bss_start))
}

/// The variables that start as zero.
#[inline(always)]
pub(crate) fn bss() -> *mut [u32] {
    words(symbol!(__bss_start), symbol!(__bss_end))
}

/// One mode's stack.
#[repr(C)]
pub struct Stack {
    /// The mode, as in the status register.
    pub mode: u32,
    /// The lowest address. The page below it is not mapped.
    pub start: usize,
    /// The address that it grows down from.
    pub end: usize,
}

/// Every stack, by rising address; the last is `main`'s.
#[inline(always)]
pub fn stacks() -> &'static [Stack; 6] {
    unsafe extern "C" {
        safe static stepstone_stacks: [Stack; 6];
    }
    &stepstone_stacks
}

core::arch::global_asm!(
    ".section .stage.stacks, \"a\"",
    ".balign 4",
    ".global stepstone_stacks",
    "stepstone_stacks:",
    ".word {fiq}, __fiq_stack_start, __fiq_stack_end",
    ".word {irq}, __irq_stack_start, __irq_stack_end",
    ".word {svc}, __svc_stack_start, __svc_stack_end",
    ".word {abt}, __abt_stack_start, __abt_stack_end",
    ".word {und}, __und_stack_start, __und_stack_end",
    ".word {main}, __main_stack_start, __main_stack_end",
    fiq = const Mode::Fiq as u32,
    irq = const Mode::Irq as u32,
    svc = const Mode::Supervisor as u32,
    abt = const Mode::Abort as u32,
    und = const Mode::Undefined as u32,
    main = const Mode::System as u32,
);
