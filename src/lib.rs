//! What the two loaders are made of. Each layer uses only those above it in this list.
//!
//! | Layer | Knows |
//! |---|---|
//! | [`board`] | the console, the flash, RAM, the keys and the settings |
//! | [`boot`] | how to start a kernel, a program or the full loader |
//! | [`commands`] | what each command does |
//! | [`shell`] | how to run a line, the prompt, and `bootcmd` |
//!
//! `main.rs` is the small loader and `main_full.rs` the full one. The feature `full` adds `commands::full`.

#![no_std]

extern crate alloc;

pub mod board;
pub mod boot;
pub mod commands;
pub mod error;
pub mod shell;
