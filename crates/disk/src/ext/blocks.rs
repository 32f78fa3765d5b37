//! An ext volume's bytes, as they would be once its journal had been replayed.

use super::journal::{self, Newer};
use super::superblock::{self, Superblock};
use crate::{Card, Error};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::RefCell;
use stepstone_io::sectors::SECTOR;
use zerocopy::{FromZeros, IntoBytes};

// Thumb code is shortest for the first fields.
#[repr(C)]
pub struct Blocks {
    card: Card,
    start: u32,
    pub superblock: Box<Superblock>,
    /// The blocks that the journal has a newer copy of, in ascending order.
    newer: Vec<Newer>,
    /// Descriptors, names and pointers are read one by one, many to a sector.
    cached: RefCell<(Option<u32>, [[u8; SECTOR]; 1])>,
}

impl Blocks {
    /// The volume that starts in this sector, if there is one.
    #[inline(never)]
    pub fn find(card: &Card, start: u32) -> Result<Option<Self>, Error> {
        let (newer, cached, superblock) =
            (Vec::new(), RefCell::new((None, [[0; SECTOR]])), Box::new(Superblock::new_zeroed()));
        let mut blocks = Self { card: card.clone(), start, newer, cached, superblock };
        blocks.read_superblock()?;
        if !blocks.superblock.is_ext() {
            return Ok(None);
        }
        blocks.superblock.check_limits().map(|()| Some(blocks))
    }

    /// Takes in the journal, if the volume was not unmounted. Nothing is written.
    pub fn replay(&mut self) -> Result<(), Error> {
        if self.superblock.needs_recovery() {
            self.newer = journal::read(self)?;
            self.read_superblock()?;
            self.superblock.hide_journal();
        }
        self.superblock.check_limits()
    }

    fn read_superblock(&mut self) -> Result<(), Error> {
        let mut superblock = Superblock::new_zeroed();
        self.read(superblock::SECTOR, 0, superblock.as_mut_bytes())?;
        *self.superblock = superblock;
        Ok(())
    }

    /// Fills `bytes` from `skip` bytes after the start of a block on.
    pub fn read_from(&self, block: u32, skip: u32, bytes: &mut [u8]) -> Result<(), Error> {
        let shift = self.superblock.shift();
        let last = block.saturating_add(skip.saturating_add(bytes.len().saturating_sub(1) as u32) >> shift);
        if block == 0 || last >= self.superblock.blocks {
            return Err(Error::Damaged);
        }
        self.read(block << (shift - SECTOR.ilog2()), skip as usize, bytes)
    }

    /// Likewise from one of the volume's sectors.
    pub fn read(&self, first: u32, mut position: usize, mut bytes: &mut [u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            let (mut sector, skip) = (first.saturating_add((position / SECTOR) as u32), position % SECTOR);
            let (mut length, mut escaped) = (bytes.len(), &[][..]);
            if !self.newer.is_empty() {
                let shift = self.superblock.shift() - SECTOR.ilog2();
                let within = sector & ((1 << shift) - 1);
                let done = within as usize * SECTOR + skip;
                length = length.min((SECTOR << shift) - done);
                if let Ok(index) = journal::search(&self.newer, sector >> shift) {
                    sector = self.newer[index].copy << shift | within;
                    if self.newer[index].is_escaped {
                        escaped = &journal::MAGIC[done.min(journal::MAGIC.len())..];
                    }
                }
            }
            let count = self.read_piece(sector, skip, &mut bytes[..length])?;
            bytes.iter_mut().zip(escaped).for_each(|(byte, magic)| *byte = *magic);
            (position, bytes) = (position + count, &mut bytes[count..]);
        }
        Ok(())
    }

    /// Reads whole sectors or a part of one, as the card has them, and returns how many bytes that was.
    fn read_piece(&self, sector: u32, skip: usize, bytes: &mut [u8]) -> Result<usize, Error> {
        let number = sector.checked_add(self.start).ok_or(Error::Damaged)?;
        if let (0, (sectors @ [_, ..], _)) = (skip, bytes.as_chunks_mut()) {
            return self.card.read(number, sectors).map(|()| sectors.len() * SECTOR);
        }
        let (cached, sector) = &mut *self.cached.borrow_mut();
        if cached.take() != Some(number) {
            self.card.read(number, sector)?;
        }
        *cached = Some(number);
        let count = bytes.len().min(SECTOR - skip);
        bytes[..count].copy_from_slice(&sector[0][skip..][..count]);
        Ok(count)
    }
}
