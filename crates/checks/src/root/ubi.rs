//! UBI: each erase block has a header, then a second one that says which block of which volume it is, then data.

use super::ubifs::Ubifs;
use super::{Doubt, Fault, Room, Root, is_erased, ubi_crc};
use crate::{is_printable, until_nul};
use alloc::vec::Vec;
use stepstone_formats::image::big_endian;
use stepstone_formats::image::file_system::UBI_MAGIC as MAGIC;

const VOLUME_MAGIC: &[u8] = b"UBI!";

/// Both headers have this size, and end in their CRC.
const HEADER_SIZE: usize = 64;
/// In the first header: where the second one is, and where the data starts.
const VOLUME_HEADER_OFFSET: usize = 16;
const DATA_OFFSET: usize = 20;
/// In the second header.
const VOLUME_ID: usize = 8;
const LOGICAL_BLOCK: usize = 12;
const UNUSED_BYTES: usize = 28;
const SEQUENCE_NUMBER: core::ops::Range<usize> = 40..48;

/// The volume that holds the table of all others, twice.
const TABLE_VOLUME: u32 = 0x7FFF_EFFF;
const MOST_VOLUMES: u32 = 128;
/// A record of that table.
const RECORD_SIZE: usize = 172;
const RESERVED_BLOCKS: usize = 0;
const NAME: usize = 16;
const FLAGS: usize = 144;
const AUTORESIZE: u8 = 1;

/// UBI keeps two blocks for the table, one to level wear and one to change a block safely.
const OWN_BLOCKS: u32 = 4;
/// It also sets this many aside for every 1024 of the chip, if it can, against blocks that go bad.
const SPARE_PER_1024: u32 = 20;
/// No chip that UBI is used on has smaller blocks.
const SMALLEST_BLOCK: usize = 16 << 10;

/// The volume that holds the system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volume {
    /// Its number.
    pub id: u32,
    /// Its name; empty if that would not suit a command line.
    pub name: heapless::String<32>,
    /// Where in each block the second header is, which Linux must be told.
    pub header_offset: u32,
}

#[derive(Clone, Debug, Default)]
struct Found {
    id: u32,
    name: heapless::String<32>,
    reserved_blocks: u32,
    grows: bool,
    blocks: u32,
    ubifs: Ubifs,
}

/// What the blocks so far have shown.
#[derive(Clone, Debug)]
pub struct Volumes {
    room: Room,
    header_offset: usize,
    data_offset: usize,
    has_table: bool,
    /// Linux has written to it, so this is a dump, and lacks the logical blocks that are empty.
    was_attached: bool,
    found: Vec<Found>,
}

impl Volumes {
    pub fn new(first: &[u8], room: Room) -> Result<Self, Fault> {
        let (page, block) = (room.geometry.page_size(), room.geometry.block_size() as usize);
        let (header_offset, data_offset) = offsets(first).ok_or(Fault::Damaged(0))?;
        // The next header shows the size of the blocks that it was made for.
        let sizes = (0..8).map(|doublings| SMALLEST_BLOCK << doublings);
        let made_for = sizes.into_iter().find(|&size| first.get(size..).and_then(offsets).is_some());
        // A page can be written in quarters if it is large, and in halves if not.
        let subpage = if room.geometry.has_large_pages() { page / 4 } else { page / 2 };
        let suits = made_for.is_none_or(|size| size == block)
            && (subpage..block / 2).contains(&header_offset)
            && data_offset == (header_offset + HEADER_SIZE).next_multiple_of(page);
        if !suits {
            return Err(Fault::OtherGeometry(room.geometry));
        }
        Ok(Self {
            room,
            header_offset,
            data_offset,
            has_table: false,
            was_attached: false,
            found: Vec::new(),
        })
    }

