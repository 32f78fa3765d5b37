//! The one way that data enters flash: bad blocks skipped, every page verified, failing blocks retired.

use super::erase::{check_range, retire};
use super::{Block, Chip, Error, Geometry, MAX_PAGE, MAX_SPARE, Page, PageBuffer, survey};
use super::{Phase, Progress, Watcher, WriteError, blocks};
use crate::ecc::{self, Order};
use core::ops::Range;

/// One page of a YAFFS2 image: its data, then its spare bytes.
pub const YAFFS2_CHUNK: usize = MAX_PAGE + MAX_SPARE;

/// The spare bytes of a large page that Linux leaves to a file system.
const FREE_SPARE: Range<usize> = 2..40;

/// The data sheets allow one wrong bit in this many words, in erased pages too.
const SECTOR_WORDS: usize = 512 / 4;

/// How many wrong bits in a page's spare bytes are put up with.
const STRAY_BITS: u32 = 2;

/// How to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    /// The ECC's byte order.
    pub order: Order,
    /// Erase each block just before writing it. Otherwise the pages must be erased already.
    pub erase: bool,
    /// The image is made of [`YAFFS2_CHUNK`]s, whose tags go to the free spare bytes.
    pub yaffs2: bool,
}

/// Writes one image to a range of flash, in one piece or in many.
#[derive(Clone, Debug)]
pub struct Writer {
    geometry: Geometry,
    method: Method,
    /// The pages not yet used.
    pages: Range<u32>,
    /// Pages below this one are known to be erased.
    erased_until: u32,
    done: u32,
    total: u32,
    /// Bad blocks stepped over so far.
    pub skipped: u32,
    /// Blocks that failed and were marked bad so far. What they should have held is in the next good one.
    pub retired: u32,
}

impl Writer {
    /// Prepares to write an image of `length` bytes to the good blocks within `range`.
    ///
    /// It changes nothing yet, and makes every check that can be made beforehand.
    pub fn new(
        chip: &mut dyn Chip,
        range: Range<u32>,
        length: u32,
        method: Method,
    ) -> Result<Self, WriteError> {
        let geometry = chip.geometry();
        let page_size = geometry.page_size() as u32;
        check_range(chip, &range, if method.erase { geometry.block_size() } else { page_size })?;
        let mut needed = length;
        if method.yaffs2 {
            if !geometry.has_large_pages() || !length.is_multiple_of(YAFFS2_CHUNK as u32) {
                return Err(WriteError::NotYaffs2);
            }
            needed = length / YAFFS2_CHUNK as u32 * page_size;
        }
        let pages = geometry.page_at(range.start).0..geometry.page_at(range.end + page_size - 1).0;
        let mut writer =
            Self { geometry, method, pages, erased_until: 0, done: 0, total: length, skipped: 0, retired: 0 };
        for block in blocks(chip, range.clone()) {
            if needed == 0 {
                break;
            }
            if !chip.is_bad(block)? {
                let start = geometry.block_offset(block).max(range.start);
                let end = geometry.block_offset(Block(block.0 + 1)).min(range.end);
                needed = needed.saturating_sub(end - start);
                writer.require_erased(chip, geometry.page_at(start).0)?;
            }
        }
        if needed > 0 { Err(WriteError::NoRoom(needed)) } else { Ok(writer) }
    }

    /// How many bytes of the image fill a block. Every piece but the last must be a multiple of this,
    /// so that a block which fails can be written again elsewhere.
    pub fn piece_size(&self) -> usize {
        self.stride() * self.geometry.pages_per_block() as usize
    }

    /// How many bytes of the image go into a page.
    fn stride(&self) -> usize {
        if self.method.yaffs2 { YAFFS2_CHUNK } else { self.geometry.page_size() }
    }

    /// Where the blocks that have not been touched start.
    pub fn end(&self) -> u32 {
        self.geometry.page_offset(Page(self.pages.start))
    }

    /// Writes the next piece of the image.
    pub fn write(&mut self, chip: &mut dyn Chip, piece: &[u8], watcher: Watcher) -> Result<(), WriteError> {
        self.write_joined(chip, [&[], piece], watcher)
    }

    /// Writes a piece that lies in two places, such as a header and what it describes.
    pub fn write_joined(
        &mut self,
        chip: &mut dyn Chip,
        mut parts: [&[u8]; 2],
        watcher: Watcher,
    ) -> Result<(), WriteError> {
        while length(parts) > 0 {
            if self.pages.is_empty() {
                return Err(WriteError::NoRoom(self.total.saturating_sub(self.done)));
            }
            let first = self.pages.start;
            let block = self.geometry.block_at(self.geometry.page_offset(Page(first)));
            if chip.is_bad(block)? {
                self.skipped += 1;
            } else {
                self.require_erased(chip, first)?;
                match self.write_block(chip, block, parts) {
                    Ok(left) => {
                        self.done += (length(parts) - length(left)) as u32;
                        parts = left;
                    }
                    // Retiring the block would destroy the pages before ours.
                    Err(error) if first != self.geometry.first_page(block).0 => return Err(error.into()),
                    Err(error) => {
                        retire(chip, block, error)?;
                        self.retired += 1;
                    }
                }
            }
            self.pages.start = self.block_end(first);
            Progress { phase: Phase::Writing, done: self.done, total: self.total }.report(watcher)?;
        }
        Ok(())
    }

