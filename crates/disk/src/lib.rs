//! What is on an SD card, read only: its partitions, FAT and ext file systems, and the file that says what to install.
//!
//! A card is outside input like any other, so every number on it is checked.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

extern crate alloc;

mod ext;
mod fat;
pub mod partitions;
pub mod plan;
mod volume;

pub use volume::{File, Volume};

use alloc::rc::Rc;
use core::cell::RefCell;
use stepstone_io::sectors::{self, Disk, SECTOR};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// A card, which a volume and its open files all read from.
#[derive(Clone)]
pub struct Card(pub Rc<RefCell<dyn Disk>>);

impl Card {
    /// Fills `sectors` from sector number `first` on.
    pub fn read(&self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
        self.0.borrow_mut().read(first, sectors).map_err(Error::Card)
    }

    fn sector(&self, number: u32) -> Result<[u8; SECTOR], Error> {
        let mut sector = [[0; SECTOR]];
        self.read(number, &mut sector).map(|()| sector[0])
    }
}

/// The file systems that a command takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// FAT16 or FAT32.
    Fat,
    /// ext2, ext3 or ext4.
    Ext,
    /// Either.
    Any,
}

/// A line of a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// A file of this many bytes.
    File(u64),
    /// A directory.
    Directory,
    /// A symbolic link to this path.
    Link(&'a [u8]),
    /// A device, a pipe or a socket.
    Special,
}

/// Is told each name in a directory, and says whether to go on.
pub type Lister<'a> = &'a mut dyn FnMut(&[u8], Entry) -> bool;

/// Why a card or a file on it cannot be read. It fits in a register, which keeps the code that passes it on short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The card itself failed.
    Card(sectors::Error),
    /// Both copies of the GPT are damaged.
    DamagedTable,
    /// There is no partition with this number.
    NoPartition(u16),
    /// The volume is exFAT.
    ExFat,
    /// There is no volume of this kind.
    NoVolume(Kind),
    /// There is no such file or directory.
    NotFound,
    /// A file was wanted, and this is a directory.
    IsDirectory,
    /// A file was wanted, and this is a device, a pipe or a socket.
    IsSpecial,
    /// The file has 4 GiB or more.
    TooLarge,
    /// A path's symbolic links run in a circle.
    TooManyLinks,
    /// A cluster chain runs in a circle.
    Loop,
    /// A cluster chain ends early or leaves the volume.
    BrokenChain,
    /// An ext file system contradicts itself.
    Damaged,
    /// An ext file system's last changes are in a journal that is too large, damaged or of an unknown kind.
    Journal,
    /// An ext file system is too large, or has a feature that we cannot read.
    Unsupported,
    /// The heap has no room for an ext file system's cache.
    NoMemory,
}

impl From<sectors::Error> for Error {
    fn from(error: sectors::Error) -> Self {
        Self::Card(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match *self {
            Self::Card(error) => return error.fmt(f),
            Self::DamagedTable => "the card's GPT is damaged: repair it with fdisk",
            Self::NoPartition(number) => return uwrite!(f, "the card has no partition {:x}: see mmc part", u32::from(number)),
            Self::ExFat => "the card is exFAT: format it as FAT32",
            Self::NoVolume(Kind::Fat) => "no FAT16 or FAT32 volume there: format it as FAT32, or for ext use load and ls",
            Self::NoVolume(Kind::Ext) => "no ext2, ext3 or ext4 volume there: for FAT use load and ls",
            Self::NoVolume(Kind::Any) => "no FAT16, FAT32 or ext volume there: format it as FAT32",
            Self::NotFound => "no such file on the card: see ls",
            Self::IsDirectory => "that is a directory",
            Self::IsSpecial => "that is a device, not a file",
            Self::TooLarge => "a file must be smaller than 4 GiB",
            Self::TooManyLinks => "the path's symbolic links run in a circle",
            Self::Loop => "a cluster chain loops: repair the card with fsck or chkdsk",
            Self::BrokenChain => "a cluster chain is broken: repair the card with fsck or chkdsk",
            Self::Damaged => "the file system is damaged: run e2fsck",
            Self::Journal => "the volume was not unmounted, and its journal cannot be read here: run e2fsck",
            Self::Unsupported => {
                "this ext volume is too large or has unusual features: make one of up to 256 GiB with mke2fs's defaults"
            }
            Self::NoMemory => "the loader has too little memory left to read an ext volume: reset the board",
        })
    }
}

/// Turns UTF-16, which is what Windows writes, into UTF-8.
fn from_utf16(units: &mut dyn Iterator<Item = u16>) -> alloc::string::String {
    char::decode_utf16(units).map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
