//! The Hamming code that Linux keeps in a page's spare bytes: it repairs one flipped bit in a step
//! of 256 or 512 bytes, and detects two.
//!
//! The code is computed in software, because one routine then serves both byte orders, the host and
//! emulators without an ECC engine, and it runs while the chip is busy fetching the next page.

mod layout;
mod page;

pub use layout::{Order, Step};
pub use page::{Codes, encode};
pub use stepstone_fast::parity::Verdict;

#[cfg(test)]
mod tests;
