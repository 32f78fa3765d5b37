//! The commands. Those in this folder are in both loaders, and `full` has the rest.

mod args;
mod failure;
#[cfg(feature = "full")]
pub mod full;
pub mod jtag;
mod loader;
mod serial;
pub mod settings;
mod start;
mod system;
mod table;
mod watch;

pub use args::{Args, Scripts, copy_of_script};
pub use failure::Failure;
pub use settings::NotSet;
pub use table::{Command, Commands, Unknown};

use crate::board::Board;
use crate::board::console::Hex;
use crate::boot::chain::HOW_TO_GET_IT;
use crate::println;

/// The small loader's commands: enough to change a setting, to boot, and to get the full loader.
pub static SMALL: Commands = Commands {
    loader: "small",
    groups: &[(
        "Commands",
        &[
            start::COMMANDS,
            &[start::GO, serial::LOADY, loader::INSTALL],
            settings::COMMANDS,
            &[settings::SAVE_IN_SMALL],
            system::COMMANDS,
        ],
    )],
    instead: &[("load", "use loady")],
    how_to_get_more: Some(HOW_TO_GET_IT),
    run: |board, args| (args.command.run)(board, args),
    admit: settings::admit_in_small,
};

/// How every download ends: it says where the file is, and notes it.
fn arrived(board: &mut Board, address: u32, length: u32) -> Result<(), Failure> {
    println!("{} bytes at {}", length, Hex(address));
    Ok(board.downloaded(address, length)?)
}
