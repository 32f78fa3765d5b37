//! A flat program in the kernel's place, for those who boot something other than Linux.
//!
//! It is stored as a stand-alone uImage, whose header says where it runs and carries its checksum.

use core::ops::Range;
use stepstone_formats::image::Kind;
use stepstone_formats::image::uimage::{HEADER_SIZE, Header};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What `install` and the host program call such a file.
pub const PROGRAM: &str = "program";

/// Where the vendor's programs run, and any other unless an address is given: the start of RAM.
pub const USUAL_ADDRESS: u32 = 0x3000_0000;

/// Why a file cannot be installed as a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file is this, and not just code.
    NotFlat(Kind),
    /// At this address, it would not be word-aligned and within the free RAM.
    Address(u32),
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::NotFlat(kind) => {
                uwrite!(f, "the file is {}, not a flat program such as objcopy -O binary makes", kind.name())
            }
            Self::Address(address) => {
                uwrite!(
                    f,
                    "a program at {:#x} must start on a multiple of 4 and lie in the free RAM",
                    address
                )
            }
        }
    }
}

/// The bytes that go before `file` to make a kernel of it, which starts at `address` in `free` RAM.
pub fn header(file: &[u8], address: u32, free: Range<u32>) -> Result<[u8; HEADER_SIZE], Error> {
    match Kind::of(file) {
        Kind::Unknown => {}
        kind => return Err(Error::NotFlat(kind)),
    }
    if !address.is_multiple_of(4) || !free.contains(&address) || file.len() > (free.end - address) as usize {
        return Err(Error::Address(address));
    }
    Ok(Header::for_program(file, address).to_bytes())
}
