//! How flash fails. Every stream can, since any may come from flash.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why a flash operation failed. Offsets are bytes from the start of the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlashError {
    /// The ID bytes name no chip that we know.
    UnknownChip([u8; 4]),
    /// The chip stayed busy.
    NeverReady,
    /// The chip's write-protect pin is active.
    WriteProtected,
    /// The chip reported that programming the page at this offset failed.
    ProgramFailed(u32),
    /// The chip reported that erasing the block at this offset failed.
    EraseFailed(u32),
    /// The page at this offset has more errors than its ECC can repair, or a foreign ECC.
    Uncorrectable(u32),
}

impl uDisplay for FlashError {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let (what, number, advice) = match *self {
            Self::NeverReady => return f.write_str("the NAND chip stays busy; power the board off and on"),
            Self::WriteProtected => {
                return f.write_str("the NAND chip is write-protected; check its nWP pin");
            }
            Self::UnknownChip(id) => ("unknown NAND chip, ID", u32::from_be_bytes(id), "see docs/flash.md"),
            Self::ProgramFailed(offset) => ("programming failed at", offset, "the block is worn out"),
            Self::EraseFailed(offset) => ("erasing failed at", offset, "the block is worn out"),
            Self::Uncorrectable(offset) => ("uncorrectable ECC error at", offset, "write the data again"),
        };
        uwrite!(f, "{} {:#x}; {}", what, number, advice)
    }
}
