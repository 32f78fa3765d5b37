//! How worn the flash is.

use crate::ecc::Order;
use crate::{Chip, Condition, Error, Page, PageBuffer, Phase, Progress, Protection, Reader, UNCHECKED_BYTES};
use crate::{Watcher, WriteError};
use core::ops::Range;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What reading a stretch of flash showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// Blocks that hold something.
    pub used_blocks: u32,
    /// Blocks marked bad.
    pub bad_blocks: u32,
    /// Blocks whose marker has one wrong bit.
    pub doubtful_blocks: u32,
    /// Flipped bits that the ECC repaired.
    pub repaired_bits: u32,
    /// Where one of them is among the first [`UNCHECKED_BYTES`], which the SoC loads as they are.
    pub unchecked_flip: Option<u32>,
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
        let condition = chip.condition(block)?;
        health.doubtful_blocks += u32::from(condition == Condition::Doubtful);
        if condition == Condition::Bad {
            health.bad_blocks += 1;
        } else if !crate::is_erased(chip, geometry.first_page(block))? {
            health.add_block(chip, start..end)?;
        }
        let (done, total) = (end.min(range.end) - range.start, range.end - range.start);
        Progress { phase: Phase::Reading, done, total }.report(watcher)?;
    }
    if range.start == 0 && health.repaired_bits > 0 {
        health.unchecked_flip = unchecked_flip(chip)?;
    }
    Ok(health)
}

/// The offset of a byte that the SoC loads otherwise than the ECC has it.
fn unchecked_flip(chip: &mut dyn Chip) -> Result<Option<u32>, Error> {
    let (geometry, mut raw) = (chip.geometry(), PageBuffer::erased());
    for page in (0..geometry.page_at(UNCHECKED_BYTES).0).map(Page) {
        let start = geometry.page_offset(page);
        chip.read_raw(page, &mut raw)?;
        if let Ok(Some((_, repaired))) = Reader::new(chip, start..geometry.block_size()).next_page()
            && let Some(at) = raw.data(geometry).iter().zip(repaired.data(geometry)).position(|(a, b)| a != b)
        {
            return Ok(Some(start + at as u32));
        }
    }
    Ok(None)
}

impl Health {
    fn add_block(&mut self, chip: &mut dyn Chip, range: Range<u32>) -> Result<(), Error> {
        let mut reader = Reader::new(chip, range);
        // A block may hold too little to show its order. Only the flips are counted, so any that fits will do.
        reader.prefer(Order::Soft);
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
        self.used_blocks += 1 - reader.skipped_blocks();
        self.repaired_bits += reader.repaired_bits();
        self.protection = self.protection.or(reader.protection());
        Ok(())
    }

    /// `soft`, `hard`, `Superboot` or `none`, once some data has shown which.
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
        if self.doubtful_blocks > 0 {
            uwrite!(f, ", {} doubtful", self.doubtful_blocks)?;
        }
        if let Some(name) = self.ecc_name() {
            uwrite!(f, ", ECC {}", name)?;
        }
        match self.first_unreadable {
            Some(offset) => uwrite!(f, ", {} pages UNREADABLE from {:#x}", self.unreadable_pages, offset),
            None => Ok(()),
        }
    }
}

/// Says what a flip at [`Health::unchecked_flip`] means, and what to do.
pub struct UncheckedFlip(pub u32);

impl uDisplay for UncheckedFlip {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(
            f,
            "a bit has flipped at {:#x}, in the first 4 KiB, which the SoC reads without ECC; \
             the board may not start from NAND until you type install loader self small",
            self.0
        )
    }
}
