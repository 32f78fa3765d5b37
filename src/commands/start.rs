//! The commands that boot, as far as both loaders have them.

use super::{Args, Command, Failure};
use crate::board::Board;
use crate::board::console::Hex;
use crate::boot::{flash, program};
use crate::errors;
use stepstone_formats::image::{HEAD_SIZE, Kind};

errors! {
    enum Error {
        Arguments => "boot takes no arguments; bootm boots from RAM",
        NoInstruction(address: Hex) => "there is no instruction of a flat program at {}",
    }
}

pub const COMMANDS: &[Command] = &[
    Command { name: "boot", usage: "boot", help: "run bootcmd", run: boot },
    Command {
        name: "bootnand",
        usage: "bootnand [PARTITION]",
        help: "boot the installed kernel, or the one in a partition",
        run: bootnand,
    },
];

/// The small loader's `go`. The full one's also takes an ELF file or a kernel.
pub const GO: Command =
    Command { name: "go", usage: "go ADDRESS [ARGUMENT...]", help: "call the code at an address", run: go };

fn boot(board: &mut Board, args: &Args) -> Result<(), Failure> {
    if !args.is_empty() {
        return Err(Error::Arguments.into());
    }
    args.shell.boot(board)
}

fn bootnand(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    match args.get(0) {
        Some(name) => flash::partition(board, board.partition(name)?)?,
        None => flash::installed(board)?,
    }
    Ok(())
}

/// Calls a program.
pub fn go(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let address = args.hex(0)?;
    board.allow_using(address)?;
    match Kind::of(board.ram.get(address & !1, HEAD_SIZE as u32)?) {
        Kind::Unknown if address % 4 != 2 => Ok(program::call(board, address, &mut args.from(0))?),
        _ => Err(Error::NoInstruction(Hex(address)).into()),
    }
}
