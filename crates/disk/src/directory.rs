//! Directories, long names and paths.

use super::layout::ENTRY_LEN;
use super::{Error, File, Volume, push_utf16};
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

    fn push_name(&self, name: &mut heapless::VecView<u8>) {
        let (base, extension) = self.name.split_at(8);
        for (part, flag) in [(base, LOWER_CASE_BASE), (extension, LOWER_CASE_EXTENSION)] {
            let part = part.trim_ascii_end();
            if flag == LOWER_CASE_EXTENSION && !part.is_empty() {
                name.push(b'.').ok();
            }
            for &byte in part {
                name.push(if self.case & flag == 0 { byte } else { byte.to_ascii_lowercase() }).ok();
            }
        }
    }
}

/// A file or directory in a directory.
pub struct Entry<'a> {
    /// The long name in UTF-8, or else the short one in whatever code page wrote it.
    pub name: &'a [u8],
    /// The file's size in bytes, or `None` for a directory.
    pub size: Option<u32>,
    short_name: &'a [u8],
    cluster: u32,
}

/// A place in an open directory.
pub struct Directory {
    file: File,
    name: heapless::Vec<u8, { 3 * MAX_UNITS }>,
    short_name: heapless::Vec<u8, 12>,
}

impl Directory {
    fn new(file: File) -> Self {
        Self { file, name: heapless::Vec::new(), short_name: heapless::Vec::new() }
    }

    /// The next file or directory, in the card's order.
    pub fn next_entry(&mut self, volume: &mut Volume) -> Result<Option<Entry<'_>>, Error> {
        let mut units = [0; MAX_UNITS];
        // The number and checksum of the last piece, while the pieces are in order.
        let mut piece = None;
        let mut bytes = [0; ENTRY_LEN];
        while volume.read(&mut self.file, &mut bytes)? != 0 && bytes[0] != END {
            let entry: &ShortEntry = transmute_ref!(&bytes);
            if bytes[0] == DELETED || entry.attributes & LABEL != 0 {
                piece =
                    if entry.attributes == LONG_NAME { take_piece(&bytes, piece, &mut units) } else { None };
                continue;
            }
            self.short_name.clear();
            entry.push_name(&mut self.short_name);
            self.name.clear();
            if piece == Some((1, entry.checksum())) {
                push_utf16(&mut self.name, &mut units.iter().copied().take_while(|&unit| unit != 0));
            }
            let high = if volume.is_fat32() { entry.cluster_high.get() } else { 0 };
            return Ok(Some(Entry {
                name: if self.name.is_empty() { &self.short_name } else { &self.name },
                size: (entry.attributes & DIRECTORY == 0).then_some(entry.size.get()),
                short_name: &self.short_name,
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

impl Volume<'_> {
    /// Opens the file at `path`. Either slash separates names, and ASCII letters match in either case.
    pub fn open(&mut self, path: &[u8]) -> Result<File, Error> {
        let (cluster, size) = self.find(path)?;
        self.open_chain(cluster, size.ok_or(Error::IsDirectory)?)
    }

    /// Opens the directory at `path`.
    pub fn open_directory(&mut self, path: &[u8]) -> Result<Directory, Error> {
        let (cluster, None) = self.find(path)? else { return Err(Error::NotFound) };
        self.open_directory_chain(cluster).map(Directory::new)
    }

    /// The first cluster of what `path` names, and its size if it is a file.
    fn find(&mut self, path: &[u8]) -> Result<(u32, Option<u32>), Error> {
        let mut found = (0, None);
        for name in
            path.split(|byte| matches!(byte, b'/' | b'\\')).filter(|name| !matches!(name, [] | [b'.']))
        {
            let (cluster, None) = found else { return Err(Error::NotFound) };
            let mut directory = Directory::new(self.open_directory_chain(cluster)?);
            found = loop {
                let entry = directory.next_entry(self)?.ok_or(Error::NotFound)?;
                if name.eq_ignore_ascii_case(entry.name) || name.eq_ignore_ascii_case(entry.short_name) {
                    break (entry.cluster, entry.size);
                }
            };
        }
        Ok(found)
    }
}
