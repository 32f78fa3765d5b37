//! The gzip wrapper (RFC 1952) around a deflate stream.

use super::bits::Bits;
use super::inflate::inflate;
use super::input::{Feeder, Input};
use super::{Error, Stop};
use stepstone_io::source::Source;

/// The magic number, and deflate as the method.
pub const GZIP_SIGNATURE: [u8; 3] = [0x1F, 0x8B, 8];

const HAS_HEADER_CRC: usize = 1 << 1;
const HAS_EXTRA: usize = 1 << 2;
const HAS_NAME: usize = 1 << 3;
const HAS_COMMENT: usize = 1 << 4;
/// The bytes after the flags, which say when and where the file was made.
const TIME_AND_ORIGIN: usize = 6;

/// Unpacks a gzip file and checks its CRCs; see [`Unpack`](super::Unpack). As with `gunzip`, a file may be several
/// members, one after the other, and whatever else follows them is ignored.
pub fn gzip(source: &mut dyn Source, buffer: &mut [u8]) -> Result<usize, Error> {
    let mut feeder = Feeder::new(source);
    let result = members(&mut Bits::new(Input::new(&mut feeder)), buffer);
    feeder.explain(result)
}

fn members(bits: &mut Bits, buffer: &mut [u8]) -> Result<usize, Stop> {
    let mut filled = None;
    while GZIP_SIGNATURE.iter().all(|&byte| bits.take(8).ok() == Some(byte.into())) {
        skip_header(bits)?;
        let start = filled.unwrap_or(0);
        let (length, crc) = inflate(bits, &mut buffer[start..])?;
        if (bits.word()?, bits.word()?) != (crc, length as u32) {
            return Err(Stop::Damaged);
        }
        filled = Some(start + length);
    }
    filled.ok_or(if bits.input.is_finished() { Stop::Input } else { Stop::Damaged })
}

fn skip_header(bits: &mut Bits) -> Result<(), Stop> {
    let flags = bits.take(8)?;
    skip(bits, TIME_AND_ORIGIN)?;
    if flags & HAS_EXTRA != 0 {
        let length = bits.take(16)?;
        skip(bits, length)?;
    }
    for text in [HAS_NAME, HAS_COMMENT] {
        while flags & text != 0 && bits.take(8)? != 0 {}
    }
    skip(bits, if flags & HAS_HEADER_CRC == 0 { 0 } else { size_of::<u16>() })
}

fn skip(bits: &mut Bits, bytes: usize) -> Result<(), Stop> {
    (0..bytes).try_for_each(|_| bits.take(8).map(drop))
}
