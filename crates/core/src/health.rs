//! How worn the flash is, and whether the kernel in it is whole.

use crate::crc::Crc32;
use crate::image::{self, HEAD_SIZE, Kind, uimage, zimage};
use crate::nand::{self, Chip, Phase, Progress, Protection, Reader, Watcher, WriteError};
use crate::source::{self, Section, Source};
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
    for block in nand::blocks(chip, range.clone()) {
        let start = geometry.block_offset(block);
        let end = start + geometry.block_size();
        if chip.is_bad(block)? {
            health.bad_blocks += 1;
        } else if !nand::is_erased(chip, geometry.first_page(block))? {
            health.add_block(Reader::new(chip, start..end))?;
        }
        let (done, total) = (end.min(range.end) - range.start, range.end - range.start);
        Progress { phase: Phase::Reading, done, total }.report(watcher)?;
    }
    Ok(health)
}

impl Health {
    fn add_block(&mut self, mut reader: Reader) -> Result<(), nand::Error> {
        loop {
            match reader.next_page() {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(nand::Error::Uncorrectable(offset)) => {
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

/// Why the kernel in a partition cannot be booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelError {
    /// It could not be read.
    Read(source::Error),
    /// It is not a whole kernel.
    Image(image::Error),
}

impl uDisplay for KernelError {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Read(error) => error.fmt(f),
            Self::Image(error) => error.fmt(f),
        }
    }
}

/// Reads the kernel in `range` through, checks it as far as its format allows, and gives its kind and length.
pub fn kernel(chip: &mut dyn Chip, range: Range<u32>) -> Result<(Kind, u32), KernelError> {
    use KernelError::{Image, Read};
    let mut reader = Reader::new(chip, range);
    let mut head = [0; HEAD_SIZE];
    reader.read(&mut head).map_err(Read)?;
    if Kind::of(&head) == Kind::ZImage {
        let length = zimage::length(&head).map_err(Image)?;
        reader.skip((length as usize).saturating_sub(HEAD_SIZE)).map_err(Read)?;
        return Ok((Kind::ZImage, length));
    }
    let header = uimage::Header::parse(&head).map_err(Image)?;
    header.bootable().map_err(Image)?;
    let mut crc = Crc32::new();
    Section::checked(&mut reader, header.size as usize, &mut crc).finish().map_err(Read)?;
    header.confirm(crc.value()).map_err(Image)?;
    Ok((Kind::UImage, header.size + uimage::HEADER_SIZE as u32))
}
