//! Why an install was refused, or stopped.

use crate::slots::{self, Slot};
use crate::{partitions, settings};
use stepstone_formats::image;
use stepstone_nand::{self as nand, WriteError};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why an install was refused, or stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file has no bytes.
    Empty,
    /// Block 0 and the loader slots are written together, from a loader's file.
    IsLoader,
    /// A loader's file could not be installed.
    Loader(crate::loader::Error),
    /// The file is not a whole kernel.
    Kernel(image::Error),
    /// The file is not a whole device tree.
    NotATree,
    /// The settings are saved, not installed.
    IsSettings,
    /// This slot is the last confirmed one.
    SlotInUse(Slot),
    /// A kernel must be checked whole, so it cannot come in pieces.
    NeedsWholeFile,
    /// A piece before the last is not a multiple of this size.
    PieceSize(u32),
    /// The partition is not known.
    Partition(partitions::Error),
    /// The settings are not usable.
    Settings(settings::Error),
    /// The slots' state could not be changed.
    Slots(slots::Error),
    /// The file does not fit, or flash could not be written.
    Write(WriteError),
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

impl From<nand::Error> for Error {
    fn from(error: nand::Error) -> Self {
        Self::Write(error.into())
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Empty => f.write_str("the file is empty"),
            Self::IsLoader => f.write_str("that is written by install loader"),
            Self::Loader(error) => error.fmt(f),
            Self::Kernel(error) => uwrite!(f, "the file is refused: {}", error),
            Self::NotATree => f.write_str("the file is not a whole device tree, as dtc -O dtb makes it"),
            Self::IsSettings => f.write_str("settings are written by saveenv"),
            Self::SlotInUse(slot) => {
                uwrite!(f, "slot {} is the confirmed one; install kernel or root instead", slot.letter())
            }
            Self::NeedsWholeFile => f.write_str("a kernel must come in one piece"),
            Self::PieceSize(size) => {
                uwrite!(f, "every piece but the last must be a multiple of {:#x} bytes", size)
            }
            Self::Partition(error) => error.fmt(f),
            Self::Settings(error) => error.fmt(f),
            Self::Slots(error) => error.fmt(f),
            Self::Write(error) => error.fmt(f),
        }
    }
}
