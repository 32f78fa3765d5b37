//! Unpacks LZ4 and gzip straight from a [`Source`], so a kernel unpacks while it is read.
//!
//! These are not `lz4_flex` and `miniz_oxide`, which the tests check them against. The first needs a
//! whole block in memory, both assume cheap unaligned loads, and neither can be told to be ARM code
//! in a Thumb program.
//!
//! In an ARM function the compiler inlines only what is marked `#[inline(always)]`, so the hot paths
//! use `while`, `match` and indexing instead of iterators and `?`.

mod bits;
mod gzip;
mod huffman;
mod inflate;
mod input;
mod lz4;
mod output;
mod tokens;
mod window;

pub use gzip::{GZIP_SIGNATURE, gzip};
pub use lz4::lz4;

use stepstone_io::source::{self, Source};
use ufmt::{Formatter, uDisplay, uWrite};

/// The form of [`lz4`] and [`gzip`]: unpacks into the start of a buffer and returns the length.
/// A few bytes of the buffer past that length may change too.
pub type Unpack = fn(&mut dyn Source, &mut [u8]) -> Result<usize, Error>;

/// Why data could not be unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The packed bytes did not come.
    Source(source::Error),
    /// They are not in the expected format, or are damaged.
    Damaged,
    /// They unpack to more than the buffer holds.
    NoRoom,
}

impl From<source::Error> for Error {
    fn from(error: source::Error) -> Self {
        Self::Source(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Source(error) => error.fmt(f),
            Self::Damaged => f.write_str("the packed data is damaged; load or install it again"),
            Self::NoRoom => f.write_str("the unpacked data does not fit; use another address"),
        }
    }
}

/// What a hot loop reports. It fits a register, which [`Error`] does not.
#[derive(Clone, Copy)]
enum Stop {
    Input,
    Damaged,
    NoRoom,
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Input => Self::Source(source::Error::Ended),
            Stop::Damaged => Self::Damaged,
            Stop::NoRoom => Self::NoRoom,
        }
    }
}

fn read_array<const N: usize>(source: &mut dyn Source) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    source.read(&mut bytes)?;
    Ok(bytes)
}
