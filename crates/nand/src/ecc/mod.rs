//! The Hamming code that Linux keeps in a page's spare bytes: it repairs one flipped bit in a step
//! of 256 or 512 bytes, and detects two.
//!
//! Read `code.rs` first, for the arithmetic. `layout.rs` says where each writer puts the codes, and `page.rs`
//! applies both to a whole page. The 4 KB stage uses the first two, so they are always inlined and cannot panic.
//!
//! The code is computed in software, because one routine then serves every layout, the host and
//! emulators without an ECC engine, and it runs while the chip is busy fetching the next page.

mod code;
mod layout;
mod page;

pub use code::{Code, Verdict};
pub use layout::{Order, Step};
pub(crate) use page::repeats;
pub use page::{Codes, encode, repair};

#[cfg(test)]
mod tests;
