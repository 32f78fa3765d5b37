//! YAFFS2: pages, each followed by spare bytes whose tags say which part of which file it holds.

use super::{Fault, Room, Root, Top, is_erased};
use crate::until_nul;
use stepstone_formats::image::little_endian;
use stepstone_nand::{Geometry, MAX_PAGE, yaffs2_tags};

/// In the page that describes a file, folder or link.
const TYPE: usize = 0;
const FOLDER: usize = 4;
const UNUSED: core::ops::Range<usize> = 8..10;
const NAME: core::ops::Range<usize> = 10..266;
const FILE_SIZE: usize = 292;

const FILE: u32 = 1;
const LAST_TYPE: u32 = 5;
const TOP_FOLDER: u32 = 1;

/// The tags.
const SEQUENCE_NUMBER: usize = 0;
const PART: usize = 8;
const BYTE_COUNT: usize = 12;

/// What `mkyaffs2image` gives every block. Linux numbers the blocks that it writes upwards from there.
const FIRST_SEQUENCE_NUMBER: u32 = 0x1000;
const LAST_SEQUENCE_NUMBER: u32 = 0xEFFF_FF00;
const CHECKPOINT: u32 = 0x21;
/// In a part's number: this is a description, and the tags repeat some of it.
const DESCRIBES: u32 = 1 << 31;

fn is_header(page: &[u8]) -> bool {
    matches!(little_endian(page, TYPE), Some(FILE..=LAST_TYPE)) && page.get(UNUSED).is_some_and(is_erased)
}

/// What the pages so far have shown.
#[derive(Clone, Debug)]
pub struct Chunks {
    geometry: Geometry,
    top: Top,
    /// How much of the last file is still to come.
    missing: u32,
    /// Linux has written to it, so its pages are in no order. This is a dump.
    was_mounted: bool,
}

impl Chunks {
    pub fn new(Room { geometry, .. }: Room) -> Result<Self, Fault> {
        if !geometry.has_large_pages() {
            return Err(Fault::OtherGeometry(geometry));
        }
        Ok(Self { geometry, top: Top::default(), missing: 0, was_mounted: false })
    }

    /// Walks the page and spare bytes at `offset`.
    pub fn chunk(&mut self, chunk: &[u8], offset: u32) -> Result<(), Fault> {
        if is_erased(chunk) || self.tagged(chunk).is_some() {
            return Ok(());
        }
        // With pages of another size, already the first tags are not where they should be.
        Err(if offset as usize <= chunk.len() {
            Fault::OtherGeometry(self.geometry)
        } else {
            Fault::Damaged(offset)
        })
    }

    /// Gives `None` if the tags make no sense, or do not suit the page.
    fn tagged(&mut self, chunk: &[u8]) -> Option<()> {
        let (page, spare) = chunk.split_at(MAX_PAGE);
        let tags = yaffs2_tags(spare);
        let (part, bytes) = (little_endian(tags, PART)?, little_endian(tags, BYTE_COUNT)?);
        match little_endian(tags, SEQUENCE_NUMBER)? {
            CHECKPOINT => return Some(()),
            number @ FIRST_SEQUENCE_NUMBER..=LAST_SEQUENCE_NUMBER => {
                self.was_mounted |= number != FIRST_SEQUENCE_NUMBER;
            }
            _ => return None,
        }
        if part != 0 && part & DESCRIBES == 0 {
            self.missing = self.missing.saturating_sub(bytes);
            return (bytes as usize <= MAX_PAGE).then_some(());
        }
        if little_endian(page, FOLDER)? == TOP_FOLDER {
            self.top.add(until_nul(&page[NAME]));
        }
        self.missing = if little_endian(page, TYPE)? == FILE { little_endian(page, FILE_SIZE)? } else { 0 };
        is_header(page).then_some(())
    }

    pub fn describe(&self, is_whole: bool, root: &mut Root) -> Result<(), Fault> {
        if is_whole && self.missing > 0 && !self.was_mounted {
            return Err(Fault::CutShort);
        }
        root.top = is_whole.then_some(self.top);
        Ok(())
    }
}