    /// Walks the whole block at `offset`.
    pub fn block(&mut self, block: &[u8], offset: u32) -> Result<(), Fault> {
        let (header, data) = (&block[self.header_offset..][..HEADER_SIZE], &block[self.data_offset..]);
        if offsets(block) != Some((self.header_offset, self.data_offset)) && !is_erased(block) {
            return Err(Fault::Damaged(offset));
        }
        if is_erased(header) {
            return Ok(());
        }
        let damaged = Fault::Damaged(offset + self.header_offset as u32);
        let field = |at| big_endian(header, at).unwrap_or_default();
        if !header.starts_with(VOLUME_MAGIC) || !is_sound(header) {
            return Err(damaged);
        }
        self.was_attached |= header[SEQUENCE_NUMBER] != [0; 8];
        let (offset, page, was_attached) =
            (offset + self.data_offset as u32, self.room.geometry.page_size(), self.was_attached);
        match field(VOLUME_ID) {
            TABLE_VOLUME => self.table(data).ok_or(Fault::Damaged(offset)),
            id @ ..MOST_VOLUMES => {
                let length = data.len().checked_sub(field(UNUSED_BYTES) as usize).ok_or(damaged)?;
                let volume = self.volume(id);
                volume.blocks += 1;
                match volume.ubifs.block(&data[..length], field(LOGICAL_BLOCK), page) {
                    // UBIFS mends what a power cut left.
                    Err(Fault::Damaged(_)) if was_attached => Ok(()),
                    Err(Fault::Damaged(at)) => Err(Fault::Damaged(offset + at)),
                    outcome => outcome,
                }
            }
            _ => Ok(()),
        }
    }

    fn table(&mut self, table: &[u8]) -> Option<()> {
        for (id, record) in (0..MOST_VOLUMES).zip(table.chunks_exact(RECORD_SIZE)) {
            is_sound(record).then_some(())?;
            if let reserved_blocks @ 1.. = big_endian(record, RESERVED_BLOCKS)? {
                let name = until_nul(&record[NAME..FLAGS]);
                let suits = is_printable(name) && !name.iter().any(|byte| matches!(byte, b' ' | b'"'));
                let name = str::from_utf8(name).ok().filter(|_| suits).and_then(|name| name.try_into().ok());
                let volume = self.volume(id);
                volume.name = name.unwrap_or_default();
                (volume.reserved_blocks, volume.grows) = (reserved_blocks, record[FLAGS] & AUTORESIZE != 0);
            }
        }
        self.has_table = true;
        Some(())
    }

    fn volume(&mut self, id: u32) -> &mut Found {
        let index = self.found.iter().position(|volume| volume.id == id).unwrap_or_else(|| {
            self.found.push(Found { id, ..Found::default() });
            self.found.len() - 1
        });
        &mut self.found[index]
    }

    pub fn describe(&self, is_whole: bool, root: &mut Root) -> Result<(), Fault> {
        let Room { geometry, good_blocks, .. } = self.room;
        let needed =
            self.found.iter().fold(OWN_BLOCKS, |sum, volume| sum.saturating_add(volume.reserved_blocks));
        let left = good_blocks.checked_sub(needed).ok_or(Fault::TooFewBlocks(needed, good_blocks))?;
        let left = left.saturating_sub(geometry.blocks() / 1024 * SPARE_PER_1024);
        if is_whole && !self.has_table {
            return Err(Fault::CutShort);
        }
        for volume in self.found.iter().filter(|_| self.has_table) {
            volume.ubifs.check_size(volume.reserved_blocks + if volume.grows { left } else { 0 })?;
            if is_whole && !self.was_attached && volume.blocks < volume.ubifs.blocks() {
                return Err(Fault::CutShort);
            }
        }

        let system = self
            .the_one(|volume| volume.ubifs.is_there())
            .filter(|_| is_whole || self.found.len() == 1)
            .or(self.the_one(|volume| volume.ubifs.top.can_start()))
            .or(self.the_one(|volume| {
                matches!(&*volume.name, "root" | "rootfs") && (!is_whole || volume.ubifs.is_there())
            }));
        root.top = system.filter(|_| is_whole).map(|volume| volume.ubifs.top);
        root.volume = system.map(|volume| Volume {
            id: volume.id,
            name: volume.name.clone(),
            header_offset: self.header_offset as u32,
        });
        root.doubt = system.is_none().then_some(Doubt::WhichVolume);
        Ok(())
    }

    /// The volume that passes `test`, if just one does.
    fn the_one(&self, test: impl Fn(&Found) -> bool) -> Option<&Found> {
        let mut passing = self.found.iter().filter(|volume| test(volume));
        passing.next().filter(|_| passing.next().is_none())
    }
}

/// Where a block's second header and its data are, if it opens with a sound header.
fn offsets(block: &[u8]) -> Option<(usize, usize)> {
    let header = block.get(..HEADER_SIZE).filter(|header| header.starts_with(MAGIC) && is_sound(header))?;
    Some((big_endian(header, VOLUME_HEADER_OFFSET)? as usize, big_endian(header, DATA_OFFSET)? as usize))
}

/// Whether a header or a record ends in the CRC of the rest.
fn is_sound(bytes: &[u8]) -> bool {
    bytes.split_last_chunk().is_some_and(|(rest, crc)| u32::from_be_bytes(*crc) == ubi_crc(rest))
}
