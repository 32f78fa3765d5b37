//! Input and output as every other crate meets it: streams of bytes, typed numbers and messages.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

mod flash_error;
pub mod number;
pub mod sectors;
pub mod source;
pub mod text;

pub use flash_error::FlashError;
