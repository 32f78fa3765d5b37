//! The ways in which files come packed.

use stepstone_fast::{lz4, unpack};
use stepstone_formats::image::little_endian;

/// A format of packed data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named after its program")]
pub enum Packing {
    Gzip,
    Lz4,
    Xz,
    Lzma,
    Lzop,
    Bzip2,
    Zstd,
    Zip,
}

/// Unpacks the stream that some bytes start with, and gives its length. `None` means that it cannot undo this
/// packing: the board knows fewer than the host.
pub type Unpacker = fn(Packing, &[u8], &mut [u8]) -> Option<Result<usize, unpack::Error>>;

impl Packing {
    /// The packing whose magic number `bytes` start with.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        Some(match bytes {
            [0x1F, 0x8B, 8, ..] => Self::Gzip,
            [0x04, 0x22, 0x4D, 0x18, ..] | [0x02, 0x21, 0x4C, 0x18, ..] => Self::Lz4,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            // This format has no magic number. These are its usual properties and a dictionary of whole 64 KiB,
            // and then a length that is unknown or below 4 GiB.
            [0x5D, 0, 0, _, _, _, _, _, _, 0xFF, 0xFF, 0xFF, 0xFF, ..] => Self::Lzma,
            [0x5D, 0, 0, _, 0..=4, _, _, 1..=0xFF, _, 0, 0, 0, 0, 0, ..] => Self::Lzma,
            [0x89, b'L', b'Z', b'O', 0, ..] => Self::Lzop,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Self::Bzip2,
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            _ => return None,
        })
    }

    /// The program that makes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Lz4 => "lz4",
            Self::Xz => "xz",
            Self::Lzma => "lzma",
            Self::Lzop => "lzop",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
            Self::Zip => "zip",
        }
    }
}

/// The [`Unpacker`] for what a boot can unpack too: gzip and LZ4.
pub fn unpack_on_board(
    packing: Packing,
    mut packed: &[u8],
    room: &mut [u8],
) -> Option<Result<usize, unpack::Error>> {
    match packing {
        Packing::Gzip => Some(unpack::gzip(&mut packed, room)),
        Packing::Lz4 => Some(unpack::lz4(&mut without_trailer(packed), room)),
        _ => None,
    }
}

/// LZ4's legacy format has no end mark. In a zImage the unpacked length follows it, and that is more than any block
/// that the rest could hold.
fn without_trailer(packed: &[u8]) -> &[u8] {
    if little_endian(packed, 0) != Some(lz4::LEGACY_MAGIC) {
        return packed;
    }
    let mut end = size_of::<u32>();
    while let Some(size @ 1..) = little_endian(packed, end)
        && size as usize <= packed.len() - end - size_of::<u32>()
    {
        end += size_of::<u32>() + size as usize;
    }
    &packed[..end]
}
