//! The one way that data enters flash: bad blocks skipped, every page verified, failing blocks retired.

use crate::blank::is_blank;
use crate::ecc::{self, Order};
use crate::erase::check_range;
use crate::label::{self, Label};
use crate::retire::{Failure, Suspects};
use crate::verify::{has_same_data, reads_back};
use crate::{
    Block, Chip, Condition, Error, Geometry, MAX_PAGE, MAX_SPARE, Page, PageBuffer, UNCHECKED_BYTES,
};
use crate::{Phase, Progress, Watcher, WriteError, blocks, is_erased};
use core::ops::Range;

/// One page of a YAFFS2 image: its data, then its spare bytes.
pub const YAFFS2_CHUNK: usize = MAX_PAGE + MAX_SPARE;

/// The spare bytes of a large page that Linux leaves to a file system.
const FREE_SPARE: Range<usize> = 2..40;

/// Where the tags start in the spare bytes of a [`YAFFS2_CHUNK`]. Most tools put them at byte 0, over the bad-block
/// marker, and some leave its two bytes free.
#[inline(always)]
pub fn yaffs2_tags(spare: &[u8]) -> &[u8] {
    spare.strip_prefix(&[0xFF; FREE_SPARE.start]).unwrap_or(spare)
}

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
    /// A doubtful block has been stepped over since the last block was written.
    follows_doubtful: bool,
    /// Each page comes with all its spare bytes, its ECC among them.
    is_raw: bool,
    /// Bad and doubtful blocks stepped over so far.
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
        let mut writer = Self {
            geometry,
            method,
            pages,
            erased_until: 0,
            done: 0,
            total: length,
            follows_doubtful: false,
            is_raw: false,
            skipped: 0,
            retired: 0,
        };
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

    /// Prepares to write `count` blocks of a chip's image as they are: each page, followed by its spare bytes.
    pub fn for_raw_blocks(
        chip: &mut dyn Chip,
        range: Range<u32>,
        count: u32,
        order: Order,
    ) -> Result<Self, WriteError> {
        let (length, method) =
            (count * chip.geometry().block_size(), Method { order, erase: true, yaffs2: false });
        let writer = Self { is_raw: true, ..Self::new(chip, range, length, method)? };
        Ok(Self { total: count * writer.piece_size() as u32, ..writer })
    }

    /// How many bytes of the image fill a block. Every piece but the last must be a multiple of this,
    /// so that a block which fails can be written again elsewhere.
    pub fn piece_size(&self) -> usize {
        self.stride() * self.geometry.pages_per_block() as usize
    }

    /// How many bytes of the image go into a page.
    fn stride(&self) -> usize {
        self.geometry.page_size()
            + if self.method.yaffs2 || self.is_raw { self.geometry.spare_size() } else { 0 }
    }

    /// Where the blocks that have not been touched start.
    pub fn end(&self) -> u32 {
        self.geometry.page_offset(Page(self.pages.start))
    }

    /// Whether the whole image would fit into the good blocks before offset `end`.
    pub fn fits_before(&self, chip: &mut dyn Chip, end: u32) -> bool {
        Self::new(chip, self.end()..end, self.total, self.method).is_ok()
    }

    /// Keeps the writer from going beyond offset `end`, whatever blocks fail.
    pub fn stop_at(&mut self, end: u32) {
        self.pages.end = self.pages.end.min(self.geometry.page_at(end).0);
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
        let mut suspects = Suspects::default();
        while length(parts) > 0 {
            if self.pages.is_empty() {
                self.retired += suspects.convict_if_reported(chip)?;
                return Err(WriteError::NoRoom(self.total.saturating_sub(self.done)));
            }
            let first = self.pages.start;
            let block = self.geometry.block_at(self.geometry.page_offset(Page(first)));
            let is_whole_block = first == self.geometry.first_page(block).0;
            if !self.must_skip(chip, block)? {
                self.require_erased(chip, first)?;
                match self.write_block(chip, block, parts) {
                    Err(Failure::Mismatch(offset)) if offset < UNCHECKED_BYTES => {
                        return Err(WriteError::UncheckedBit(offset));
                    }
                    // Retiring the block would destroy the pages before ours.
                    Err(Failure::Mismatch(offset)) if !is_whole_block => {
                        return Err(Error::ProgramFailed(offset).into());
                    }
                    Err(Failure::Chip(error)) if !is_whole_block => return Err(error.into()),
                    // Linux would take the block for bad if its marker has flipped meanwhile.
                    Ok(_) | Err(Failure::Mismatch(_)) if is_whole_block && self.must_skip(chip, block)? => {}
                    Ok(left) => {
                        self.retired += suspects.convict(chip)?;
                        self.done += (length(parts) - length(left)) as u32;
                        (parts, self.follows_doubtful) = (left, false);
                    }
                    Err(failure) => suspects.add(chip, block, failure)?,
                }
            }
            self.pages.start = self.block_end(first);
            Progress { phase: Phase::Writing, done: self.done, total: self.total }.report(watcher)?;
        }
        Ok(())
    }

    fn must_skip(&mut self, chip: &mut dyn Chip, block: Block) -> Result<bool, Error> {
        let condition = chip.condition(block)?;
        self.follows_doubtful |= condition == Condition::Doubtful;
        self.skipped += u32::from(condition != Condition::Good);
        Ok(condition != Condition::Good)
    }

    /// Writes as much of `parts` as the block takes, and returns the rest.
    ///
    /// Verifying comes last: the block is whole sooner, and a page that a later one disturbed is caught.
    fn write_block<'a>(
        &self,
        chip: &mut dyn Chip,
        block: Block,
        parts: [&'a [u8]; 2],
    ) -> Result<[&'a [u8]; 2], Failure> {
        if self.method.erase {
            chip.erase(block)?;
            if chip.is_bad(block)? {
                return Err(Failure::Mismatch(self.geometry.block_offset(block)));
            }
        }
        let room = self.block_end(self.pages.start).min(self.pages.end) - self.pages.start;
        let count = length(parts).div_ceil(self.stride()).min(room as usize) as u32;
        let pages = (self.pages.start..self.pages.start + count).map(Page);
        let (mut wanted, mut other) = (&mut PageBuffer::erased(), &mut PageBuffer::erased());

        let mut left = parts;
        self.compose(&mut left, Page(self.pages.start), wanted);
        for page in pages.clone() {
            let compose_next = &mut || self.compose(&mut left, Page(page.0 + 1), other);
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
            self.compose(&mut left, page, wanted);
            chip.finish_read(other)?;
            let offset = self.geometry.page_offset(page);
            let is_right = reads_back(wanted, other, self.geometry, self.method.order)
                && (offset >= UNCHECKED_BYTES || has_same_data(wanted, other, self.geometry));
            if !is_right {
                return Err(Failure::Mismatch(offset));
            }
        }
        Ok(left)
    }

    /// Takes one page from the front of `parts`, and adds its spare bytes.
    fn compose(&self, parts: &mut [&[u8]; 2], number: Page, page: &mut PageBuffer) {
        take(parts, page.data_mut(self.geometry));
        if self.is_raw {
            return take(parts, page.spare_mut(self.geometry));
        }
        label::set_words(page, self.geometry, [u32::MAX; 2]);
        if self.method.yaffs2 {
            let mut spare = [0; MAX_SPARE];
            take(parts, &mut spare);
            let tags = yaffs2_tags(&spare);
            page.spare_mut(self.geometry)[FREE_SPARE].copy_from_slice(&tags[..FREE_SPARE.len()]);
        }
        ecc::encode(page, self.geometry, self.method.order);
        // The doubtful block may hold older data, which a reader without a checksum must be told to leave out.
        if self.follows_doubtful
            && number.0 & (self.geometry.pages_per_block() - 1) == 0
            && label::words(page, self.geometry) == [u32::MAX; 2]
            && !is_blank(page, self.geometry, 0)
        {
            Label { follows_doubtful: true, ..Label::default() }.put(page, self.geometry);
        }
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
