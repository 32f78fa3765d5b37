//! U-Boot's commands for NOR flash, which it addresses as memory from 0.
//!
//! As there, protection is the loader's own note and not a state of the chip. A protected sector is changed only after
//! a question, and those that a loader could occupy start out protected.

use super::{copy, nor};
use crate::board::Board;
use crate::board::console::{self, Hex, Size};
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use core::ops::Range;
use portable_atomic::{AtomicBool, Ordering::Relaxed};
use stepstone_hal::nor::{Error::Range as OutOfRange, Nor};
use stepstone_io::number::{decimal, hex};
use stepstone_io::text::split_once;

/// The smallest sector of any chip, and how many of those the largest chip has.
const GRAIN: u32 = 4096;
const GRAINS: usize = 512;
/// The most that any loader for these boards takes, ours included.
const LOADER_ROOM: u32 = 640 << 10;

static PROTECTED: [AtomicBool; GRAINS] = {
    let mut grains = [const { AtomicBool::new(false) }; GRAINS];
    let mut index = 0;
    while index < (LOADER_ROOM / GRAIN) as usize {
        grains[index] = AtomicBool::new(true);
        index += 1;
    }
    grains
};

errors! {
    enum Error {
        InsideSector(address: Hex, start: Hex, last: Hex) =>
            "{} is inside the sector {}-{}; give the first and the last byte of whole sectors",
    }
}

pub const COMMANDS: &[Command] = &[
    Command { name: "flinfo", usage: "flinfo [1]", help: "list the sectors of NOR flash", run: flinfo },
    Command {
        name: "protect",
        usage: "protect on|off all|bank 1|1:SECTOR[-SECTOR]\nprotect on|off START LAST|+SIZE",
        help: "choose which NOR sectors erase and cp ask about\nThose that can hold a loader start out protected.",
        run: protect,
    },
    Command {
        name: "erase",
        usage: "erase all|bank 1|1:SECTOR[-SECTOR]\nerase START LAST|+SIZE",
        help: "erase sectors of NOR flash, for cp to write to",
        run: erase,
    },
];

fn grains(range: &Range<u32>) -> impl Iterator<Item = &'static AtomicBool> {
    PROTECTED.iter().take(range.end.div_ceil(GRAIN) as usize).skip((range.start / GRAIN) as usize)
}

fn is_protected(range: &Range<u32>) -> bool {
    grains(range).any(|grain| grain.load(Relaxed))
}

fn set_protected(range: &Range<u32>, protected: bool) {
    grains(range).for_each(|grain| grain.store(protected, Relaxed));
}

/// Asks before protected sectors are changed. A yes lifts their protection.
fn unprotect(range: &Range<u32>) -> Result<(), Failure> {
    if is_protected(range) {
        console::confirm(
            "That part of NOR is protected: it may hold the loader that rescues this board. Go on?",
        )?;
        set_protected(range, false);
    }
    Ok(())
}

fn sectors<'a>(nor: &'a Nor) -> impl Iterator<Item = Range<u32>> + 'a {
    core::iter::successors(nor.sector(0).ok(), |sector| nor.sector(sector.end).ok())
}

/// The whole sectors that the arguments from `first` on name.
fn named(nor: &Nor, args: &Args, first: usize) -> Result<Range<u32>, Failure> {
    // Some notes write `START + SIZE`.
    let is_spaced = args.get(first + 1) == Some("+");
    args.at_most(first + 2 + usize::from(is_spaced))?;
    let (word, end) = match (args.word(first)?, args.get(first + 1)) {
        ("all", None) | ("bank", Some("1")) => return Ok(0..nor.size()),
        (word, None) => {
            let numbers = word.strip_prefix("1:").ok_or_else(|| args.misuse())?;
            let (first, last) = split_once(numbers, b'-').unwrap_or((numbers, numbers));
            let sector = |number| sectors(nor).nth(decimal(number)? as usize);
            let range = sector(first).zip(sector(last)).map(|(first, last)| first.start..last.end);
            return Ok(range.filter(|range| !range.is_empty()).ok_or(OutOfRange)?);
        }
        (word, Some(end)) => (word, end),
    };
    let number = |text| hex(text).ok_or_else(|| args.misuse());
    let start = number(word)?;
    let last = match if is_spaced { args.get(first + 2) } else { end.strip_prefix('+') } {
        Some(size) => nor.sector(start.saturating_add(number(size)?.wrapping_sub(1)))?.end - 1,
        None => number(end)?,
    };
    for (address, edge) in [(start, nor.sector(start)?.start), (last, nor.sector(last)?.end - 1)] {
        if address != edge {
            let sector = nor.sector(address)?;
            return Err(Error::InsideSector(Hex(address), Hex(sector.start), Hex(sector.end - 1)).into());
        }
    }
    if start < last { Ok(start..last + 1) } else { Err(OutOfRange.into()) }
}

fn flinfo(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(usize::from(args.get(0) == Some("1")))?;
    let nor = Nor::probe(&mut board.nor)?;
    nor::identify(&nor);
    let mut sectors = sectors(&nor).peekable();
    while let Some(first) = sectors.next() {
        let (size, protected) = (first.len() as u32, is_protected(&first));
        let mut count = 1;
        while sectors.next_if(|next| next.len() == first.len() && is_protected(next) == protected).is_some() {
            count += 1;
        }
        let (last, note) = (first.start + count * size - 1, if protected { ", protected" } else { "" });
        println!("{}-{}: {} x {}{}", Hex(first.start), Hex(last), count, Size(size), note);
    }
    Ok(())
}

fn protect(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (state, _) = args.choice(0, &["on", "off"])?;
    set_protected(&named(&Nor::probe(&mut board.nor)?, args, 1)?, state == "on");
    Ok(())
}

fn erase(board: &mut Board, args: &Args) -> Result<(), Failure> {
    board.script.guard.allow_writing()?;
    let nor = &mut Nor::probe(&mut board.nor)?;
    let range = named(nor, args, 0)?;
    unprotect(&range)?;
    nor::erase(nor, range.start, range.end)?;
    println!("Erased NOR {}-{}", Hex(range.start), Hex(range.end - 1));
    Ok(())
}

/// Does a `cp` whose target is in NOR.
pub fn copy(board: &mut Board, from: u32, to: u32, length: u32) -> Result<(), Failure> {
    board.script.guard.allow_writing()?;
    let from = copy::out_of_nor(board, from, length)?;
    let (nor, bytes) = (&mut Nor::probe(&mut board.nor)?, board.ram.get(from, length)?);
    nor.check_erased(to, bytes)?;
    unprotect(&(to..to + length))?;
    nor::write(nor, to, &[bytes])
}
