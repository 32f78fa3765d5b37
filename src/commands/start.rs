//! The commands that boot, as far as both loaders have them.

use super::{Args, Command, Failure};
use crate::board::Board;
use crate::board::console::Hex;
use crate::boot::{self, flash, linux, program};
use crate::errors;
use stepstone_formats::image::{HEAD_SIZE, Kind};
use stepstone_formats::load::{Companions, Origin, Span};

/// How a command line names a root in flash. A rescue system from elsewhere may start whatever state that is in.
const FLASH_ROOTS: [&str; 3] = ["root=/dev/mtd", "root=mtd", "ubi.mtd="];

errors! {
    enum Error {
        Arguments => "boot takes no arguments; bootm boots from RAM",
        NoInstruction(address: Hex) => "there is no instruction at {}",
        NoProgram(kind: &'static str) => "that is {}, not a flat program",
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

/// The length of the file at `address`, if it was just downloaded. `filesize` may have outlived its file, so it
/// is believed only for one that has no header to say.
pub fn known_length(board: &Board, address: u32) -> Option<u32> {
    let is_raw =
        matches!(board.ram.get(address, HEAD_SIZE as u32).map(Kind::of), Ok(Kind::RawImage | Kind::Unknown));
    let named = board.named_file().filter(|file| is_raw && file.start == address);
    board.ram.length_at(address).or(named.map(Span::len))
}

/// Boots the kernel at `address`.
pub fn boot_from_ram(board: &mut Board, address: u32, companions: Companions) -> Result<(), Failure> {
    boot_configuration(board, address, companions, None)
}

/// Like [`boot_from_ram`], and a FIT image's `configuration` may be named.
pub fn boot_configuration(
    board: &mut Board,
    address: u32,
    companions: Companions,
    configuration: Option<&str>,
) -> Result<(), Failure> {
    board.allow_using(address)?;
    let mut arguments = board.settings.get("bootargs").unwrap_or("").split_ascii_whitespace();
    if arguments.any(|word| FLASH_ROOTS.iter().any(|start| word.starts_with(start))) && !board.has_slots()? {
        flash::check_root(board)?;
    }
    let origin = Origin::Ram { address, length: known_length(board, address) };
    let kernel = board
        .trust
        .load(&mut board.ram.memory(), &board.settings, origin, companions, configuration)
        .map_err(boot::Error::Load)?;
    // Loading may have overwritten it.
    board.forget_download();
    Ok(linux::boot(board, kernel, None)?)
}

/// Calls a program.
pub fn go(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let address = args.hex(0)?;
    board.allow_using(address)?;
    match Kind::of(board.ram.get(address & !1, HEAD_SIZE as u32)?) {
        Kind::Unknown if address % 4 != 2 => Ok(program::call(board, address, &mut args.from(0))?),
        Kind::Unknown | Kind::Blank => Err(Error::NoInstruction(Hex(address)).into()),
        kind => Err(Error::NoProgram(kind.name()).into()),
    }
}
