//! Builds firmware for the board and turns it into flat images.

mod cargo;
mod elf;
mod firmware;
mod loaders;
mod rust_src;
mod rustc;
mod small;
mod weak;

pub use cargo::{TARGET, cargo, workspace};
pub use elf::{Elf, flatten, symbol};
pub use firmware::{Firmware, build, example, write_output};
pub use loaders::{Loaders, loaders};
pub use rustc::wrapped_rustc;
pub use weak::{Weak, WeakKind, weak_symbols};

use std::path::PathBuf;
use stepstone_io::text::Shown;

/// Why firmware could not be built.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The compiler is missing.
    #[error("cannot run rustc ({0}); install Rust from https://rustup.rs")]
    NoCompiler(std::io::Error),
    /// The source of `core` is missing and could not be installed.
    #[error(
        "building for the ARM920T needs the source of Rust's core library; run: rustup component add rust-src"
    )]
    NoRustSrc,
    /// Cargo failed, and said this.
    #[error("the build failed:\n{0}")]
    Build(String),
    /// A file could not be read or written.
    #[error("{path}: {1}", path = .0.display())]
    File(PathBuf, std::io::Error),
    /// The file is not a 32-bit ELF file.
    #[error("not an ELF file for the board ({0})")]
    Elf(#[from] object::Error),
    /// The ELF file was not linked with `link.ld`.
    #[error("the program was not built on stepstone-rt, so it has no flat image")]
    NotOnRuntime,
    /// A section has contents but no place in the image.
    #[error("section {0} is not in link.ld; put its contents in .text, .rodata, .data, .bss or .noinit")]
    StraySection(String),
    /// The header is wrong.
    #[error(transparent)]
    Flat(#[from] Shown<stepstone_formats::program::Error>),
}
