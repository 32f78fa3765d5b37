//! Copying a whole NAND chip, spare bytes included, from and to the board.

use crate::placement::{Backup, Part};
use crate::transfer::{FILE, Share};
use crate::{Error, Link};
use std::ops::Range;
use stepstone_fast::crc::crc32;
use stepstone_image::NandImage;
use stepstone_io::number::hex;
use stepstone_nand::{Block, Chip, FAILURES_IN_A_ROW, Geometry, Page, UNCHECKED_BYTES};
use stepstone_storage::partitions::{FIXED_END, Role, Table, default_mtdparts, loader_area};

/// Data bytes handled at a time.
const WINDOW: u32 = 2 << 20;
/// The data sheets allow one wrong bit in this many data bytes, and in this many spare bytes.
const SECTOR: usize = 512;
const SPARE_SECTOR: usize = 16;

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
    ///
    /// The kernels are erased first and written after all else, so that no power cut lets Linux start on part
    /// of a root. Only the loaders come later: until then the board can still start and be given another try.
    pub fn restore(&mut self, backup: &NandImage) -> Result<(), Error> {
        let geometry = self.geometry()?;
        if geometry != backup.geometry() {
            let [file, board] = [backup.geometry(), geometry].map(|geometry| geometry.size() >> 20);
            return Err(Error::Unsuitable(format!(
                "the backup is of a {file} MiB chip, but the board has {board} MiB"
            )));
        }
        let (backup, bad) = (Backup::new(backup)?, self.bad_blocks(geometry)?);
        let mut total = 0;
        for part in &backup.parts {
            let image = backup.place(part, &bad)?;
            total += used_windows(&image, &part.range)
                .iter()
                .map(|window| raw(&image, window).len())
                .sum::<usize>();
        }

        let new_kernels = backup.parts.iter().filter(|part| part.role == Role::Kernel);
        let kernels =
            self.kernel_partitions(geometry)?.into_iter().chain(new_kernels.map(|part| part.range.clone()));
        // The settings go too, since they may boot a kernel from elsewhere.
        for range in kernels.chain(std::iter::once(loader_area(geometry).end..FIXED_END)) {
            self.erase(&range)?;
        }
        let mut share = Share { step: "Writing NAND", before: 0, total };
        backup.parts.iter().try_for_each(|part| self.restore_part(&backup, part, &mut share))
    }

    /// The kernel partitions of the layout that the board has now.
    fn kernel_partitions(&mut self, geometry: Geometry) -> Result<Vec<Range<u32>>, Error> {
        let layout = self.command("echo $mtdparts")?;
        // A layout that is refused boots nothing.
        let Ok(table) =
            Table::parse(if layout.is_empty() { default_mtdparts(geometry) } else { &layout }, geometry)
        else {
            return Ok(Vec::new());
        };
        let areas = table.partitions().iter().map(|partition| partition.area);
        Ok(areas.filter(|area| area.role == Role::Kernel).map(|area| area.range()).collect())
    }

    fn erase(&mut self, range: &Range<u32>) -> Result<(), Error> {
        self.command(&format!("nand erase {:x} {:x}", range.start, range.len())).map(drop)
    }

    /// Writes a part, and again without each block that fails. Such a block is marked only once its data has
    /// been verified in another.
    fn restore_part(&mut self, backup: &Backup, part: &Part, share: &mut Share) -> Result<(), Error> {
        let (geometry, before) = (backup.geometry(), share.before);
        let mut suspects: Vec<Block> = Vec::new();
        loop {
            // In one go from the kernel's start, the board would spare its loader slots.
            let second = part.range.start + geometry.block_size();
            self.erase(&(part.range.start..second))?;
            if second < part.range.end {
                self.erase(&(second..part.range.end))?;
            }
            let marked = self.bad_blocks(geometry)?;
            let avoided = [&marked[..], &suspects].concat();
            share.before = before;
            let failed = self.write(&backup.place(part, &avoided)?, &avoided, &part.range, share)?;
            let has_got_further = |last: &Block| {
                failed.is_none_or(|failed| (last.0..failed.0).any(|block| !avoided.contains(&Block(block))))
            };
            // A marker may have flipped under the data, and Linux would then leave that block out.
            let is_done = failed.is_none() && self.bad_blocks(geometry)? == marked;
            if suspects.last().is_some_and(has_got_further) {
                for block in suspects.drain(..) {
                    self.command(&format!("nand markbad {:x}", geometry.block_offset(block)))?;
                }
            }
            if is_done {
                return Ok(());
            }
            suspects.extend(failed);
            if failed == Some(Block(0)) || suspects.len() == FAILURES_IN_A_ROW {
                return Err(Error::WornOut);
            }
            self.note("A block failed; writing its partition again without it");
        }
    }

    /// Programs what `image` has in the erased `range`, and returns the first block that fails.
    fn write(
        &mut self,
        image: &NandImage,
        avoided: &[Block],
        range: &Range<u32>,
        share: &mut Share,
    ) -> Result<Option<Block>, Error> {
        let geometry = image.geometry();
        for window in &used_windows(image, range) {
            let bytes = raw(image, window);
            self.upload(FILE, &bytes, *share)?;
            share.before += bytes.len();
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
                    let mut used = compared.filter(|(at, _)| !avoided.contains(&geometry.block_at(*at)));
                    used.find(|&(at, (wanted, found))| !holds(geometry, at, wanted, found)).map(|(at, _)| at)
                }),
            };
            if let Some(offset) = failed {
                return Ok(Some(geometry.block_at(offset)));
            }
        }
        Ok(None)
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

/// The windows of `range` in which `image` has something, each cut down to the blocks that have.
fn used_windows(image: &NandImage, range: &Range<u32>) -> Vec<Range<u32>> {
    let geometry = image.geometry();
    let written: Vec<_> = image.pages().map(|(page, _)| geometry.page_offset(page)).collect();
    let cut_down = |window: Range<u32>| {
        let mut within = written.iter().filter(|at| window.contains(at));
        let first = *within.next()?;
        let last = geometry.block_at(*within.next_back().unwrap_or(&first));
        Some(geometry.block_offset(geometry.block_at(first))..geometry.block_offset(Block(last.0 + 1)))
    };
    windows(range.clone()).filter_map(cut_down).collect()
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

/// Whether the raw page at `offset` came back well enough. A flipped bit here and there is how NAND works.
fn holds(geometry: Geometry, offset: u32, wanted: &[u8], found: &[u8]) -> bool {
    let within = |wanted: &[u8], found: &[u8], sector: usize, allowed: u32| {
        let flips = |(a, b): (&[u8], &[u8])| a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>();
        wanted.chunks(sector).zip(found.chunks(sector)).all(|pair| flips(pair) <= allowed)
    };
    let size = geometry.page_size();
    within(&wanted[..size], &found[..size], SECTOR, u32::from(offset >= UNCHECKED_BYTES))
        && within(&wanted[size..], &found[size..], SPARE_SECTOR, 1)
}
