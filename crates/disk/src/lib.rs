//! What is on an SD card: a FAT16 or FAT32 volume, read only, and the file that says what to install.
//!
//! A card is outside input like any other. Every number on it is checked, a file's cluster chain is
//! walked to its end before the file opens, and neighbouring clusters are fetched in one transfer.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

mod directory;
mod layout;
pub mod plan;
mod volume;

pub use directory::{Directory, Entry};
pub use volume::{File, Volume};

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Bytes in a sector.
pub const SECTOR: usize = 512;

/// Something that holds sectors.
pub trait Disk {
    /// Fills `sectors` from sector number `first` on.
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error>;
}

/// Why a card or a file on it cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The slot is empty.
    NoCard,
    /// The card did not answer the command with this number, or refused it.
    Command(u8),
    /// Data came late or damaged.
    Transfer,
    /// The volume is exFAT.
    ExFat,
    /// There is no FAT16 or FAT32 volume.
    NoVolume,
    /// There is no such file or directory.
    NotFound,
    /// A file was wanted, and this is a directory.
    IsDirectory,
    /// A cluster chain runs in a circle.
    Loop,
    /// A cluster chain ends early or leaves the volume.
    BrokenChain,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match *self {
            Self::NoCard => "no SD card in the slot",
            Self::Command(number) => {
                return uwrite!(f, "the card failed CMD{}: put it in again", u32::from(number));
            }
            Self::Transfer => "reading the card failed: put it in again",
            Self::ExFat => "the card is exFAT: format it as FAT32",
            Self::NoVolume => "no FAT16 or FAT32 volume there: format it as FAT32",
            Self::NotFound => "no such file on the card: see fatls",
            Self::IsDirectory => "that is a directory",
            Self::Loop => "a cluster chain loops: repair the card with fsck or chkdsk",
            Self::BrokenChain => "a cluster chain is broken: repair the card with fsck or chkdsk",
        })
    }
}

/// Appends UTF-16, which is what Windows writes, to `text`. `None` if that is full.
fn push_utf16(text: &mut heapless::VecView<u8>, units: &mut dyn Iterator<Item = u16>) -> Option<()> {
    char::decode_utf16(units).try_for_each(|letter| {
        let letter = letter.unwrap_or(char::REPLACEMENT_CHARACTER);
        text.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()).ok()
    })
}
