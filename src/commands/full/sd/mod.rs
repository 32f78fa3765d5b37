//! The SD card. Nothing here writes to it, and it can be changed between any two commands.

pub(super) mod files;
mod plan;
mod slot;

pub use plan::unattended;

use crate::board::Board;
use crate::board::console::{Hex, Progress};
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use stepstone_disk::partitions;
use stepstone_disk::plan::Action;
use stepstone_io::sectors::{self, SECTOR};

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "mmc",
        usage: "mmc [info|init|rescan|list|dev]\nmmc part\nmmc read ADDRESS SECTOR COUNT\nmmc boot [FILE]\nmmc install [FILE]",
        help: "show or read the SD card, or boot or install what its stepstone.ini names",
        run: mmc,
    },
    Command { name: "mmcinfo", usage: "mmcinfo", help: "the same as mmc info", run: |board, _| info(board) },
    Command { name: "mmcinit", usage: "mmcinit", help: "the same as mmc info", run: |board, _| info(board) },
];

const SECTORS_PER_MIB: u32 = (1 << 20) / SECTOR as u32;

errors! {
    enum Error {
        OneSlot => "the board has one slot, mmc 0",
        ReadOnly => "the loader never writes to the card",
    }
}

fn mmc(board: &mut Board, args: &Args) -> Result<(), Failure> {
    const ACTIONS: &[&str] =
        &["info", "init", "rescan", "list", "device", "part", "read", "write", "boot", "install"];
    let action = if args.is_empty() { "info" } else { args.choice(0, ACTIONS)?.0 };
    match action {
        "read" => return read(board, args),
        "write" => return Err(Error::ReadOnly.into()),
        _ => args.at_most(2)?,
    }
    match (action, args.get(1)) {
        ("boot", file) => plan::on_request(board, file, Action::Run),
        ("install", file) => {
            board.script.guard.allow_writing()?;
            plan::on_request(board, file, Action::Install)
        }
        ("part", None | Some("0" | "1")) => list_partitions(board),
        (_, None | Some("0" | "1")) => info(board),
        _ => Err(Error::OneSlot.into()),
    }
}

fn info(board: &mut Board) -> Result<(), Failure> {
    let (_, card) = slot::wake(board)?;
    println!(
        "{} card of {} MiB",
        if card.is_high_capacity { "SDHC" } else { "SD" },
        card.sectors / SECTORS_PER_MIB
    );
    Ok(())
}

fn list_partitions(board: &mut Board) -> Result<(), Failure> {
    let table = partitions::read(&slot::wake(board)?.0)?;
    if table.is_empty() {
        println!("The card has no partition table");
    }
    for partition in table {
        let (start, size) = (Hex(partition.start), partition.sectors / SECTORS_PER_MIB);
        println!("mmc 0:{:x} from sector {}, {} MiB", u32::from(partition.number), start, size);
    }
    Ok(())
}

fn read(board: &mut Board, args: &Args) -> Result<(), Failure> {
    // Until 2011, U-Boot wanted the slot's number first.
    let first = if args.len() == 5 && args.hex(1)? <= 1 { 2 } else { 1 };
    args.at_most(first + 3)?;
    let (address, start, count) = (args.hex(first)?, args.hex(first + 1)?, args.hex(first + 2)?);
    board.script.guard.forget(address);
    let (card, facts) = slot::wake(board)?;
    if count > facts.sectors.saturating_sub(start) {
        return Err(sectors::Error::PastTheEnd.into());
    }
    let (sectors, _) = board.ram.get_mut(address, count.saturating_mul(SECTOR as u32))?.as_chunks_mut();
    let mut progress = Progress::new("Reading", count);
    for (done, run) in
        (0..).step_by(SECTORS_PER_MIB as usize).zip(sectors.chunks_mut(SECTORS_PER_MIB as usize))
    {
        progress.update(done)?;
        card.read(start + done, run)?;
    }
    board.script.guard.loaded(address..address + count * SECTOR as u32);
    println!("{} sectors at {}", count, Hex(address));
    Ok(())
}
