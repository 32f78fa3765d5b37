//! The heap, for errors and for what only the full loader does. The plain boot allocates nothing.

use core::ops::Range;
use embedded_alloc::LlffHeap;

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

/// Gives the heap its memory.
///
/// # Safety
/// It must be called once, with RAM that nothing else will use.
pub unsafe fn init(ram: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { HEAP.init(ram.start, ram.len()) };
}
