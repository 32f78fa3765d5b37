//! Why a file would not boot.

use crate::Packing;
use stepstone_formats::image::{self, Kind};
use stepstone_formats::load;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why a file would not boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The loader would refuse it.
    Load(load::Error),
    /// It is packed, and has no header that says what it holds.
    Packed(Packing),
    /// A uImage holds packed bytes that a boot would run as they are.
    PackedWithin(Packing),
    /// A uImage holds this, which cannot be entered.
    Holds(Kind),
    /// A raw Image would be entered elsewhere than it was linked for.
    Misplaced {
        /// Where its uImage header has it entered.
        entry: u32,
        /// Where it must be.
        linked: u32,
    },
    /// A zImage would fail to unpack itself.
    DamagedWithin,
    /// The file given as the initrd is this.
    NotAnInitrd(&'static str),
    /// The file given as the device tree is something else.
    NotATree,
}

impl From<load::Error> for Error {
    fn from(error: load::Error) -> Self {
        Self::Load(error)
    }
}

impl From<image::Error> for Error {
    fn from(error: image::Error) -> Self {
        Self::Load(error.into())
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Load(error) => error.fmt(f),
            Self::Packed(packing) => uwrite!(f, "it is packed with {}; unpack it first", packing.name()),
            Self::PackedWithin(packing) => {
                uwrite!(
                    f,
                    "what the uImage holds is still packed with {}; give mkimage the zImage",
                    packing.name()
                )
            }
            Self::Holds(kind) => {
                uwrite!(f, "what the uImage holds is {}; give mkimage the zImage", kind.name())
            }
            Self::Misplaced { entry, linked } => {
                uwrite!(f, "it would start at {:08x}; use mkimage -a {:08x} -e {:08x}", entry, linked, linked)
            }
            Self::NotAnInitrd(what) => uwrite!(f, "its initrd is {}", what),
            Self::NotATree => {
                f.write_str("its device tree is not a whole .dtb file; dtc makes one from a .dts")
            }
            Self::DamagedWithin => f.write_str("the kernel within the zImage is damaged; get it again"),
        }
    }
}
