//! Packing and unpacking in RAM, so that less has to cross a slow line.

use crate::board::console::Hex;
use crate::board::{Board, ram};
use crate::commands::arrived;
use crate::commands::{Args, Command, Failure};
use crate::errors;
use stepstone_fast::{pack, unpack};

errors! {
    enum Error {
        NoRoom => "no room there",
        Overlap(from: Hex, to: Hex) => "the data at {} and at {} would overlap or leave free RAM",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "unzip",
        usage: "unzip ADDRESS TARGET",
        help: "unpack a gzip file to TARGET, where it counts as downloaded",
        run: |board, args| {
            convert(board, args, None, &|mut packed, room| Ok(unpack::gzip(&mut packed, room)?))
        },
    },
    Command {
        name: "lz4",
        usage: "lz4 ADDRESS TARGET SIZE",
        help: "pack memory to an LZ4 file at TARGET, where it counts as downloaded",
        run: |board, args| {
            let pack =
                |bytes: &[u8], room: &mut [u8]| pack::lz4(bytes, room).ok_or_else(|| Error::NoRoom.into());
            convert(board, args, Some(args.hex(2)?), &pack)
        },
    },
];

type Conversion<'a> = &'a dyn Fn(&[u8], &mut [u8]) -> Result<usize, Failure>;

/// Reads at the first argument and writes at the second. The lower of the two ends where the higher starts.
fn convert(board: &mut Board, args: &Args, size: Option<u32>, conversion: Conversion) -> Result<(), Failure> {
    args.at_most(2 + usize::from(size.is_some()))?;
    let (from, to) = (args.hex(0)?, args.hex(1)?);
    // The result counts as loaded, so it must not be made of a file that was not.
    board.allow_using(from)?;
    board.forget_download();
    let overlap = || Error::Overlap(Hex(from), Hex(to));
    let (source, room) = match ram::in_bank_zero(from, ram::bank_zero().end.saturating_sub(from)) {
        Some(source) => (source, board.ram.room(to)?),
        None => {
            let both = board.ram.room(from.min(to))?;
            let (lower, upper) = both.split_at_mut_checked(from.abs_diff(to) as usize).ok_or_else(overlap)?;
            if from < to { (&*lower, upper) } else { (&*upper, lower) }
        }
    };
    let source = size.map_or(Some(source), |size| source.get(..size as usize)).ok_or_else(overlap)?;
    let length = conversion(source, room)?;
    arrived(board, to, length as u32)
}
