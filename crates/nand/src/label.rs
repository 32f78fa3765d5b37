//! The eight spare bytes in which a block says something about itself.
//!
//! They are in its first page: bytes 32 to 39 of a large page's spare bytes, and 8 to 15 of a small one's. Linux
//! and other loaders take no notice of them. The first word holds the fields and the second a check of it, which
//! also undoes one flipped bit. Most blocks have no label.

use crate::{Block, Chip, Error, Geometry, PageBuffer};
use stepstone_fast::crc::crc32;

/// What a block says about itself. Without a label, all is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Label {
    /// Whoever wrote this block stepped over a doubtful one just before it.
    pub follows_doubtful: bool,
    /// If not 0, this block stands in for the one so many blocks before it.
    pub distance: u32,
    /// For a stand-in: how often rewriting that block has been begun.
    pub attempts: u32,
    /// How often these contents have been refreshed since they were installed.
    pub refreshes: u32,
    /// The flipped bits that the block had even when freshly written.
    pub lasting_flips: u32,
}

impl Label {
    // The largest value of each field, which is also its mask.
    pub const MOST_DISTANCE: u32 = 0x7FF;
    pub const MOST_ATTEMPTS: u32 = 0x3;
    pub const MOST_REFRESHES: u32 = 0x3FF;
    pub const MOST_FLIPS: u32 = 0xFF;

    /// A block's label.
    pub fn read(chip: &mut dyn Chip, block: Block) -> Result<Self, Error> {
        let (geometry, mut page) = (chip.geometry(), PageBuffer::erased());
        chip.read_raw(geometry.first_page(block), &mut page)?;
        Ok(Self::of(&page, geometry).unwrap_or_default())
    }

    /// The label in a page, if it has one.
    pub fn of(page: &PageBuffer, geometry: Geometry) -> Option<Self> {
        let [word, check] = words(page, geometry);
        if check.count_zeros() <= 1 {
            return None;
        }
        let flips = (0..=u32::BITS).rev().map(|bit| 1_u32.checked_shl(bit).unwrap_or(0));
        let word = flips.map(|flip| word ^ flip).find(|&word| (check_of(word) ^ check).count_ones() <= 1)?;
        Some(Self {
            follows_doubtful: word >> 31 == 1,
            distance: word >> 20 & Self::MOST_DISTANCE,
            attempts: word >> 18 & Self::MOST_ATTEMPTS,
            refreshes: word >> 8 & Self::MOST_REFRESHES,
            lasting_flips: word & Self::MOST_FLIPS,
        })
    }

    /// Puts the label in a page.
    pub fn put(self, page: &mut PageBuffer, geometry: Geometry) {
        let word = u32::from(self.follows_doubtful) << 31
            | self.distance << 20
            | self.attempts.min(Self::MOST_ATTEMPTS) << 18
            | self.refreshes.min(Self::MOST_REFRESHES) << 8
            | self.lasting_flips.min(Self::MOST_FLIPS);
        set_words(page, geometry, [word, check_of(word)]);
    }

    /// Whether so many flipped bits are more than the block has always had.
    pub fn is_worn_by(self, flips: u32) -> bool {
        flips.min(Self::MOST_FLIPS) > self.lasting_flips
    }
}

fn check_of(word: u32) -> u32 {
    crc32(&word.to_le_bytes())
}

fn place(geometry: Geometry) -> usize {
    if geometry.has_large_pages() { 32 / 4 } else { 8 / 4 }
}

/// The two words where a label would be.
pub(crate) fn words(page: &PageBuffer, geometry: Geometry) -> [u32; 2] {
    [page.spare_words[place(geometry)], page.spare_words[place(geometry) + 1]]
}

pub(crate) fn set_words(page: &mut PageBuffer, geometry: Geometry, words: [u32; 2]) {
    [page.spare_words[place(geometry)], page.spare_words[place(geometry) + 1]] = words;
}

/// Whether a block says that it is a copy of another, made for a [`refresh`](crate::refresh).
pub fn is_stand_in(chip: &mut dyn Chip, block: Block) -> Result<bool, Error> {
    Ok(Label::read(chip, block)?.distance != 0)
}

/// Takes a label out of a page that is going to another block, where it would not be true.
pub fn remove_label(page: &mut PageBuffer, geometry: Geometry) {
    if Label::of(page, geometry).is_some() {
        set_words(page, geometry, [u32::MAX; 2]);
    }
}
