//! The loader slots' place: a partition of their own, or the end of the kernel's.

use crate::partitions::{Area, Role, Slot, Table};
use core::ops::Range;
use stepstone_formats::image::uimage::{self, Header};
use stepstone_formats::image::{FileSystem, zimage};
use stepstone_formats::program::loader::Label;
use stepstone_io::source::Source;
use stepstone_nand::{self as nand, Chip, Page, PageBuffer, Reader};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The size of a new layout's `loader_slots`. Each slot can lose two large blocks.
pub const PARTITION_KIB: u32 = 1536;
/// What the slots borrow without such a partition.
const BORROWED: u32 = 1 << 20;
/// A smaller kernel partition has nothing to spare.
const SMALLEST_LENDER: u32 = 4 << 20;

/// Where the two slots are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Each starts with its first good block.
    pub slots: [Range<u32>; 2],
    /// The kernel partition whose end they borrow, unless they have a partition.
    pub lender: Option<Area>,
}

/// A slot with a sound label. Only reading it tells whether the rest is sound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// Slot 1 or slot 2.
    pub number: u32,
    /// Where it is.
    pub range: Range<u32>,
    /// What it says of itself.
    pub label: Label,
}

/// Why the full loader cannot be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoRoom {
    /// There is no partition for it, and the kernel's is small.
    NoPlace,
    /// The kernel reaches into both slots.
    Kernel,
    /// A file system starts at this offset, although `mtdparts` gives it to the kernel.
    FileSystem(u32),
    /// The slot at this offset holds someone else's data.
    Data(u32),
    /// Too few of the slots' blocks are good.
    BadBlocks,
}

impl uDisplay for NoRoom {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str("no room for the full loader: ")?;
        match *self {
            Self::NoPlace => f.write_str("the kernel partition has none to spare"),
            Self::Kernel => f.write_str("the kernel fills its partition"),
            Self::FileSystem(offset) => uwrite!(f, "a file system starts at {:#x}", offset),
            Self::Data(offset) => {
                uwrite!(f, "other data lies behind the kernel, from {:#x}; nand erase it if unused", offset)
            }
            Self::BadBlocks => f.write_str("its blocks are bad"),
        }?;
        f.write_str("; use install nor, or add a partition loader_slots to mtdparts")
    }
}

impl Place {
    /// The place that a layout gives the slots.
    pub fn of(table: &Table) -> Option<Self> {
        let own = table.of_slot(Role::LoaderSlots, Slot::A);
        own.map(|(_, area)| Self::halve(table, area.range(), None)).or_else(|| Self::borrowed(table))
    }

    /// The place that they have without a partition of their own.
    pub fn borrowed(table: &Table) -> Option<Self> {
        let (_, kernel) =
            table.of_slot(Role::Kernel, Slot::A).filter(|(_, area)| area.size() >= SMALLEST_LENDER)?;
        Some(Self::halve(table, kernel.end - BORROWED..kernel.end, Some(kernel)))
    }

    fn halve(table: &Table, range: Range<u32>, lender: Option<Area>) -> Self {
        let middle = range.start.midpoint(range.end) & !(table.geometry().block_size() - 1);
        Self { slots: [range.start..middle, middle..range.end], lender }
    }

    /// The slots that have a label, the newer first.
    pub fn stored(&self, chip: &mut dyn Chip) -> [Option<Stored>; 2] {
        let mut found = [1, 2].map(|number| {
            let range = self.slots[number as usize - 1].clone();
            let label = Label::parse(Reader::new(chip, range.clone()).peek().ok()?)?;
            Some(Stored { number, range, label })
        });
        match &found {
            [Some(first), Some(second)] if first.label.is_newer_than(&second.label) => {}
            [Some(_), None] => {}
            _ => found.reverse(),
        }
        found
    }

    /// The slots that have a label under a layout, the newer first. While a new `loader_slots` partition is still
    /// empty, those are the borrowed ones.
    pub fn find(chip: &mut dyn Chip, table: &Table) -> [Option<Stored>; 2] {
        let Some(place) = Self::of(table) else { return [None, None] };
        match (place.stored(chip), Self::borrowed(table)) {
            ([None, _], Some(borrowed)) if borrowed != place => borrowed.stored(chip),
            (found, _) => found,
        }
    }

