//! The parts that a processor is built from. Each keeps its own state, and knows nothing of the whole.

pub mod cache;
pub mod cp15;
mod directory;
pub mod page;
pub mod tally;
pub mod tlb;
pub mod watches;
pub mod write_buffer;

/// Bytes in a cache line.
pub const LINE: u32 = 32;
pub const LINE_WORDS: usize = 8;
/// Lines in each cache.
const LINES: usize = 512;
