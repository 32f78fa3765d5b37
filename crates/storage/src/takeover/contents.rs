//! Telling what a stretch of flash holds from its first page.
//!
//! Pages are read as they are, since not every old loader wrote ECC, or wrote it as we know it.

use crate::partitions::FIXED_END;
use core::ops::Range;
use stepstone_formats::image::{FileSystem, uimage, zimage};
use stepstone_nand::{self as nand, Chip, PageBuffer};
use zerocopy::IntoBytes;

/// The words of a page's spare bytes that no loader's ECC or bad-block marker uses, on either page size.
/// YAFFS keeps its tags there, and JFFS2 its mark for a clean block.
const FREE_SPARE_WORDS: Range<usize> = 2..4;

/// Wear flips a few bits in erased spare bytes too.
const STRAY_BITS: u32 = 4;

/// How far apart the places are where an old partition can start.
pub(super) fn step(chip: &dyn Chip) -> u32 {
    const GRID: u32 = 0x1_0000;
    GRID.max(chip.geometry().block_size())
}

/// Reads the page at `range.start` into `page` or, if its block is bad, the first page of the next good one in `range`.
#[inline(never)]
pub(super) fn read_head(chip: &mut dyn Chip, range: Range<u32>, page: &mut PageBuffer) -> bool {
    let geometry = chip.geometry();
    let Ok(Some(block)) = nand::first_good(chip, range.clone()) else { return false };
    chip.read_raw(geometry.page_at(range.start.max(geometry.block_offset(block))), page).is_ok()
}

/// That page, or an erased one if there is none.
#[inline(never)]
pub(super) fn head(chip: &mut dyn Chip, range: Range<u32>) -> PageBuffer {
    let mut page = PageBuffer::erased();
    read_head(chip, range, &mut page);
    page
}

/// A page's data, with erased bytes after it if the chip's pages are small.
pub(super) fn data(page: &PageBuffer) -> &[u8] {
    page.data_words.as_bytes()
}

/// Whether the page was written by a file system, or from the image of one.
pub(super) fn is_file_system(page: &PageBuffer) -> bool {
    let tag_bits: u32 = page.spare_words[FREE_SPARE_WORDS].iter().map(|word| word.count_zeros()).sum();
    tag_bits > STRAY_BITS || FileSystem::of(data(page)) != FileSystem::Other
}

/// Whether a partition that started at `start` would open with a file system. The makers' U-Boots leave the first
/// block empty when they write YAFFS.
pub(super) fn opens_file_system(chip: &mut dyn Chip, start: u32) -> bool {
    let second = start + chip.geometry().block_size();
    is_file_system(&head(chip, start..u32::MAX)) || is_file_system(&head(chip, second..u32::MAX))
}

/// Where the first block in `range` is that belongs to a file system, or the bad blocks just before it.
pub(super) fn first_file_system(chip: &mut dyn Chip, range: Range<u32>) -> Option<u32> {
    let step = step(chip);
    let mut start = range.start.next_multiple_of(step);
    for place in (start..range.end).step_by(step as usize) {
        let page = &mut PageBuffer::erased();
        if read_head(chip, place..place + step, page) {
            // On small pages, a refreshed block has its label where a file system has its tags.
            nand::remove_label(page, chip.geometry());
            if is_file_system(page) {
                return Some(start);
            }
            start = place + step;
        }
    }
    None
}

/// A kernel in flash.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    /// Where its partition starts.
    pub start: u32,
    /// Where it ends, if no bad block lies within it.
    pub end: u32,
    /// Whether it is a uImage, as only U-Boot and Stepstone want it.
    pub is_uimage: bool,
    /// Whether Stepstone made its header.
    pub is_ours: bool,
}

impl Kernel {
    /// Stands in where there is none.
    pub const MISSING: Self = Self { start: FIXED_END, end: FIXED_END, is_uimage: false, is_ours: false };

    /// The kernel that opens with `head`, if one does.
    pub fn of(head: &PageBuffer, start: u32) -> Option<Self> {
        /// The word of a uImage in which `mkimage` records the time, and we do not.
        const TIME: usize = 2;
        let header = uimage::Header::parse(data(head));
        let (length, is_uimage) = match header {
            Ok(header) => (header.bootable().map(|()| header.size), true),
            Err(_) => (zimage::length(data(head)), false),
        };
        let is_ours = is_uimage && head.data_words[TIME] == 0;
        Some(Self { start, end: start.saturating_add(length.ok()?), is_uimage, is_ours })
    }

    /// Whether this is [`Kernel::MISSING`].
    pub fn is_missing(self) -> bool {
        self.start == self.end
    }
}
