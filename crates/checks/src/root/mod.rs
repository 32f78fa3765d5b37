//! Root file system images: each is walked far enough to know that Linux will mount it on a given chip.

mod error;
mod jffs2;
mod ubi;
mod ubifs;
mod yaffs2;

pub use error::{Doubt, Error, Fault};
pub use ubi::Volume;

use crate::Packing;
use core::ops::Range;
use stepstone_fast::crc::crc32;
use stepstone_formats::image::{FileSystem, Kind};
use stepstone_formats::program;
use stepstone_nand::{self as nand, Chip, Geometry, YAFFS2_CHUNK};
use stepstone_transfer::modem::PADDING;

/// XMODEM fills up its last block, which has at most this size.
const MOST_PADDING: usize = 1024;

/// The partition that an image is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    geometry: Geometry,
    good_blocks: u32,
    /// The good blocks that come before the first bad one.
    unbroken_blocks: u32,
}

impl Room {
    /// A partition of `size` bytes without bad blocks.
    pub fn flawless(geometry: Geometry, size: u32) -> Self {
        let blocks = size / geometry.block_size();
        Self { geometry, good_blocks: blocks, unbroken_blocks: blocks }
    }

    /// How many bytes its good blocks hold.
    pub fn size(self) -> u32 {
        self.good_blocks * self.geometry.block_size()
    }

    /// Counts the good blocks of `range`.
    pub fn of(chip: &mut dyn Chip, range: Range<u32>) -> Result<Self, nand::Error> {
        let mut room = Self { geometry: chip.geometry(), good_blocks: 0, unbroken_blocks: 0 };
        for (before, block) in (0..).zip(nand::blocks(chip, range)) {
            if !chip.is_bad(block)? {
                room.unbroken_blocks += u32::from(room.good_blocks == before);
                room.good_blocks += 1;
            }
        }
        Ok(room)
    }
}

/// What an image's top folder shows of how Linux can start from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Top {
    /// It has `/linuxrc`, which the factory's command line starts.
    pub has_linuxrc: bool,
    /// It has one of the folders in which Linux looks for `init`.
    has_programs: bool,
}

impl Top {
    fn add(&mut self, name: &[u8]) {
        self.has_linuxrc |= name == b"linuxrc";
        self.has_programs |= matches!(name, b"sbin" | b"bin" | b"etc");
    }

    fn can_start(self) -> bool {
        self.has_linuxrc || self.has_programs
    }
}

/// An image that has passed its checks, and what Linux must be told to mount it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// Its kind.
    pub system: FileSystem,
    /// Its length, without a transfer's padding.
    pub length: u32,
    /// Its top folder, if all of that was seen.
    pub top: Option<Top>,
    /// In a UBI image, the volume that holds the system.
    pub volume: Option<Volume>,
    /// Why it may not boot all the same.
    pub doubt: Option<Doubt>,
}

/// A walk through an image, which may come in pieces.
#[derive(Clone, Debug)]
pub struct Walk {
    system: FileSystem,
    room: Room,
    state: State,
    /// The image's length, and how much of it has been walked.
    length: u32,
    walked: u32,
}

#[derive(Clone, Debug)]
enum State {
    Jffs2(jffs2::Nodes),
    Ubi(ubi::Volumes),
    Yaffs2(yaffs2::Chunks),
    /// Nothing beyond the header is looked at.
    Judged,
}

impl Walk {
    /// Starts on an image of `length` bytes, by walking its first piece.
    pub fn new(first: &[u8], length: u32, room: Room) -> Result<Self, Error> {
        let system = FileSystem::of(first);
        let per_block = match system {
            FileSystem::Yaffs2 => YAFFS2_CHUNK as u32 * room.geometry.pages_per_block(),
            _ => room.geometry.block_size(),
        };
        let blocks = length.saturating_sub(MOST_PADDING as u32).div_ceil(per_block);
        let state = match system {
            _ if blocks > room.good_blocks => Err(Fault::TooFewBlocks(blocks, room.good_blocks)),
            FileSystem::Jffs2 => jffs2::Nodes::new(room).map(State::Jffs2),
            FileSystem::Ubi => ubi::Volumes::new(first, room).map(State::Ubi),
            FileSystem::Yaffs2 => yaffs2::Chunks::new(room).map(State::Yaffs2),
            FileSystem::Other => refuse_slips(first).map(|()| Ok(State::Judged))?,
            _ => check_disk_image(first, length, room).map(|()| State::Judged),
        };
        let state = state.map_err(|fault| Error::Image(system, fault))?;
        let mut walk = Self { system, room, state, length, walked: 0 };
        walk.feed(first).map(|()| walk)
    }

