//! What is kept in flash and where: the settings, the partitions, the A/B slots, and installing into them.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

pub mod boards;
pub mod boot_count;
pub mod boot_script;
pub mod bootargs;
pub mod install;
pub mod loader;
pub mod partitions;
pub mod settings;
pub mod slots;
pub mod stored_kernel;
pub mod takeover;
