//! A card's partitions, numbered as Linux and U-Boot number them.
//!
//! A DOS table has four entries. One of them may be an extended partition, which holds a chain of further tables
//! with one logical partition each; those count from 5. A GPT hides behind a DOS table with a single entry.

use crate::{Card, Error};
use alloc::vec::Vec;
use stepstone_fast::crc::crc32;
use stepstone_io::sectors::SECTOR;
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, KnownLayout, transmute, transmute_ref};

const SIGNATURE: [u8; 2] = [0x55, 0xaa];
const BOOTABLE: u8 = 0x80;
/// Kinds of DOS entry.
const UNUSED: u8 = 0;
const EXTENDED: [u8; 3] = [0x05, 0x0f, 0x85];
const GPT_GUARD: u8 = 0xee;
const FIRST_LOGICAL: u16 = 5;
/// This also ends a chain of tables that runs in a circle.
const MOST_PARTITIONS: u32 = 256;

const GPT_SIGNATURE: [u8; 8] = *b"EFI PART";
const GPT_SECTOR: u32 = 1;
const GPT_HEADER_CRC: core::ops::Range<usize> = 16..20;

#[derive(FromBytes)]
#[repr(C)]
struct DosTable {
    _code: [u8; 446],
    entries: [DosEntry; 4],
    signature: [u8; 2],
}

#[derive(Clone, Copy, FromBytes)]
#[repr(C)]
struct DosEntry {
    status: u8,
    _first_track: [u8; 3],
    kind: u8,
    _last_track: [u8; 3],
    start: U32,
    sectors: U32,
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct GptHeader {
    signature: [u8; 8],
    _revision: U32,
    length: U32,
    crc: U32,
    _places_and_id: [u8; 52],
    first_entry: U64,
    entries: U32,
    entry_length: U32,
    entries_crc: U32,
    _rest: [u8; 420],
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct GptEntry {
    kind: [u8; 16],
    _id: [u8; 16],
    first: U64,
    last: U64,
    _flags_and_name: [u8; 80],
}

/// A run of sectors that may hold a file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    /// From 1.
    pub number: u16,
    /// Its first sector.
    pub start: u32,
    /// Its length.
    pub sectors: u32,
}

/// The card's partitions, which are none if it has no table.
pub fn read(card: &Card) -> Result<Vec<Partition>, Error> {
    let mut found = Vec::new();
    let entries = dos_entries(card, 0)?;
    if let Some(guard) = entries.iter().find(|entry| entry.kind == GPT_GUARD) {
        // The second copy is in the last sector, where the guard entry ends.
        return match read_gpt(card, GPT_SECTOR) {
            Err(_) => read_gpt(card, guard.sectors.get()).map_err(|_| Error::DamagedTable),
            partitions => partitions,
        };
    }
    found.extend((1..).zip(&entries).filter_map(|(number, entry)| entry.partition(number, 0)));
    if let Some(extended) = entries.iter().find(|entry| entry.is_extended()) {
        // As in Linux, a broken chain only hides the partitions behind the break.
        add_logical(card, extended.start.get(), &mut found);
    }
    Ok(found)
}

impl DosEntry {
    fn is_extended(&self) -> bool {
        EXTENDED.contains(&self.kind)
    }

    /// An entry counts from the sector of its own `table`.
    fn partition(&self, number: u16, table: u32) -> Option<Partition> {
        let partition =
            Partition { number, start: table.checked_add(self.start.get())?, sectors: self.sectors.get() };
        (self.kind != UNUSED && !self.is_extended()).then_some(partition)
    }
}

/// The entries of the table in this sector, if it is one.
fn dos_entries(card: &Card, sector: u32) -> Result<Vec<DosEntry>, Error> {
    let table: DosTable = transmute!(card.sector(sector)?);
    let is_table =
        table.signature == SIGNATURE && table.entries.iter().all(|entry| entry.status & !BOOTABLE == 0);
    Ok(if is_table { table.entries.to_vec() } else { Vec::new() })
}

fn add_logical(card: &Card, first_table: u32, found: &mut Vec<Partition>) -> Option<()> {
    let (mut table, mut number) = (first_table, FIRST_LOGICAL);
    for _ in 0..MOST_PARTITIONS {
        let entries = dos_entries(card, table).ok()?;
        if let Some(partition) = entries.iter().find_map(|entry| entry.partition(number, table)) {
            found.push(partition);
            number += 1;
        }
        // A link counts from the first table.
        table = first_table.checked_add(entries.iter().find(|entry| entry.is_extended())?.start.get())?;
    }
    Some(())
}

fn read_gpt(card: &Card, sector: u32) -> Result<Vec<Partition>, Error> {
    let bytes = card.sector(sector)?;
    let header: &GptHeader = transmute_ref!(&bytes);
    let mut unsealed = bytes;
    unsealed[GPT_HEADER_CRC].fill(0);
    let is_sound = header.signature == GPT_SIGNATURE
        && unsealed.get(..header.length.get() as usize).map(crc32) == Some(header.crc.get())
        && header.entry_length.get() as usize == size_of::<GptEntry>()
        && header.entries.get() <= MOST_PARTITIONS;
    let first =
        u32::try_from(header.first_entry.get()).ok().filter(|_| is_sound).ok_or(Error::DamagedTable)?;

    let length = header.entries.get() as usize * size_of::<GptEntry>();
    let mut sectors = alloc::vec![[0; SECTOR]; length.div_ceil(SECTOR)];
    card.read(first, &mut sectors)?;
    let entries = &sectors.as_flattened()[..length];
    if crc32(entries) != header.entries_crc.get() {
        return Err(Error::DamagedTable);
    }
    let partition = |(number, bytes): (u16, &[u8; size_of::<GptEntry>()])| {
        let entry: &GptEntry = transmute_ref!(bytes);
        let [start, last] = [entry.first, entry.last].map(|sector| u32::try_from(sector.get()).ok());
        let sectors = last?.checked_sub(start?)?.saturating_add(1);
        (entry.kind != [0; 16]).then_some(Partition { number, start: start?, sectors })
    };
    Ok((1..).zip(entries.as_chunks().0).filter_map(partition).collect())
}