    /// The labelled slots that are borrowed, and that a write to `range` would run into.
    pub fn in_the_way(chip: &mut dyn Chip, table: &Table, range: &Range<u32>) -> [Option<Stored>; 2] {
        let Some(place) = Self::of(table).filter(|place| place.lender.is_some()) else { return [None, None] };
        let overlaps = |slot: &Stored| slot.range.start < range.end && range.start < slot.range.end;
        place.stored(chip).map(|slot| slot.filter(overlaps))
    }

    /// Refuses slot `index` unless nothing but a loader can be using it.
    pub(super) fn check_unused(
        &self,
        chip: &mut dyn Chip,
        index: usize,
    ) -> Result<Result<(), NoRoom>, nand::Error> {
        let Some(lender) = self.lender else { return Ok(Ok(())) };
        let (geometry, slot) = (chip.geometry(), &self.slots[index]);
        if let Err(reason) = check_lender(chip, lender, slot.start)? {
            return Ok(Err(reason));
        }
        let mut page = PageBuffer::erased();
        // A cut install leaves a label, or else a first page that is blank beside the other slot's label.
        let mut head = |slot: &Range<u32>| -> Result<_, nand::Error> {
            let Some(block) = nand::first_good(chip, slot.clone())? else { return Ok((false, false)) };
            chip.read_raw(geometry.first_page(block), &mut page)?;
            Ok((
                Label::left_traces_in(page.data(geometry)),
                nand::is_erased(chip, geometry.first_page(block))?,
            ))
        };
        if let ((true, _), _) | ((_, true), (true, _)) = (head(slot)?, head(&self.slots[1 - index])?) {
            return Ok(Ok(()));
        }
        for number in geometry.page_at(slot.start).0..geometry.page_at(slot.end).0 {
            let offset = geometry.page_offset(Page(number));
            if !nand::is_erased(chip, Page(number))? && !chip.is_bad(geometry.block_at(offset))? {
                return Ok(Err(NoRoom::Data(offset)));
            }
        }
        Ok(Ok(()))
    }
}

/// Refuses to borrow a kernel partition from `start` on if the kernel reaches that far, or a file system lies in it.
pub fn check_lender(
    chip: &mut dyn Chip,
    lender: Area,
    start: u32,
) -> Result<Result<(), NoRoom>, nand::Error> {
    let geometry = chip.geometry();
    let length = Reader::new(chip, lender.range()).peek().ok().and_then(stated_length).unwrap_or(0);
    let kernel_end = reach(chip, lender.range(), length)?;
    if kernel_end > start {
        return Ok(Err(NoRoom::Kernel));
    }
    // Under an older layout the root starts inside this partition, and its erased blocks are not unused.
    let mut page = PageBuffer::erased();
    for block in nand::blocks(chip, kernel_end..lender.end) {
        chip.read_raw(geometry.first_page(block), &mut page)?;
        nand::remove_label(&mut page, geometry);
        if !chip.is_bad(block)? && belongs_to_file_system(&page, geometry) {
            return Ok(Err(NoRoom::FileSystem(geometry.block_offset(block))));
        }
    }
    Ok(Ok(()))
}

/// Where the blocks end that `length` bytes take from the start of `range`, with bad ones stepped over.
pub fn reach(chip: &mut dyn Chip, range: Range<u32>, mut length: u32) -> Result<u32, nand::Error> {
    let (geometry, mut end) = (chip.geometry(), range.start);
    while length > 0 && end < range.end {
        let block = geometry.block_at(end);
        let next = geometry.block_offset(block) + geometry.block_size();
        if !chip.is_bad(block)? {
            length = length.saturating_sub(next - end);
        }
        end = next;
    }
    Ok(end)
}

/// The length that a kernel's first page gives for it.
fn stated_length(head: &[u8]) -> Option<u32> {
    let whole = |header: Header| header.size.saturating_add(uimage::HEADER_SIZE as u32);
    zimage::length(head).or_else(|_| Header::parse(head).map(whole)).ok()
}

/// Whether a block's first page shows a file system: by its magic number, or by YAFFS's tags in the spare bytes.
fn belongs_to_file_system(page: &PageBuffer, geometry: nand::Geometry) -> bool {
    /// Spare bytes that no ECC layout uses, on either size of page.
    const TAGS: Range<usize> = 8..16;
    /// More than wear can explain.
    const STRAY_BITS: u32 = 2;
    let tags = page.spare(geometry)[TAGS].iter().map(|byte| byte.count_zeros()).sum::<u32>();
    tags > STRAY_BITS || FileSystem::of(page.data(geometry)) != FileSystem::Other
}
