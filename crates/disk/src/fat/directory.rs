//! Directories, long names and paths.

use super::layout::ENTRY_LEN;
use super::{File, Volume};
use crate::{Entry, Error, Lister};
use alloc::vec::Vec;
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, KnownLayout, transmute_ref};

/// First bytes of an entry that are not a name's.
const END: u8 = 0;
const DELETED: u8 = 0xe5;

const LABEL: u8 = 0x08;
const DIRECTORY: u8 = 0x10;
/// The attributes of an entry that holds a piece of a long name.
const LONG_NAME: u8 = 0x0f;

/// Windows and Linux store `boot.scr` as a short name with these flags.
const LOWER_CASE_BASE: u8 = 0x08;
const LOWER_CASE_EXTENSION: u8 = 0x10;

/// The pieces of a long name come last first, numbered down to 1, before the short entry.
const LAST_PIECE: u8 = 0x40;
const MAX_PIECES: usize = 20;
/// Where a piece keeps its 13 UTF-16 units.
const UNIT_OFFSETS: [u8; 13] = [1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30];
/// Where a piece keeps the checksum of the short name that it belongs to.
const CHECKSUM_OFFSET: usize = 13;
const MAX_UNITS: usize = MAX_PIECES * UNIT_OFFSETS.len();

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct ShortEntry {
    name: [u8; 11],
    attributes: u8,
    case: u8,
    _created: [u8; 7],
    cluster_high: U16,
    _changed: [u8; 4],
    cluster_low: U16,
    size: U32,
}

impl ShortEntry {
    fn checksum(&self) -> u8 {
        self.name.iter().fold(0, |sum: u8, &byte| sum.rotate_right(1).wrapping_add(byte))
    }

    fn name(&self) -> Vec<u8> {
        let (base, extension) = self.name.split_at(8);
        let mut name = Vec::new();
        for (part, flag) in [(base, LOWER_CASE_BASE), (extension, LOWER_CASE_EXTENSION)] {
            let part = part.trim_ascii_end();
            name.extend((flag == LOWER_CASE_EXTENSION && !part.is_empty()).then_some(b'.'));
            name.extend(
                part.iter().map(|&byte| if self.case & flag == 0 { byte } else { byte.to_ascii_lowercase() }),
            );
        }
        name
    }
}

/// A file or directory in a directory.
struct Found {
    /// In UTF-8.
    long_name: Option<Vec<u8>>,
    /// In whatever code page wrote it.
    short_name: Vec<u8>,
    /// `None` for a directory.
    size: Option<u32>,
    cluster: u32,
}

/// A place in an open directory.
struct Directory {
    file: File,
    remaining: u32,
}

impl Directory {
    /// Opens what [`Volume::find`] found.
    fn open(volume: &Volume, (cluster, size): (u32, Option<u32>)) -> Result<Self, Error> {
        let None = size else { return Err(Error::NotFound) };
        volume.open_directory_chain(cluster).map(|(file, remaining)| Self { file, remaining })
    }

    /// The next file or directory, in the card's order.
    fn next(&mut self) -> Result<Option<Found>, Error> {
        let mut units = [0; MAX_UNITS];
        // The number and checksum of the last piece, while the pieces are in order.
        let mut piece = None;
        let mut bytes = [0; ENTRY_LEN];
        while self.remaining != 0 {
            self.remaining -= self.file.read_piece(&mut bytes)? as u32;
            let entry: &ShortEntry = transmute_ref!(&bytes);
            if bytes[0] == END {
                break;
            } else if bytes[0] == DELETED || entry.attributes & LABEL != 0 {
                piece =
                    if entry.attributes == LONG_NAME { take_piece(&bytes, piece, &mut units) } else { None };
                continue;
            }
            let long_name =
                || crate::from_utf16(&mut units.iter().copied().take_while(|&unit| unit != 0)).into_bytes();
            let high = if self.file.volume.is_fat32() { entry.cluster_high.get() } else { 0 };
            return Ok(Some(Found {
                long_name: (piece == Some((1, entry.checksum())) && units[0] != 0).then(long_name),
                short_name: entry.name(),
                size: (entry.attributes & DIRECTORY == 0).then_some(entry.size.get()),
                cluster: u32::from(high) << 16 | u32::from(entry.cluster_low.get()),
            }));
        }
        Ok(None)
    }
}

/// Adds a piece of a long name to `units`, if it starts a name or follows `previous`.
fn take_piece(
    bytes: &[u8; ENTRY_LEN],
    previous: Option<(u8, u8)>,
    units: &mut [u16; MAX_UNITS],
) -> Option<(u8, u8)> {
    let (number, checksum) = (bytes[0] & !LAST_PIECE, bytes[CHECKSUM_OFFSET]);
    if bytes[0] & LAST_PIECE != 0 {
        units.fill(0);
    } else if previous != Some((number.wrapping_add(1), checksum)) {
        return None;
    }
    let place: &mut [u16; UNIT_OFFSETS.len()] =
        units.as_chunks_mut().0.get_mut(usize::from(number).wrapping_sub(1))?;
    for (unit, &offset) in place.iter_mut().zip(&UNIT_OFFSETS) {
        *unit = u16::from_le_bytes(*bytes.get(offset.into()..)?.first_chunk()?);
    }
    Some((number, checksum))
}

impl Volume {
    /// Opens the file at `path`, and gives its size.
    pub fn open(&self, path: &[u8]) -> Result<(File, u32), Error> {
        let (cluster, Some(size)) = self.find(path)? else { return Err(Error::IsDirectory) };
        Ok((self.open_chain(cluster, size)?, size))
    }

    pub fn list(&self, path: &[u8], lister: Lister) -> Result<(), Error> {
        let mut directory = Directory::open(self, self.find(path)?)?;
        while let Some(found) = directory.next()? {
            let entry = found.size.map_or(Entry::Directory, |size| Entry::File(size.into()));
            if !lister(&found.long_name.unwrap_or(found.short_name), entry) {
                break;
            }
        }
        Ok(())
    }

    /// The first cluster of what `path` names, and its size if it is a file.
    /// Either slash separates names, and ASCII letters match in either case.
    fn find(&self, path: &[u8]) -> Result<(u32, Option<u32>), Error> {
        let mut place = (0, None);
        for name in
            path.split(|byte| matches!(byte, b'/' | b'\\')).filter(|name| !matches!(name, [] | [b'.']))
        {
            let mut directory = Directory::open(self, place)?;
            place = loop {
                let found = directory.next()?.ok_or(Error::NotFound)?;
                if found.long_name.iter().chain([&found.short_name]).any(|its| name.eq_ignore_ascii_case(its))
                {
                    break (found.cluster, found.size);
                }
            };
        }
        Ok(place)
    }
}
