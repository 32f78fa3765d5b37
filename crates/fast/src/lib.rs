//! The loops that a boot spends its time in, tuned for the ARM920T: the CRC, the ECC's parities and unpacking.
//!
//! Speed tricks and their `unsafe` stay in this crate, and each is tested against a plain reference.

#![cfg_attr(not(test), no_std)]
// Firmware is built for size, but for these loops. Its target needs unstable features anyway.
#![cfg_attr(target_os = "none", feature(optimize_attribute))]

pub mod crc;
mod instruction_order;
pub mod lz4;
pub mod pack;
pub mod parity;
mod section;
pub mod unpack;

pub use section::Section;
