//! FIT images as `mkimage -f` makes them, and the signatures that `mkimage -k` adds.
//!
//! A FIT image is a device tree that holds files. A *configuration* says which of them belong together.
//!
//! ```text
//! /
//!   images
//!     kernel-1     data, type, load, entry, compression
//!       hash-1     algo, value  <------- covers the data
//!     fdt-1 ...
//!   configurations default
//!     conf-1       kernel = "kernel-1", fdt = "fdt-1"
//!       signature  value  <------------- covers conf-1, and the images that it names with their hashes
//! ```
//!
//! [`check`] is the only way to a [`Checked`] image, and nothing is unpacked or started before it has passed.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

mod boot;
mod configuration;
mod error;
mod hash;
mod image;
mod key;
mod read;
mod role;
mod signature;

pub use boot::load;
pub use configuration::{Checked, Request, check, configurations, is_fit, payload};
pub use error::Error;
pub use key::{KEY_SIZE, TRUSTED_KEY, check_key};
pub use read::fetch;
pub use role::Role;