    /// Writes as much of `parts` as the block takes, and returns the rest.
    ///
    /// Verifying comes last: the block is whole sooner, and a page that a later one disturbed is caught.
    fn write_block<'a>(
        &self,
        chip: &mut dyn Chip,
        block: Block,
        parts: [&'a [u8]; 2],
    ) -> Result<[&'a [u8]; 2], Error> {
        if self.method.erase {
            chip.erase(block)?;
        }
        let room = self.block_end(self.pages.start).min(self.pages.end) - self.pages.start;
        let count = length(parts).div_ceil(self.stride()).min(room as usize) as u32;
        let pages = (self.pages.start..self.pages.start + count).map(Page);
        let (mut wanted, mut other) = (&mut PageBuffer::erased(), &mut PageBuffer::erased());

        let mut left = parts;
        self.compose(&mut left, wanted);
        for page in pages.clone() {
            let compose_next = &mut || self.compose(&mut left, other);
            // Linux takes a page of 0xFF for erased and programs it, so that must be its first time.
            if is_blank(wanted, self.geometry, 0) {
                compose_next();
            } else {
                chip.program_while(page, wanted, compose_next)?;
            }
            core::mem::swap(&mut wanted, &mut other);
        }

        left = parts;
        for page in pages {
            chip.start_read(page)?;
            self.compose(&mut left, wanted);
            chip.finish_read(other)?;
            if !self.reads_back(wanted, other) {
                return Err(Error::ProgramFailed(self.geometry.page_offset(page)));
            }
        }
        Ok(left)
    }

    /// Takes one page from the front of `parts`, and adds its spare bytes.
    fn compose(&self, parts: &mut [&[u8]; 2], page: &mut PageBuffer) {
        take(parts, page.data_mut(self.geometry));
        if self.method.yaffs2 {
            let mut spare = [0; MAX_SPARE];
            take(parts, &mut spare);
            // Most tools put the tags at byte 0, over the bad-block marker; some leave its two bytes free.
            let tags = spare.strip_prefix(&[0xFF; FREE_SPARE.start]).unwrap_or(&spare);
            page.spare_mut(self.geometry)[FREE_SPARE].copy_from_slice(&tags[..FREE_SPARE.len()]);
        }
        ecc::encode(page, self.geometry, self.method.order);
    }

    /// Whether a page came back as written, give or take what the ECC repairs.
    fn reads_back(&self, wanted: &PageBuffer, found: &mut PageBuffer) -> bool {
        let data = &wanted.data_words[..self.geometry.page_size() / 4];
        let stray = differing_bits(&wanted.spare_words[..self.geometry.spare_size() / 4], &found.spare_words);
        (stray == 0 && differing_bits(data, &found.data_words) == 0)
            || (stray <= STRAY_BITS
                && found.spare(self.geometry)[self.geometry.marker_offset()] == 0xFF
                && survey::repair(found, self.geometry, self.method.order).is_some()
                && differing_bits(data, &found.data_words) == 0)
    }

    /// Checks from page `first` to the end of its block, since a block's pages must be programmed in order.
    fn require_erased(&mut self, chip: &mut dyn Chip, first: u32) -> Result<(), WriteError> {
        if self.method.erase || first < self.erased_until {
            return Ok(());
        }
        self.erased_until = self.block_end(first);
        for page in (first..self.erased_until).map(Page) {
            if !is_erased(chip, page)? {
                return Err(WriteError::NotErased(self.geometry.page_offset(page)));
            }
        }
        Ok(())
    }

    /// The first page of the block after the one that holds `page`.
    fn block_end(&self, page: u32) -> u32 {
        (page | (self.geometry.pages_per_block() - 1)) + 1
    }
}

/// Whether a page has not been programmed since its block was erased.
pub fn is_erased(chip: &mut dyn Chip, page: Page) -> Result<bool, Error> {
    let mut found = PageBuffer::erased();
    chip.read_raw(page, &mut found)?;
    Ok(is_blank(&found, chip.geometry(), 1))
}

/// Whether no sector, nor the spare bytes, has more than `stray_bits` that are 0.
fn is_blank(page: &PageBuffer, geometry: Geometry, stray_bits: u32) -> bool {
    let sectors = page.data_words[..geometry.page_size() / 4].chunks(SECTOR_WORDS);
    for words in sectors.chain([&page.spare_words[..geometry.spare_size() / 4]]) {
        let mut zeros = 0;
        for &word in words {
            if word != u32::MAX {
                zeros += word.count_zeros();
                if zeros > stray_bits {
                    return false;
                }
            }
        }
    }
    true
}

/// Both lengths are multiples of four.
#[inline(never)]
#[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
fn differing_bits(mut left: &[u32], mut right: &[u32]) -> u32 {
    let mut bits = 0;
    while let ([a, b, c, d, left_rest @ ..], [e, f, g, h, right_rest @ ..]) = (left, right) {
        let differences = [a ^ e, b ^ f, c ^ g, d ^ h];
        if differences[0] | differences[1] | differences[2] | differences[3] != 0 {
            bits += differences.into_iter().map(u32::count_ones).sum::<u32>();
        }
        (left, right) = (left_rest, right_rest);
    }
    bits
}

fn length(parts: [&[u8]; 2]) -> usize {
    parts[0].len() + parts[1].len()
}

/// Fills `into` from the front of `parts`, and with 0xFF once they run out.
fn take(parts: &mut [&[u8]; 2], mut into: &mut [u8]) {
    for part in parts {
        let (taken, rest) = part.split_at(part.len().min(into.len()));
        into[..taken.len()].copy_from_slice(taken);
        into = &mut into[taken.len()..];
        *part = rest;
    }
    into.fill(0xFF);
}
