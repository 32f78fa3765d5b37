//! ext2, ext3 and ext4, read by the `ext4-view` crate.
//!
//! That crate takes as much of the heap as the disk's numbers ask for, and the board has little. So those numbers
//! are looked at here first.

use crate::{Card, Entry, Error, Lister};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;
use core::fmt;
use ext4_view::{Ext4, Ext4Error, Ext4Read, Metadata, PathBuf};
use stepstone_io::sectors::SECTOR;
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

const SUPERBLOCK_OFFSET: u64 = 1024;
const MAGIC: u16 = 0xef53;
/// Among the incompatible features: the volume was not unmounted, and its journal holds the last changes.
const NEEDS_RECOVERY: u32 = 1 << 2;

/// A block has 1024 bytes, shifted left by at most this. Linux mounts no larger ones on this processor.
const LARGEST_BLOCK_SHIFT: u32 = 2;
/// With 4 KiB blocks that is 256 GiB.
const MOST_GROUPS: u32 = 2048;
const LONGEST_GROUP_DESCRIPTOR: u16 = 1024;
const MOST_JOURNAL_BLOCKS: usize = 1024;
const LONGEST_LINK: u64 = 1024;
const MOST_LINKS: u32 = 16;
/// The crate's cache and the buffer that fills it, and room for what the limits above allow.
const HEAP: usize = (256 + 32 + 72) << 10;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Superblock {
    _inodes: U32,
    blocks: U32,
    _counts: [u8; 16],
    block_shift: U32,
    _cluster_shift: U32,
    blocks_per_group: U32,
    _more_counts: [u8; 20],
    magic: U16,
    _state: [u8; 38],
    incompatible: U32,
    _names: [u8; 154],
    descriptor_length: U16,
    _options: [u8; 80],
    blocks_high: U32,
    _rest: [u8; 680],
    checksum: U32,
}

impl Superblock {
    fn is_within_limits(&self) -> bool {
        self.block_shift.get() <= LARGEST_BLOCK_SHIFT
            && self.blocks_high == 0
            && self.blocks.get().div_ceil(MOST_GROUPS) <= self.blocks_per_group.get()
            && self.descriptor_length.get() <= LONGEST_GROUP_DESCRIPTOR
    }

    /// Clears [`NEEDS_RECOVERY`]. The checksum changes to match, so it is right only if it was before.
    fn hide_journal(&mut self) {
        const CRC32C: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISCSI);
        let sum = |block: &Self| CRC32C.checksum(&block.as_bytes()[..core::mem::offset_of!(Self, checksum)]);
        let before = sum(self);
        self.incompatible &= !NEEDS_RECOVERY;
        self.checksum ^= before ^ sum(self);
    }
}

pub struct Volume(Ext4);

pub struct File(Box<ext4_view::File>);

impl Volume {
    /// The volume that starts in this sector, if there is one.
    pub fn mount(card: &Card, start: u32) -> Result<Option<Self>, Error> {
        let reader = |hides_journal, allowance: &Rc<Cell<usize>>| {
            Box::new(Reader {
                card: card.clone(),
                start,
                hides_journal,
                allowance: allowance.clone(),
                cached: None,
            })
        };
        let (mut superblock, allowance) = (Superblock::new_zeroed(), Rc::new(Cell::new(usize::MAX)));
        reader(false, &allowance).fill(SUPERBLOCK_OFFSET, superblock.as_mut_bytes())?;
        if superblock.magic != MAGIC {
            return Ok(None);
        } else if !superblock.is_within_limits() {
            return Err(Error::Unsupported);
        }
        core::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(HEAP).map_err(|_| Error::NoMemory)?;

        if superblock.incompatible.get() & NEEDS_RECOVERY != 0 {
            allowance.set((MOST_JOURNAL_BLOCKS * 1024) << superblock.block_shift.get());
            let replayed = Ext4::load(reader(false, &allowance));
            allowance.set(usize::MAX);
            if let Ok(volume) = replayed {
                return Ok(Some(Self(volume)));
            }
        }
        // A journal that is too long, or of ext3's kind, is passed over, as U-Boot passes over every one.
        Ok(Some(Self(Ext4::load(reader(true, &allowance))?)))
    }

    pub fn open(&self, path: &[u8]) -> Result<(File, u32), Error> {
        let file = self.0.open(&self.resolve(path)?[..])?;
        let size = file.metadata().len().try_into().map_err(|_| Error::TooLarge)?;
        Ok((File(Box::new(file)), size))
    }

    pub fn list(&self, path: &[u8], lister: Lister) -> Result<(), Error> {
        for entry in self.0.read_dir(&self.resolve(path)?[..])? {
            let entry = entry?;
            let about = entry.metadata()?;
            let target = self.target(entry.path().as_ref(), &about)?;
            let line = match &target {
                Some(target) => Entry::Link(target.as_ref()),
                None if about.is_dir() => Entry::Directory,
                None if about.file_type().is_regular_file() => Entry::File(about.len()),
                None => Entry::Special,
            };
            if !lister(entry.file_name().as_ref(), line) {
                break;
            }
        }
        Ok(())
    }

