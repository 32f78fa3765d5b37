//! Hardware-free logic shared by the firmware and the host program.
//!
//! Nothing here touches a register or allocates, so all of it is tested on the host.

#![cfg_attr(not(test), no_std)]
// Firmware is built for size, but for a few hot loops. Its target needs unstable features anyway.
#![cfg_attr(target_os = "none", feature(optimize_attribute))]

pub mod bootargs;
pub mod card;
pub mod crc;
pub mod dnw;
pub mod ecc;
pub mod flat;
pub mod health;
pub mod image;
pub mod install;
pub mod linux;
pub mod load;
pub mod lz4;
pub mod modem;
pub mod nand;
#[cfg(feature = "net")]
pub mod net;
pub mod pack;
pub mod partitions;
mod pipeline;
pub mod settings;
pub mod shell;
pub mod slots;
pub mod source;
pub mod text;
mod unfinished;
pub mod unpack;
pub mod unwind;
