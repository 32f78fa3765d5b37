//! Keeps a hot loop in the order in which it is written.
//!
//! The compiler does not know that the ARM920T stalls on a value that is used straight after its load. It also
//! regroups XORs until they outgrow the registers.

/// Loads a value after those that this function loaded before, and before those that it loads later.
#[inline(always)]
pub fn in_turn<T: Copy>(value: &T) -> T {
    // SAFETY: a reference can be read.
    if cfg!(target_arch = "arm") { unsafe { core::ptr::read_volatile(value) } } else { *value }
}

/// Has all these variables in registers before any of them is used. It adds no instruction, where
/// [`core::hint::black_box`] would add a store and a load.
macro_rules! together {
    ($($word:ident),+) => {
        // SAFETY: the assembly is only a comment.
        #[cfg(target_arch = "arm")]
        #[allow(unused_unsafe, reason = "some callers are in such a block already")]
        let ($($word,)+) = unsafe {
            $(let mut $word = $word;)+
            core::arch::asm!(
                concat!("@" $(, " {", stringify!($word), "}")+),
                $($word = inout(reg) $word,)+
                options(nostack, preserves_flags),
            );
            ($($word,)+)
        };
    };
}
pub(crate) use together;
