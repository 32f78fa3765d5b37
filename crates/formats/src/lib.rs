//! The formats of kernels and programs, and how they are placed in RAM and told about the board.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

pub mod fdt;
pub mod image;
pub mod linux;
pub mod load;
pub mod program;
pub mod script;
mod span;
pub mod unwind;
