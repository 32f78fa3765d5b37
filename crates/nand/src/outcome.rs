//! How an erase or a write is getting on, and why it stopped.

use super::Error;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What a long job is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Erasing blocks that will stay blank.
    Erasing,
    /// Writing and verifying.
    Writing,
    /// Only reading.
    Reading,
}

/// How far a phase has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The phase.
    pub phase: Phase,
    /// Bytes dealt with.
    pub done: u32,
    /// Bytes in all.
    pub total: u32,
}

/// Is told of progress after each block, and returns `false` to cancel.
pub type Watcher<'a> = &'a mut dyn FnMut(Progress) -> bool;

impl Progress {
    pub(crate) fn report(self, watcher: Watcher) -> Result<(), WriteError> {
        if watcher(self) || self.done == self.total { Ok(()) } else { Err(WriteError::Cancelled) }
    }
}

/// Why an erase or a write stopped. Offsets are bytes from the start of the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteError {
    /// The chip failed in a way that retiring a block does not mend.
    Flash(Error),
    /// The range leaves the chip.
    PastEnd,
    /// The range does not start on a multiple of this.
    Unaligned(u32),
    /// The good blocks hold this many bytes too few.
    NoRoom(u32),
    /// The page at this offset already holds something.
    NotErased(u32),
    /// The block at this offset has failed, and will not even take a bad-block mark.
    WillNotMark(u32),
    /// Block after block has failed, from this offset on, so none of them is marked.
    KeepsFailing(u32),
    /// The page at this offset came back wrong, and there is no other block to show that this one is to blame.
    Mismatch(u32),
    /// A bit will not hold in the page at this offset, which the SoC loads without ECC.
    UncheckedBit(u32),
    /// Block 0 cannot be marked bad.
    BootBlock,
    /// A YAFFS2 image is not made of whole 2 KiB pages with their spare bytes, or the chip has small pages.
    NotYaffs2,
    /// The watcher said to stop.
    Cancelled,
}

impl From<Error> for WriteError {
    fn from(error: Error) -> Self {
        Self::Flash(error)
    }
}

impl uDisplay for WriteError {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let (before, number, after) = match *self {
            Self::Flash(error) => return error.fmt(f),
            Self::PastEnd => return f.write_str("that is past the end of the chip"),
            Self::BootBlock => return f.write_str("the board boots from block 0; it cannot be marked bad"),
            Self::NotYaffs2 => {
                return f.write_str("YAFFS needs a chip and an image with 2048+64-byte pages");
            }
            Self::Cancelled => return f.write_str("cancelled part-way"),
            Self::NoRoom(short) => {
                return uwrite!(f, "too big for the good blocks there, by {} bytes", short);
            }
            Self::Unaligned(unit) => ("the offset must be a multiple of ", unit, ""),
            Self::NotErased(offset) => ("the page at ", offset, " is not erased; use nand erase first"),
            Self::KeepsFailing(offset) => (
                "block after block failed from ",
                offset,
                ", so none is marked bad; check the power supply and the RAM",
            ),
            Self::Mismatch(offset) => {
                ("the page at ", offset, " reads back wrong; if other writes work, use nand markbad on it")
            }
            Self::UncheckedBit(offset) => (
                "a bit will not hold in the boot page at ",
                offset,
                "; try again before any reset, or boot from NOR",
            ),
            Self::WillNotMark(offset) => ("the block at ", offset, " is worn out and cannot be marked bad"),
        };
        uwrite!(f, "{}{:#x}{}", before, number, after)
    }
}
