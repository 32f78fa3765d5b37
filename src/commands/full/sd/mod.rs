//! The SD card. Each command wakes the card afresh, so cards can be changed at any time.

mod plan;
mod signal;

pub use plan::unattended;

use crate::board::Board;
use crate::board::console::{self, Output, Progress};
use crate::commands::arrived;
use crate::commands::{Args, Command, Failure};
use crate::println;
use stepstone_disk::plan::Action;
use stepstone_disk::{File, SECTOR, Volume};
use stepstone_hal::sd::Card;
use stepstone_shell::Terminal;

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "fatload",
        usage: "fatload mmc 0[:PARTITION] ADDRESS FILE [SIZE]",
        help: "read a file from the SD card",
        run: fatload,
    },
    Command {
        name: "fatls",
        usage: "fatls [mmc 0[:PARTITION] [DIRECTORY]]",
        help: "list files on the SD card",
        run: fatls,
    },
    Command {
        name: "mmc",
        usage: "mmc info|init|rescan\nmmc boot [FILE]\nmmc install [FILE]",
        help: "show the SD card, or boot or install what its stepstone.ini names",
        run: mmc,
    },
    Command { name: "mmcinit", usage: "mmcinit", help: "the same as mmc info", run: |board, _| info(board) },
];

/// Bytes between two looks at the console: a twentieth of a second.
const PIECE: usize = 512 << 10;
const SECTORS_PER_MIB: u32 = (1 << 20) / SECTOR as u32;

fn mmc(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(2)?;
    match args.choice(0, &["info", "init", "rescan", "boot", "install"])?.0 {
        "boot" => plan::on_request(board, args.shell, args.get(1), Action::Run),
        "install" => plan::on_request(board, args.shell, args.get(1), Action::Install),
        _ => info(board),
    }
}

fn info(board: &mut Board) -> Result<(), Failure> {
    let card = Card::new(&mut board.cables.sd)?;
    let kind = if card.is_high_capacity() { "SDHC" } else { "SD" };
    println!("{} card of {} MiB", kind, card.sectors() / SECTORS_PER_MIB);
    Ok(())
}

fn fatls(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let partition = if args.is_empty() { 0 } else { partition(args)? };
    let mut card = Card::new(&mut board.cables.sd)?;
    let mut volume = Volume::mount(&mut card, partition)?;
    let mut directory = volume.open_directory(args.get(2).unwrap_or("").as_bytes())?;
    while let Some(entry) = directory.next_entry(&mut volume)? {
        console::check_interrupt()?;
        for &byte in entry.name {
            Output.show(&[if byte.is_ascii_control() { b'?' } else { byte }]);
        }
        match entry.size {
            Some(size) => println!("  {} bytes", size),
            None => println!("/"),
        }
    }
    Ok(())
}

fn fatload(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(5)?;
    // As in U-Boot, a size of 0 means the whole file.
    let limit = args.optional_hex(4)?.filter(|&size| size != 0).unwrap_or(u32::MAX);
    load(board, partition(args)?, Some(args.hex(2)?), args.word(3)?.as_bytes(), limit)
}

/// Reads at most `limit` bytes of a file as the last download.
fn load(
    board: &mut Board,
    partition: u32,
    address: Option<u32>,
    path: &[u8],
    limit: u32,
) -> Result<(), Failure> {
    let address = board.start_download(address);
    let length = {
        let mut card = Card::new(&mut board.cables.sd)?;
        let mut volume = Volume::mount(&mut card, partition)?;
        let mut file = volume.open(path)?;
        let room = board.ram.get_mut(address, file.remaining().min(limit))?;
        read(&mut volume, &mut file, room)?.len()
    };
    arrived(board, address, length as u32)
}

/// Reads as much of `file` as is left or fits `buffer`, with progress.
fn read<'a>(volume: &mut Volume, file: &mut File, buffer: &'a mut [u8]) -> Result<&'a [u8], Failure> {
    let length = buffer.len().min(file.remaining() as usize);
    let mut progress = Progress::new("Reading", length as u32);
    let mut done = 0;
    while done < length {
        progress.update(done as u32)?;
        done += volume.read(file, &mut buffer[done..length.min(done + PIECE)])?;
    }
    Ok(&buffer[..length])
}

/// The partition in `mmc 0:1`, or 0 if there is none. Some U-Boot ports call the one slot 1.
fn partition(args: &Args) -> Result<u32, Failure> {
    match (args.word(0)?, args.word(1)?.as_bytes()) {
        ("mmc", [b'0' | b'1']) => Ok(0),
        ("mmc", &[b'0' | b'1', b':', digit @ b'0'..=b'4']) => Ok(u32::from(digit - b'0')),
        _ => Err(args.misuse()),
    }
}
