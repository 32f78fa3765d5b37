//! `stepstone run`: the simulated board, with its console on standard input and output.

mod activity;
mod controls;
mod elf;
mod ending;
mod exec;
mod gdb;
mod indicators;
mod line;
mod monitor;
mod news;
mod options;
mod program;
mod records;
mod session;
mod status;
mod values;
mod view;

pub use ending::End;
pub use exec::Exec;
pub use line::Line;
pub use options::{Bench, Run, Serial};
pub use program::flatten;
