//! How worn the flash is.

use crate::{Chip, Error, Phase, Progress, Protection, Reader, Watcher, WriteError};
use core::ops::Range;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What reading a stretch of flash showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// Good blocks that hold something.
    pub used_blocks: u32,
    /// Blocks marked bad.
    pub bad_blocks: u32,
    /// Flipped bits that the ECC repaired.
    pub repaired_bits: u32,
    /// Pages beyond repair.
    pub unreadable_pages: u32,
    /// Where the first of them is.
    pub first_unreadable: Option<u32>,
    /// What guards the first data that shows it.
    pub protection: Option<Protection>,
}

/// Reads every block in `range` whose first page is in use.
pub fn scan(chip: &mut dyn Chip, range: Range<u32>, watcher: Watcher) -> Result<Health, WriteError> {
    let geometry = chip.geometry();
    let mut health = Health::default();
    for block in crate::blocks(chip, range.clone()) {
        let start = geometry.block_offset(block);
        let end = start + geometry.block_size();
        if chip.is_bad(block)? {
            health.bad_blocks += 1;
        } else if !crate::is_erased(chip, geometry.first_page(block))? {
            health.add_block(Reader::new(chip, start..end))?;
        }
        let (done, total) = (end.min(range.end) - range.start, range.end - range.start);
        Progress { phase: Phase::Reading, done, total }.report(watcher)?;
    }
    Ok(health)
}

impl Health {
    fn add_block(&mut self, mut reader: Reader) -> Result<(), Error> {
        loop {
            match reader.next_page() {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(Error::Uncorrectable(offset)) => {
                    self.unreadable_pages += 1;
                    self.first_unreadable.get_or_insert(offset);
                }
                Err(error) => return Err(error),
            }
        }
        self.used_blocks += 1;
        self.repaired_bits += reader.repaired_bits();
        self.protection = self.protection.or(reader.protection());
        Ok(())
    }

    /// `soft`, `hard` or `none`, once some data has shown which.
    pub fn ecc_name(&self) -> Option<&'static str> {
        self.protection.map(|protection| match protection {
            Protection::Ecc(order) => order.name(),
            Protection::Blank => "none",
        })
    }
}

impl uDisplay for Health {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(
            f,
            "{} blocks used, {} bad, {} bits repaired",
            self.used_blocks,
            self.bad_blocks,
            self.repaired_bits
        )?;
        if let Some(name) = self.ecc_name() {
            uwrite!(f, ", ECC {}", name)?;
        }
        match self.first_unreadable {
            Some(offset) => uwrite!(f, ", {} pages UNREADABLE from {:#x}", self.unreadable_pages, offset),
            None => Ok(()),
        }
    }
}
