//! Copying a whole NAND chip, spare bytes included, from and to the board.

use crate::placement::place;
use crate::transfer::{FILE, Share};
use crate::{Error, Link};
use std::ops::Range;
use stepstone_fast::crc::crc32;
use stepstone_image::NandImage;
use stepstone_io::number::hex;
use stepstone_nand::{Block, Chip, Geometry, Page};
use stepstone_storage::partitions::FIXED_END;

/// Data bytes handled at a time.
const WINDOW: u32 = 2 << 20;
/// How many blocks may fail in one restore.
const FAILURES: u32 = 8;
/// ECC repairs one bit in this many bytes, at worst.
const ECC_STEP: usize = 512;

impl Link<'_> {
    /// Reads the whole chip as it is, bad blocks and flipped bits too.
    pub fn backup(&mut self) -> Result<NandImage, Error> {
        let geometry = self.geometry()?;
        let mut image = NandImage::new(geometry);
        let erased = raw(&image, &(0..WINDOW));
        for window in windows(0..geometry.size()) {
            self.progress("Reading NAND", window.start as usize, geometry.size() as usize);
            let Some(bytes) = self.read_unless(geometry, &window, &erased)? else { continue };
            for (page, stored) in
                pages(geometry, &window).zip(bytes.chunks(geometry.page_size() + geometry.spare_size()))
            {
                image.page_mut(page).copy_from_slice(stored);
            }
        }
        Ok(image)
    }

    /// Replaces all that the chip holds with `backup`, moved within each partition to suit this chip's bad blocks.
    pub fn restore(&mut self, backup: &NandImage) -> Result<(), Error> {
        let geometry = self.geometry()?;
        if geometry != backup.geometry() {
            let [file, board] = [backup.geometry(), geometry].map(|geometry| geometry.size() >> 20);
            return Err(Error::Unsuitable(format!(
                "the backup is of a {file} MiB chip, but the board has {board} MiB"
            )));
        }
        for _ in 0..=FAILURES {
            let bad = self.bad_blocks(geometry)?;
            let image = place(backup, &bad)?;
            // The loader goes last, so that until then the board can still start and be given another try.
            if self.write(&image, &bad, FIXED_END..geometry.size())?
                && self.write(&image, &bad, 0..FIXED_END)?
            {
                return Ok(());
            }
            self.note("A block failed and is now marked bad; starting again");
        }
        Err(Error::WornOut)
    }

    /// Makes `range` hold what `image` has there. Returns false as soon as a block beyond `bad` fails.
    fn write(&mut self, image: &NandImage, bad: &[Block], range: Range<u32>) -> Result<bool, Error> {
        let geometry = image.geometry();
        self.command(&format!("nand erase {:x} {:x}", range.start, range.len()))?;
        if self.bad_blocks(geometry)? != bad {
            return Ok(false);
        }
        let written: Vec<_> = image.pages().map(|(page, _)| geometry.page_offset(page)).collect();
        let used: Vec<_> =
            windows(range).filter(|window| written.iter().any(|at| window.contains(at))).collect();
        let total = used.iter().map(|window| raw(image, window).len()).sum();
        let mut before = 0;
        for window in &used {
            let bytes = raw(image, window);
            self.upload(FILE, &bytes, Share { step: "Writing NAND", before, total })?;
            before += bytes.len();
            let count = pages(geometry, window).count();
            let failed = match self.command(&format!("nand write.raw {FILE:x} {:x} {count:x}", window.start))
            {
                Err(Error::Refused { reason, .. }) if failed_offset(&reason).is_some() => {
                    failed_offset(&reason)
                }
                Err(error) => return Err(error),
                Ok(_) => self.read_unless(geometry, window, &bytes)?.and_then(|found| {
                    let stride = bytes.len() / count;
                    let offsets = pages(geometry, window).map(|page| geometry.page_offset(page));
                    let compared = offsets.zip(bytes.chunks(stride).zip(found.chunks(stride)));
                    let mut good = compared.filter(|(offset, _)| !bad.contains(&geometry.block_at(*offset)));
                    good.find(|(_, (wanted, found))| !is_repairable(wanted, found)).map(|(offset, _)| offset)
                }),
            };
            if let Some(offset) = failed {
                self.command(&format!("nand markbad {offset:x}"))?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Reads a window's pages, unless their checksum shows them to be `expected`.
    fn read_unless(
        &mut self,
        geometry: Geometry,
        window: &Range<u32>,
        expected: &[u8],
    ) -> Result<Option<Vec<u8>>, Error> {
        self.command(&format!(
            "nand read.raw {FILE:x} {:x} {:x}",
            window.start,
            pages(geometry, window).count()
        ))?;
        let crc = self.crc32(FILE, expected.len())?;
        (crc != crc32(expected)).then(|| self.download(expected.len(), crc)).transpose()
    }
}

fn windows(range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    range.clone().step_by(WINDOW as usize).map(move |start| start..range.end.min(start + WINDOW))
}

fn pages(geometry: Geometry, window: &Range<u32>) -> impl Iterator<Item = Page> + use<> {
    (geometry.page_at(window.start).0..geometry.page_at(window.end).0).map(Page)
}

/// A window's pages, each followed by its spare bytes.
fn raw(image: &NandImage, window: &Range<u32>) -> Vec<u8> {
    pages(image.geometry(), window).map(|page| image.page(page)).collect::<Vec<_>>().concat()
}

/// The page that the board names when programming fails.
fn failed_offset(reason: &str) -> Option<u32> {
    hex(reason.strip_prefix("programming failed at ")?.split(';').next()?)
}

/// A flipped bit here and there is how NAND works.
fn is_repairable(wanted: &[u8], found: &[u8]) -> bool {
    let flips = |(wanted, found): (&[u8], &[u8])| {
        wanted.iter().zip(found).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>()
    };
    wanted.chunks(ECC_STEP).zip(found.chunks(ECC_STEP)).all(|step| flips(step) <= 1)
}
