//! What a card's driver and the file systems on the card agree on.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Bytes in a sector.
pub const SECTOR: usize = 512;

/// Something that holds sectors.
pub trait Disk {
    /// Fills `sectors` from sector number `first` on.
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error>;
}

/// Why sectors cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The slot is empty.
    NoCard,
    /// The card did not answer the command with this number, or refused it.
    Command(u8),
    /// Data came late or damaged.
    Transfer,
    /// The card ends before the last of them.
    PastTheEnd,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::NoCard => f.write_str("no SD card in the slot"),
            Self::Command(number) => uwrite!(f, "the card failed CMD{}: put it in again", u32::from(number)),
            Self::Transfer => f.write_str("reading the card failed: put it in again"),
            Self::PastTheEnd => f.write_str("that is past the end of the card"),
        }
    }
}
