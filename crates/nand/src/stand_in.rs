//! Copying a block, and finding such copies again.
//!
//! A stand-in has a [`Label`] that says whose copy it is. Its last page, which is programmed last, holds the CRC
//! of all its data twice over, in the spare bytes where the first page has the label.

use crate::blank::{has_only_scattered_bits, is_blank};
use crate::ecc::{self, Order};
use crate::label::{self, Label};
use crate::read::REREADS;
use crate::{Block, Chip, Condition, Page, PageBuffer, StandIn, blocks};
use core::ops::Range;
use stepstone_fast::crc::Crc32;

/// How many stand-ins a range can have at once.
pub(crate) const MOST: usize = 16;

/// What reading a whole block showed.
#[derive(Clone, Copy)]
pub(crate) struct Contents {
    pub order: Order,
    pub label: Label,
    /// The CRC of the repaired data.
    pub crc: u32,
    pub flips: u32,
    /// Whether the last page holds that CRC.
    is_sealed: bool,
}

/// Reads a block through. It is `None` if a page is beyond repair, or the chip fails.
pub(crate) fn examine(chip: &mut dyn Chip, block: Block, order: Order) -> Option<Contents> {
    let (geometry, mut page) = (chip.geometry(), PageBuffer::erased());
    let (mut label, mut crc, mut flips) = (None, Crc32::new(), 0);
    for number in geometry.pages_of(block) {
        let flipped = read_page(chip, number, order, &mut page)?;
        label.get_or_insert_with(|| Label::of(&page, geometry).unwrap_or_default());
        crc.update(page.data(geometry));
        flips += flipped;
    }
    let (label, crc) = (label.unwrap_or_default(), crc.value());
    Some(Contents { order, label, crc, flips, is_sealed: label::words(&page, geometry).contains(&crc) })
}

/// Erases `to`, fills it with the repaired data of `from`, and verifies it. Returns its flipped bits if that worked.
pub(crate) fn copy(chip: &mut dyn Chip, from: Block, to: Block, contents: &Contents) -> Option<u32> {
    let (geometry, mut page) = (chip.geometry(), PageBuffer::erased());
    let Contents { order, label, crc, .. } = contents;
    // The erase may have made the block doubtful.
    chip.erase(to).and_then(|()| chip.is_bad(to)).ok().filter(|is_bad| !is_bad)?;
    for index in 0..geometry.pages_per_block() {
        read_page(chip, Page(geometry.first_page(from).0 + index), *order, &mut page)?;
        page.spare_words.fill(u32::MAX);
        ecc::encode(&mut page, geometry, *order);
        if index == 0 {
            label.put(&mut page, geometry);
        } else if index + 1 == geometry.pages_per_block() && label.distance != 0 {
            label::set_words(&mut page, geometry, [*crc; 2]);
        }
        if !is_blank(&page, geometry, 0) {
            chip.program(Page(geometry.first_page(to).0 + index), &page).ok()?;
        }
    }
    let found = examine(chip, to, *order)?;
    let is_marked_right = found.label.distance == label.distance && (found.is_sealed || label.distance == 0);
    (found.crc == *crc && is_marked_right).then_some(found.flips)
}

/// Reads and repairs a page, and returns its flipped bits.
fn read_page(chip: &mut dyn Chip, number: Page, order: Order, page: &mut PageBuffer) -> Option<u32> {
    let geometry = chip.geometry();
    for _ in 0..=REREADS {
        chip.read_raw(number, page).ok()?;
        // No boot reads the pages after an image's end, so their flips add up unseen.
        let is_unused = has_only_scattered_bits(page, geometry);
        if let Some(flipped) = ecc::repair(page, geometry, order) {
            return Some(flipped);
        } else if is_unused {
            *page = PageBuffer::erased();
            return Some(0);
        }
    }
    None
}

/// A stand-in that is whole, and that belongs to what its home holds or held.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub place: StandIn,
    pub contents: Contents,
    /// Its home has the same data, so it is not needed now.
    pub is_spare: bool,
}

/// The stand-ins for blocks of `range`, from offset `from` on, the one with the fewest flips first.
///
/// Each is put into the first free block behind the image, and leaves at most one gap when it is replaced. So
/// a search that starts behind the image can be `brief`, and end at the second free block.
pub(crate) fn find(
    chip: &mut dyn Chip,
    range: &Range<u32>,
    from: u32,
    brief: bool,
) -> heapless::Vec<Found, MOST> {
    let (geometry, mut page) = (chip.geometry(), PageBuffer::erased());
    let (mut all, mut gaps) = (heapless::Vec::<Found, MOST>::new(), 0);
    for at in blocks(chip, from..range.end) {
        if (brief && gaps == 2) || chip.read_raw(geometry.first_page(at), &mut page).is_err() {
            break;
        }
        let distance = Label::of(&page, geometry).map_or(0, |label| label.distance);
        if (1..=at.0 - geometry.block_at(range.start).0).contains(&distance)
            && let Some(found) = check(chip, StandIn { home: Block(at.0 - distance), at })
        {
            let place = all.iter().take_while(|other| other.contents.flips <= found.contents.flips).count();
            let _ = all.insert(place, found);
        } else if brief && has_only_scattered_bits(&page, geometry) && chip.is_bad(at) == Ok(false) {
            gaps += 1;
        }
    }
    all
}

fn check(chip: &mut dyn Chip, place: StandIn) -> Option<Found> {
    chip.condition(place.at).ok().filter(|&condition| condition != Condition::Bad)?;
    for &order in Order::all(chip.geometry()) {
        if let Some(contents) = examine(chip, place.at, order).filter(|contents| contents.is_sealed) {
            let is_spare = examine(chip, place.home, order).is_some_and(|home| home.crc == contents.crc);
            return (is_spare || is_under_way(chip, place)?).then_some(Found { place, contents, is_spare });
        }
    }
    None
}

/// Whether the home is somewhere between erased and the stand-in's data. Erasing and programming both leave
/// alone the bits that are 1 in that data, so zeros there show that something else has been installed since.
fn is_under_way(chip: &mut dyn Chip, place: StandIn) -> Option<bool> {
    let geometry = chip.geometry();
    let (mut home, mut copy, mut foreign) = (PageBuffer::erased(), PageBuffer::erased(), 0);
    for (old, new) in geometry.pages_of(place.home).zip(geometry.pages_of(place.at)) {
        chip.read_raw(old, &mut home).ok()?;
        chip.read_raw(new, &mut copy).ok()?;
        let words = home.data_words.iter().zip(&copy.data_words);
        foreign += words.filter(|&(home, copy)| !home & copy != 0).count() as u32;
    }
    // Both blocks may have a flip in each sector.
    Some(foreign <= 2 * geometry.pages_per_block() * geometry.sectors_per_page())
}
