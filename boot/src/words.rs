//! The stage's loops over memory. Each length is a multiple of eight words, as `link.ld` asserts.
//!
//! Written in plain Rust, the first two would become calls to `memcpy` and `memset`, which are not loaded
//! yet. Volatile accesses would avoid that, but go to SDRAM one word at a time rather than in bursts.

use core::arch::asm;
use stepstone_formats::program::Checksum;

/// Fills `to` from `from`.
///
/// # Safety
/// Both ranges must be the caller's to use, and must not overlap.
#[inline(never)]
#[unsafe(link_section = ".stage.copy")]
pub unsafe fn copy(mut from: *const u32, to: *mut [u32]) {
    let mut next = to.cast::<u32>();
    while next < to.cast::<u32>().wrapping_add(to.len()) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "ldmia r4!, {{r0-r3}}",
                "stmia r5!, {{r0-r3}}",
                inout("r4") from, inout("r5") next, out("r0") _, out("r1") _, out("r2") _, out("r3") _,
            );
        }
    }
}

/// Fills `words` with zeros.
///
/// # Safety
/// The range must be the caller's to use.
#[inline(never)]
#[unsafe(link_section = ".stage.zero")]
pub unsafe fn zero(words: *mut [u32]) {
    let mut next = words.cast::<u32>();
    while next < words.cast::<u32>().wrapping_add(words.len()) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!("stmia r4!, {{r0-r3}}", inout("r4") next, in("r0") 0, in("r1") 0, in("r2") 0, in("r3") 0)
        };
    }
}

/// Adds `words` to a checksum. It is ARM code, where a shift comes free with each operation.
#[inline(never)]
#[instruction_set(arm::a32)]
#[unsafe(link_section = ".stage.sum")]
pub fn sum(checksum: Checksum, words: &[u32]) -> Checksum {
    checksum.with(
        words,
        #[inline(always)]
        |&word| word,
    )
}
