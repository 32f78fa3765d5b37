//! Starting things: a kernel, a program, or the full loader.

pub mod chain;
mod error;
pub mod flash;
pub mod guard;
pub mod healing;
pub mod linux;
pub mod lock;
pub mod log;
pub mod note;
pub mod program;
pub mod stop;

pub use error::Error;

use crate::board::{Board, console};
use crate::println;
use stepstone_storage::settings::{self, Loaded};

/// The `bootcmd` of the plain boot.
pub const PLAIN_COMMAND: &str = "bootnand";

/// Rewrites settings that needed repair, before more bits flip than the ECC can mend.
pub fn repair_settings(board: &mut Board, loaded: Option<Loaded>) {
    if loaded.is_some_and(|loaded| loaded.needs_refresh())
        && let Ok(chip) = board.flash.chip()
    {
        match settings::refresh(chip) {
            Ok(()) => println!("Settings rewritten"),
            Err(error) => console::report(&error),
        }
    }
}
