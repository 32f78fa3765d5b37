//! Installing a file straight from its origin, so that it may be larger than RAM.
//!
//! The file is read twice. The first reading checks it, so that nothing is erased for a file that is unsound, too large
//! or unreadable. The second writes it, and takes each piece only if its CRC is what the first reading saw.

use super::{Incoming, Origin, fill};
use crate::board::Board;
use crate::board::console::Progress;
use crate::commands::Failure;
use crate::commands::full::checks::workspace_from;
use crate::commands::watch::watched;
use crate::{errors, println};
use alloc::vec::Vec;
use stepstone_checks::Delivery;
use stepstone_fast::crc::crc32;
use stepstone_nand::Chip;
use stepstone_storage::install::{Install, PIECE_SIZE};
use stepstone_storage::settings::Settings;

/// No chip holds as much, even with its spare bytes. It stops a server that sends without end.
const LARGEST: u32 = 2 << 30;

errors! {
    enum Error {
        TooLarge => "the file is larger than any partition",
        Changed => "the file has changed since it was checked; install it again",
    }
}

/// Checks a file's first piece and its length against the flash, and says where it goes.
pub type Begin<'a> = &'a dyn Fn(&mut dyn Chip, &mut Settings, &[u8], u32) -> Result<Install, Failure>;

/// A file that has been read once.
pub struct Checked<'a> {
    origin: &'a dyn Origin,
    /// Where its pieces go in RAM. What lies below is left alone.
    address: u32,
    /// Without a transfer's padding.
    length: u32,
    crcs: Vec<u32>,
}

impl<'a> Checked<'a> {
    /// Reads a file that is meant for `partition` under these `settings`, and adds it to `delivery`.
    pub fn new(
        board: &mut Board,
        origin: &'a dyn Origin,
        address: u32,
        (partition, settings): (&str, &Settings),
        delivery: &mut Delivery,
    ) -> Result<Self, Failure> {
        let mut checked = Self { origin, address, length: 0, crcs: Vec::new() };
        // The checks need the size first. If a server does not tell it, one more reading counts the bytes.
        let mut counted = None;
        while checked.crcs.is_empty() {
            origin.open(board, &mut |board, file| {
                board.ram.get(address, PIECE_SIZE as u32)?;
                let mut whole = workspace_from(&mut board.ram, address)?;
                let (buffer, mut workspace) = whole.split(PIECE_SIZE);
                let Some(total) = file.size().or(counted) else {
                    counted = Some(each_piece(file, buffer, &mut |_| Ok(()))?);
                    return Ok(());
                };
                let chip = board.flash.chip()?;
                let read = each_piece(file, buffer, &mut |piece| {
                    checked.length = match checked.crcs.len() {
                        0 => delivery.add(chip, settings, partition, (piece, total), &mut workspace)?,
                        _ => delivery.more(piece)?.unwrap_or(total),
                    };
                    checked.crcs.push(crc32(piece));
                    Ok(())
                })?;
                if read == total { Ok(()) } else { Err(Error::Changed.into()) }
            })?;
        }
        Ok(checked)
    }

    /// Reads the file again, and writes it.
    pub fn write(&self, board: &mut Board, begin: Begin) -> Result<(), Failure> {
        let (mut install, mut installed, mut crcs) = (None, None, self.crcs.iter());
        self.origin.open(board, &mut |board, file| {
            let (buffer, chip) = (board.ram.get_mut(self.address, PIECE_SIZE as u32)?, board.flash.chip()?);
            each_piece(file, buffer, &mut |piece| {
                if crcs.next() != Some(&crc32(piece)) {
                    return Err(Error::Changed.into());
                }
                let install = match &mut install {
                    Some(install) => install,
                    none => none.insert(begin(
                        chip,
                        &mut board.settings,
                        &piece[..piece.len().min(self.length as usize)],
                        self.length,
                    )?),
                };
                if installed.is_none() {
                    installed = watched(|watcher| install.write(chip, &mut board.settings, piece, watcher))?;
                }
                Ok(())
            })
            .map(drop)
        })?;
        println!("{}", installed.ok_or(Error::Changed)?);
        Ok(())
    }
}

/// Gives `take` each piece of `file`, at least one, and returns their length in all.
fn each_piece(
    file: &mut dyn Incoming,
    buffer: &mut [u8],
    take: &mut dyn FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<u32, Failure> {
    let (mut progress, mut done) = (Progress::new("Reading", file.size().unwrap_or(0)), 0);
    while done < LARGEST {
        let length = fill(file, buffer, &mut progress, done)?;
        if length != 0 || done == 0 {
            take(&buffer[..length])?;
        }
        done += length as u32;
        if length < buffer.len() {
            return Ok(done);
        }
    }
    Err(Error::TooLarge.into())
}
