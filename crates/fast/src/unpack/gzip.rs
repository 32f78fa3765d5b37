//! The gzip wrapper (RFC 1952) around a deflate stream.

use super::bits::Bits;
use super::inflate::inflate;
use super::input::{Feeder, Input};
use super::{Error, Stop, read_array};
use stepstone_io::source::Source;

/// The magic number, and deflate as the method.
const SIGNATURE: [u8; 3] = [0x1F, 0x8B, 8];

const HAS_HEADER_CRC: u8 = 1 << 1;
const HAS_EXTRA: u8 = 1 << 2;
const HAS_NAME: u8 = 1 << 3;
const HAS_COMMENT: u8 = 1 << 4;

/// Unpacks one gzip member and checks its CRC; see [`Unpack`](super::Unpack).
pub fn gzip(source: &mut dyn Source, buffer: &mut [u8]) -> Result<usize, Error> {
    if read_array(source)? != SIGNATURE {
        return Err(Error::Damaged);
    }
    let [flags, _time_and_origin @ ..] = read_array::<7>(source)?;
    if flags & HAS_EXTRA != 0 {
        let length = u16::from_le_bytes(read_array(source)?);
        source.skip(length.into())?;
    }
    for text in [HAS_NAME, HAS_COMMENT] {
        while flags & text != 0 && read_array(source)? != [0] {}
    }
    if flags & HAS_HEADER_CRC != 0 {
        source.skip(size_of::<u16>())?;
    }
    let mut feeder = Feeder::new(source);
    let result = unpack_and_check(&mut Bits::new(Input::new(&mut feeder)), buffer);
    feeder.explain(result)
}

fn unpack_and_check(bits: &mut Bits, buffer: &mut [u8]) -> Result<usize, Stop> {
    let (length, crc) = inflate(bits, buffer)?;
    if (bits.word()?, bits.word()?) == (crc, length as u32) { Ok(length) } else { Err(Stop::Damaged) }
}
