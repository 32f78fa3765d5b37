//! Whether the kernel in a partition is whole.

use core::ops::Range;
use stepstone_fast::Section;
use stepstone_fast::crc::Crc32;
use stepstone_formats::image::{self, HEAD_SIZE, Kind, uimage, zimage};
use stepstone_io::source::{self, Source};
use stepstone_nand::{Chip, Reader};
use ufmt::{Formatter, uDisplay, uWrite};

/// Why the kernel in a partition cannot be booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It could not be read.
    Read(source::Error),
    /// It is not a whole kernel.
    Image(image::Error),
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Read(error) => error.fmt(f),
            Self::Image(error) => error.fmt(f),
        }
    }
}

/// Reads the kernel in `range` through, checks it as far as its format allows, and gives its kind and length.
pub fn check(chip: &mut dyn Chip, range: Range<u32>) -> Result<(Kind, u32), Error> {
    use Error::{Image, Read};
    let mut reader = Reader::new(chip, range);
    let mut head = [0; HEAD_SIZE];
    reader.read(&mut head).map_err(Read)?;
    if Kind::of(&head) == Kind::ZImage {
        let length = zimage::length(&head).map_err(Image)?;
        reader.skip((length as usize).saturating_sub(HEAD_SIZE)).map_err(Read)?;
        return Ok((Kind::ZImage, length));
    }
    let header = uimage::Header::parse(&head).map_err(Image)?;
    header.bootable().map_err(Image)?;
    let mut crc = Crc32::new();
    Section::checked(&mut reader, header.size as usize, &mut crc).finish().map_err(Read)?;
    header.confirm(crc.value()).map_err(Image)?;
    Ok((Kind::UImage, header.size + uimage::HEADER_SIZE as u32))
}
