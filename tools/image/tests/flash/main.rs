//! The loader's flash logic, on a chip in memory that wears out and loses power.

mod checks;
mod common;
mod healing;
mod install;
mod settings;
mod slots;
mod writing;