    /// Walks the next piece. Every piece but the last holds whole blocks, with their spare bytes for YAFFS2.
    pub fn feed(&mut self, piece: &[u8]) -> Result<(), Error> {
        let piece = &piece[..piece.len().min((self.length - self.walked) as usize)];
        let unit = match self.system {
            FileSystem::Yaffs2 => YAFFS2_CHUNK,
            _ => self.room.geometry.block_size() as usize,
        };
        for bytes in piece.chunks(unit) {
            let is_last = self.walked + bytes.len() as u32 == self.length;
            let used = match &mut self.state {
                State::Judged => Ok(bytes.len()),
                _ if is_last && is_padding(bytes) => Ok(0),
                // Whoever writes it refuses such a piece.
                _ if !is_last && bytes.len() < unit => Ok(bytes.len()),
                State::Jffs2(nodes) => nodes.block(bytes, self.walked, is_last),
                _ if bytes.len() < unit => Err(Fault::CutShort),
                State::Ubi(volumes) => volumes.block(bytes, self.walked).map(|()| unit),
                State::Yaffs2(chunks) => chunks.chunk(bytes, self.walked).map(|()| unit),
            };
            let used = used.map_err(|fault| Error::Image(self.system, fault))?;
            self.walked += used as u32;
            self.length -= (bytes.len() - used) as u32;
        }
        self.root().map(drop)
    }

    /// What is known so far. Only once all pieces are in does it show that nothing is missing.
    pub fn root(&self) -> Result<Root, Error> {
        let is_whole = self.walked == self.length;
        let mut root =
            Root { system: self.system, length: self.length, top: None, volume: None, doubt: None };
        match &self.state {
            State::Jffs2(nodes) => nodes.describe(is_whole, &mut root),
            State::Ubi(volumes) => volumes.describe(is_whole, &mut root),
            State::Yaffs2(chunks) => chunks.describe(is_whole, &mut root),
            State::Judged => Ok(()),
        }
        .map_err(|fault| Error::Image(self.system, fault))?;
        if self.system == FileSystem::Other {
            root.doubt = Some(Doubt::UnknownKind);
        } else if root.top.is_some_and(|top| !top.can_start()) {
            root.doubt = Some(Doubt::NoInit);
        }
        Ok(root)
    }
}

/// Linux reads a file system that was made for disks through `mtdblock`, which knows nothing of bad blocks.
fn check_disk_image(start: &[u8], length: u32, room: Room) -> Result<(), Fault> {
    let blocks = length.div_ceil(room.geometry.block_size());
    if FileSystem::with_size(start).is_none_or(|(_, size)| size > length) {
        Err(Fault::CutShort)
    } else if blocks > room.unbroken_blocks {
        Err(Fault::BadBlock)
    } else {
        Ok(())
    }
}

/// Refuses the files that are taken for a root image by a slip.
fn refuse_slips(file: &[u8]) -> Result<(), Error> {
    if let Some(packing) = Packing::of(file) {
        return Err(Error::Packed(packing));
    }
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let text = file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file);
    Err(Error::NotARoot(match Kind::of(file) {
        _ if program::Header::read(file).is_ok() => "a program for the board",
        Kind::Unknown if file.starts_with(ubifs::MAGIC) => "a bare UBIFS, which needs ubinize",
        Kind::Unknown if file.starts_with(jffs2::BIG_ENDIAN_MAGIC) => "a big-endian JFFS2, made without -l",
        Kind::Unknown if file.starts_with(b"0707") => "a cpio archive, which suits --initrd",
        Kind::Unknown if file.get(257..262) == Some(b"ustar") => "a tar archive",
        Kind::Unknown if text.iter().take(64).all(is_text) => "text, such as a server's error page",
        Kind::Unknown | Kind::Blank => return Ok(()),
        kind => kind.name(),
    }))
}

fn is_padding(bytes: &[u8]) -> bool {
    bytes.len() < MOST_PADDING && bytes.iter().all(|&byte| byte == PADDING)
}

fn is_erased(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0xFF)
}

/// UBI and UBIFS use the usual CRC-32 without its last inversion.
fn ubi_crc(bytes: &[u8]) -> u32 {
    !crc32(bytes)
}
