//! ext2, ext3 and ext4.
//!
//! The `ext4-view` crate checks the volume, lists its directories and follows its paths. It takes as much of the
//! heap as the disk's numbers ask for, and the board has little, so those numbers are looked at here first.
//!
//! The journal and the files' bytes are read here. Version 1.0 of the crate knows one kind of journal and misses
//! what wraps round its end, and it takes an unwritten extent for a long written one.

mod blocks;
mod inode;
mod journal;
mod superblock;

use crate::{Card, Entry, Error, Lister};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use blocks::Blocks;
use core::fmt;
use ext4_view::{Ext4, Ext4Error, Ext4Read, Metadata, PathBuf};
use inode::Inode;
use stepstone_io::sectors::SECTOR;
use zerocopy::{FromZeros, IntoBytes};

// Words are taken from the card as they are.
const _: () = assert!(cfg!(target_endian = "little"));

const LONGEST_LINK: u64 = 1024;
const MOST_LINKS: u32 = 16;
/// The crate's cache and the buffer that fills it, and room for the most groups and the longest journal.
const HEAP: usize = (256 + 32 + 96) << 10;

pub struct Volume {
    view: Ext4,
    blocks: Rc<Blocks>,
}

pub struct File {
    inode: Box<Inode>,
    blocks: Rc<Blocks>,
}

impl Volume {
    /// The volume that starts in this sector, if there is one.
    #[inline(never)]
    pub fn mount(card: &Card, start: u32) -> Result<Option<Self>, Error> {
        let Some(mut blocks) = Blocks::find(card, start)? else { return Ok(None) };
        core::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(HEAP).map_err(|_| Error::NoMemory)?;
        blocks.replay()?;
        let blocks = Rc::new(blocks);
        Ok(Some(Self { view: Ext4::load(Box::new(Reader(blocks.clone())))?, blocks }))
    }

    pub fn open(&self, path: &[u8]) -> Result<(File, u32), Error> {
        let (path, about) = self.resolve(path)?;
        if !about.file_type().is_regular_file() {
            return Err(if about.is_dir() { Error::IsDirectory } else { Error::IsSpecial });
        }
        let size = about.len().try_into().map_err(|_| Error::TooLarge)?;
        let mut inode = Box::new(Inode::new_zeroed());
        inode.find(&self.blocks, &path)?;
        Ok((File { inode, blocks: self.blocks.clone() }, size))
    }

    pub fn list(&self, path: &[u8], lister: Lister) -> Result<(), Error> {
        for entry in self.view.read_dir(&self.resolve(path)?.0[..])? {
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

    /// The same path from the top, without symbolic links, and what is there.
    fn resolve(&self, path: &[u8]) -> Result<(Vec<u8>, Metadata), Error> {
        let mut path = path.to_vec();
        'links: for _ in 0..=MOST_LINKS {
            let (mut done, mut rest) = (Vec::from(b"/"), &path[..]);
            loop {
                let (name, after) =
                    rest.split_at(rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len()));
                let next = [&done, name].concat();
                let about = self.view.symlink_metadata(&next[..])?;
                if let Some(target) = self.target(&next, &about)? {
                    path = [
                        if target.as_path().is_absolute() { &[][..] } else { &done },
                        target.as_ref(),
                        after,
                    ]
                    .concat();
                    continue 'links;
                }
                rest = after.get(1..).unwrap_or_default();
                if rest.is_empty() {
                    return Ok((next, about));
                }
                done = [&next[..], if name.is_empty() { b"" } else { b"/" }].concat();
            }
        }
        Err(Error::TooManyLinks)
    }

    /// Where `path` leads, if it is a symbolic link.
    fn target(&self, path: &[u8], about: &Metadata) -> Result<Option<PathBuf>, Error> {
        match about.is_symlink() {
            true if about.len() > LONGEST_LINK => Err(Error::Damaged),
            true => Ok(Some(self.view.read_link(path)?)),
            false => Ok(None),
        }
    }
}

impl File {
    /// Reads some bytes from `position` on, and returns how many.
    pub fn read_piece(&mut self, position: u32, buffer: &mut [u8]) -> Result<usize, Error> {
        self.inode.read_piece(&self.blocks, position, buffer)
    }
}

/// The volume as the crate is to see it: with no journal left to replay.
struct Reader(Rc<Blocks>);

impl Ext4Read for Reader {
    fn read(
        &mut self,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<(), Box<dyn core::error::Error + Send + Sync>> {
        let sector = u32::try_from(offset / SECTOR as u64).map_err(|_| Failed(Error::Damaged))?;
        if sector == superblock::SECTOR && bytes.len() == size_of::<superblock::Superblock>() {
            bytes.copy_from_slice(self.0.superblock.as_bytes());
        } else {
            self.0.read(sector, offset as usize % SECTOR, bytes).map_err(Failed)?;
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
            Ext4Error::Incompatible(_) | Ext4Error::Encrypted => Self::Unsupported,
            _ => Self::Damaged,
        }
    }
}
