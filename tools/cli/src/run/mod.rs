//! The simulated board, with its console on standard input and output.

mod activity;
mod bench;
mod command;
mod controls;
mod ending;
mod exec;
mod gdb;
mod indicators;
mod line;
mod monitor;
mod news;
mod program;
mod records;
mod session;
mod status;
mod values;
mod view;

pub use bench::Bench;
pub use command::Run;
pub use ending::End;
pub use exec::exec;
pub use line::{Line, Serial};