    /// The same path from the top, without symbolic links.
    fn resolve(&self, path: &[u8]) -> Result<Vec<u8>, Error> {
        let mut path = path.to_vec();
        'links: for _ in 0..=MOST_LINKS {
            let (mut done, mut rest) = (Vec::from(b"/"), &path[..]);
            while !rest.is_empty() {
                let (name, after) =
                    rest.split_at(rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len()));
                let next = [&done, name].concat();
                if let Some(target) = self.target(&next, &self.0.symlink_metadata(&next[..])?)? {
                    path = [
                        if target.as_path().is_absolute() { &[][..] } else { &done },
                        target.as_ref(),
                        after,
                    ]
                    .concat();
                    continue 'links;
                }
                rest = after.get(1..).unwrap_or_default();
                done = [&next[..], if rest.is_empty() || name.is_empty() { b"" } else { b"/" }].concat();
            }
            return Ok(done);
        }
        Err(Error::TooManyLinks)
    }

    /// Where `path` leads, if it is a symbolic link.
    fn target(&self, path: &[u8], about: &Metadata) -> Result<Option<PathBuf>, Error> {
        match about.is_symlink() {
            true if about.len() > LONGEST_LINK => Err(Error::Damaged),
            true => Ok(Some(self.0.read_link(path)?)),
            false => Ok(None),
        }
    }
}

impl File {
    /// Reads up to the end of a block.
    pub fn read_piece(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        Some(self.0.read_bytes(buffer)?).filter(|&count| count != 0).ok_or(Error::Damaged)
    }

    pub fn seek(&mut self, position: u32) -> Result<(), Error> {
        // The crate's own seek hides an error on the way and panics afterwards, so it only takes us to the start.
        if u64::from(position) < self.0.position() {
            self.0.seek_to(0)?;
        }
        while let Some(left @ 1..) = u64::from(position).checked_sub(self.0.position()) {
            self.read_piece(&mut [0; 1024][..left.min(1024) as usize])?;
        }
        Ok(())
    }
}

/// A partition as the bytes that the crate wants.
struct Reader {
    card: Card,
    start: u32,
    hides_journal: bool,
    /// How many more bytes may be read.
    allowance: Rc<Cell<usize>>,
    /// The groups' descriptors are read one by one, many to a sector.
    cached: Option<(u32, [u8; SECTOR])>,
}

impl Reader {
    fn fill(&mut self, mut offset: u64, mut bytes: &mut [u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            let number =
                u32::try_from(offset / SECTOR as u64).ok().and_then(|sector| sector.checked_add(self.start));
            let (number, skip) = (number.ok_or(Error::Damaged)?, offset as usize % SECTOR);
            let count = if let (0, (sectors @ [_, ..], _)) = (skip, bytes.as_chunks_mut()) {
                self.card.read(number, sectors)?;
                sectors.len() * SECTOR
            } else {
                let (_, sector) = match &mut self.cached {
                    Some(cached) if cached.0 == number => cached,
                    other => other.insert((number, self.card.sector(number)?)),
                };
                let count = bytes.len().min(SECTOR - skip);
                bytes[..count].copy_from_slice(&sector[skip..][..count]);
                count
            };
            (offset, bytes) = (offset + count as u64, &mut bytes[count..]);
        }
        Ok(())
    }
}

impl Ext4Read for Reader {
    fn read(
        &mut self,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<(), Box<dyn core::error::Error + Send + Sync>> {
        if self.allowance.get() != usize::MAX {
            self.allowance.set(self.allowance.get().checked_sub(bytes.len()).ok_or(Failed(Error::NoMemory))?);
        }
        self.fill(offset, bytes).map_err(Failed)?;
        if let (true, SUPERBLOCK_OFFSET, Ok(superblock)) =
            (self.hides_journal, offset, Superblock::mut_from_bytes(bytes))
            && superblock.incompatible.get() & NEEDS_RECOVERY != 0
        {
            superblock.hide_journal();
        }
        Ok(())
    }
}

/// Carries our error through the crate, which wants one that it could print.
struct Failed(Error);

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the card cannot be read")
    }
}

impl fmt::Debug for Failed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Failed {}

impl From<Ext4Error> for Error {
    fn from(error: Ext4Error) -> Self {
        match error {
            Ext4Error::Io(error) => error.downcast_ref().map_or(Self::Damaged, |Failed(error)| *error),
            Ext4Error::NotFound
            | Ext4Error::NotADirectory
            | Ext4Error::MalformedPath
            | Ext4Error::PathTooLong => Self::NotFound,
            Ext4Error::IsADirectory => Self::IsDirectory,
            Ext4Error::IsASpecialFile => Self::IsSpecial,
            Ext4Error::Incompatible(_) | Ext4Error::Encrypted => Self::Unsupported,
            _ => Self::Damaged,
        }
    }
}
