//! Tests against programs that other people wrote. `make interop` installs and builds what they need.

pub mod linux;
mod mame;
mod program;
mod sources;
pub mod system;
pub mod workshop;

pub use mame::Mame;
pub use program::{program, run, stepstone};
pub use sources::copy_of_the_sources;
