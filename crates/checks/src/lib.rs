//! Makes sure, before the first erase, that what is installed will boot.
//!
//! A [`Delivery`] looks inside each [`kernel`] and [`root`], and its [`Review`] says which settings they need and what
//! stands in their way. The full loader and the host program share these checks. No boot depends on them.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

extern crate alloc;

mod choice;
mod command_line;
mod delivery;
mod error;
pub mod kernel;
pub mod known;
pub mod layout;
pub mod pack;
mod packing;
mod quick_lz4;
mod review;
pub mod root;
pub mod stored;

pub use delivery::Delivery;
pub use error::Error;
pub use kernel::Workspace;
pub use packing::{Packing, Unpacker, unpack_on_board};
pub use review::{QUESTION, Remark, Review, Untold};

/// The 16-bit number at `at`, low byte first.
fn half(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.get(at..)?.first_chunk().copied().map(u16::from_le_bytes)
}

/// What comes before the first NUL.
fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Whether these bytes are a word of printable ASCII, or several.
fn is_printable(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(|byte| matches!(byte, b' '..=b'~'))
}
