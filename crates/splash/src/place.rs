//! Where the splash is: at the end of a partition of its own, or of the MiB before the borrowed loader slots.
//!
//! It takes only the blocks that it needs, which leaves the kernel as much room as can be. It is found by its header.

use crate::{Error, NAME};
use core::ops::Range;
use stepstone_fast::unpack;
use stepstone_formats::image::uimage::{HEADER_SIZE, Header};
use stepstone_io::source::Source;
use stepstone_nand::{self as nand, Chip, Reader};
use stepstone_picture::Bmp;
use stepstone_storage::loader::{self, NoRoom, Place};
use stepstone_storage::partitions::{Area, Table};
use stepstone_storage::settings::Settings;

/// The most that it borrows from the kernel's partition.
const BORROWED: u32 = 1 << 20;

/// A splash whose header is sound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// From its first block to the end of its room.
    pub range: Range<u32>,
    header: Header,
}

fn own_partition(table: &Table) -> Option<Range<u32>> {
    table.find(NAME).ok().map(Area::range)
}

/// The room that the kernel's partition can lend, and that partition.
fn borrowed(table: &Table) -> Option<(Range<u32>, Area)> {
    let Place { slots: [first, _], lender } = Place::borrowed(table)?;
    Some((first.start - BORROWED..first.start, lender?))
}

/// Where a kernel must end to leave room for any splash, on a board that has a panel and lends that room.
pub fn kernel_limit(chip: &dyn Chip, settings: &Settings, table: &Table) -> Option<u32> {
    let lends = settings.get("panel").is_some() && own_partition(table).is_none() && !table.has_slots();
    borrowed(table).filter(|_| lends).map(|(room, _)| room.start - chip.geometry().block_size())
}

impl Stored {
    /// The splash, if there is one. While a new partition for it is still empty, that is the borrowed one.
    pub fn find(chip: &mut dyn Chip, table: &Table) -> Option<Self> {
        let rooms = [own_partition(table), borrowed(table).map(|(room, _)| room)];
        rooms.into_iter().flatten().find_map(|room| Self::within(chip, room))
    }

    pub(crate) fn within(chip: &mut dyn Chip, room: Range<u32>) -> Option<Self> {
        let geometry = chip.geometry();
        nand::blocks(chip, room.clone()).rev().find_map(|block| {
            let start = geometry.block_offset(block);
            let first_page = start..start + geometry.page_size() as u32;
            let header = Header::parse(Reader::new(chip, first_page).peek().ok()?).ok()?;
            (header.name() == NAME).then_some(Self { range: start..room.end, header })
        })
    }

    /// Reads, checks and unpacks it in `work`, of [`crate::WORK_SIZE`].
    pub fn read<'a>(&self, chip: &mut dyn Chip, work: &'a mut [u8]) -> Result<Bmp<'a>, Error> {
        let length = (self.header.size as usize).checked_next_multiple_of(4).ok_or(Error::Damaged)?;
        let (packed, file) = work.split_at_mut_checked(length).ok_or(Error::NoRam)?;
        let (packed, mut reader) =
            (&mut packed[..self.header.size as usize], Reader::new(chip, self.range.clone()));
        reader.skip(HEADER_SIZE).and_then(|()| reader.read(packed)).or(Err(Error::Damaged))?;
        self.header.confirm(stepstone_fast::crc::crc32(packed)).or(Err(Error::Damaged))?;
        let length = unpack::lz4(&mut &*packed, file).or(Err(Error::Damaged))?;
        Bmp::parse(&file[..length]).or(Err(Error::Damaged))
    }
}

/// The room that a new splash has, and the blocks at its end that `length` bytes take, with one to spare.
pub(crate) fn choose(chip: &mut dyn Chip, table: &Table, length: u32) -> Result<[Range<u32>; 2], Error> {
    let (room, lender) = match own_partition(table) {
        Some(room) => (room, None),
        None if table.has_slots() => {
            return Err(Error::NoRoom("an update erases the whole of a slot's kernel partition"));
        }
        None => borrowed(table)
            .map(|(room, lender)| (room, Some(lender)))
            .ok_or(Error::NoRoom("the kernel's partition is small"))?,
    };
    let geometry = chip.geometry();
    let (mut start, mut good) = (room.end, 0);
    while start > room.start && good < length + geometry.block_size() {
        start -= geometry.block_size();
        good += if chip.is_bad(geometry.block_at(start))? { 0 } else { geometry.block_size() };
    }
    if good < length {
        return Err(Error::NoRoom("the picture takes more flash than there is for it"));
    }
    // The block after the kernel stays free too: it stands in for any that is being refreshed.
    match lender
        .map(|lender| loader::check_lender(chip, lender, start - geometry.block_size()))
        .transpose()?
    {
        Some(Err(NoRoom::Kernel)) => Err(Error::NoRoom("the kernel needs it")),
        Some(Err(_)) => Err(Error::NoRoom("a file system lies behind the kernel")),
        Some(Ok(())) | None => Ok([room.clone(), start..room.end]),
    }
}
