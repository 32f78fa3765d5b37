//! Brings a kernel or a program from flash or RAM to the place where it runs, checking it on the way.
//!
//! ```text
//! 0x3000_0100  0x3000_8000            16 MiB or more                             top of free RAM
//!   | ATAGs |    | Linux, once unpacked ...........|        | device tree | zImage | initrd |
//! ```
//!
//! What has no fixed address goes as high as it can. There a zImage unpacks without first moving itself, and
//! Linux cannot grow over its own initrd. What the user has put in the way is moved there too.

mod described;
mod elf;
mod kernel;
mod layout;
mod memory;
mod plan;

pub use crate::span::Span;
pub use described::described;
pub use elf::{Program, program};
pub use kernel::{Companions, Kernel, Origin, Start, companion, file_at, kernel, rehearse};
pub use layout::Role;
pub use memory::Memory;
pub use plan::{fetch, unpacker};

use crate::image;
use stepstone_fast::unpack;
use stepstone_io::source;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why something could not be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file is damaged or of the wrong kind.
    Image(image::Error),
    /// Flash could not be read.
    Flash(stepstone_io::FlashError),
    /// The checksum is right, but the payload does not unpack.
    Unpack(unpack::Error),
    /// Nothing says how long a raw file is.
    UnknownLength,
    /// The first range is not within the second, which is the free RAM.
    Outside(Role, Span, Span),
    /// Two things want the same RAM, and neither can move.
    Clash(Role, Span, Role, Span),
    /// No vacant range is this long.
    NoRoom(Role, u32),
    /// The entry point is not an instruction in the code.
    Entry(u32, Span),
    /// The device tree cannot be parsed.
    DeviceTree,
    /// An ELF program needs a dynamic linker.
    NeedsLinker,
    /// A FIT image or its signature fails a check, which these two pieces of text name.
    Refused(&'static str, &'static str),
}

impl From<image::Error> for Error {
    fn from(error: image::Error) -> Self {
        Self::Image(error)
    }
}

impl From<source::Error> for Error {
    fn from(error: source::Error) -> Self {
        match error {
            source::Error::Ended => Self::Image(image::Error::CutShort),
            source::Error::Flash(error) => Self::Flash(error),
        }
    }
}

impl From<unpack::Error> for Error {
    fn from(error: unpack::Error) -> Self {
        match error {
            unpack::Error::Source(error) => error.into(),
            _ => Self::Unpack(error),
        }
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Image(error) => error.fmt(f),
            Self::Flash(error) => error.fmt(f),
            Self::Unpack(error) => error.fmt(f),
            Self::UnknownLength => f.write_str("its length is unknown; download or install it"),
            Self::Outside(role, span, free) => {
                uwrite!(f, "{} {} is outside free RAM {}", role.name(), span, free)
            }
            Self::Clash(role, span, other, others) => {
                uwrite!(f, "{} {} overlaps {} {}", role.name(), span, other.name(), others)
            }
            Self::NoRoom(role, length) => {
                uwrite!(f, "no room in RAM for {} bytes of {}", length, role.name())
            }
            Self::Entry(entry, span) => uwrite!(f, "entry {:08x} is no instruction in {}", entry, span),
            Self::DeviceTree => f.write_str("the device tree is damaged"),
            Self::Refused(start, end) => uwrite!(f, "{}{}", start, end),
            Self::NeedsLinker => f.write_str("it needs a dynamic linker; link it statically"),
        }
    }
}
