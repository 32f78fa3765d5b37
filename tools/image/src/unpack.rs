//! Unpacks what a zImage may hold: gzip and LZ4 as the board does, and xz, LZMA and LZO besides.

use lzma_rust2::{LzmaReader, XzReader};
use std::io::{self, Read};
use stepstone_checks::{Packing, Workspace, unpack_on_board};
use stepstone_fast::unpack::Error;
use stepstone_formats::load::Span;

/// The RAM that the loader boots into: all 64 MiB but for the two that it lives in.
pub const BOOT_RAM: Span = Span::new(0x3000_0000, 62 << 20);

/// No kernel's dictionary needs more, in KiB.
const DICTIONARY_LIMIT: u32 = 80 << 10;

/// Does `work` with memory to unpack kernels in. Only what is used of it is ever taken from the system.
pub fn with_workspace<T>(work: impl FnOnce(&mut Workspace) -> T) -> T {
    work(&mut Workspace { room: &mut vec![0; BOOT_RAM.len() as usize], unpack, boot_ram: BOOT_RAM })
}

fn unpack(packing: Packing, packed: &[u8], room: &mut [u8]) -> Option<Result<usize, Error>> {
    let length = match packing {
        Packing::Xz => fill(XzReader::new_mem_limit(packed, false, DICTIONARY_LIMIT), room),
        Packing::Lzma => {
            LzmaReader::new_mem_limit(packed, DICTIONARY_LIMIT, None).and_then(|lzma| fill(lzma, room))
        }
        Packing::Lzop => return Some(lzop(packed, room).ok_or(Error::Damaged)),
        _ => return unpack_on_board(packing, packed, room),
    };
    Some(length.map_err(|error| {
        if error.kind() == io::ErrorKind::WriteZero { Error::NoRoom } else { Error::Damaged }
    }))
}

fn fill(mut from: impl Read, mut room: &mut [u8]) -> io::Result<usize> {
    io::copy(&mut from, &mut room).map(|length| length as usize)
}

/// The file that `lzop` has written since 1997. Like Linux, this passes over its checksums.
fn lzop(mut packed: &[u8], room: &mut [u8]) -> Option<usize> {
    /// The magic number, three versions, the method and the level.
    const BEFORE_FLAGS: usize = 9 + 3 * 2 + 2;
    /// The file's mode and time.
    const BEFORE_NAME: usize = 3 * 4;
    /// The flags that each give a block a checksum of its unpacked bytes, and of its packed ones.
    const UNPACKED_SUMS: u32 = 0x101;
    const PACKED_SUMS: u32 = 0x202;

    let mut take = |count: usize| packed.split_off(..count);
    let word = |bytes: &[u8]| Some(u32::from_be_bytes(*bytes.last_chunk()?));
    let flags = word(take(BEFORE_FLAGS + 4)?)?;
    let name_length = *take(BEFORE_NAME + 1)?.last()?;
    take(usize::from(name_length) + 4)?;
    let mut filled = 0;
    while let length @ 1.. = word(take(4)?)? as usize {
        let stored = word(take(4)?)? as usize;
        let sums = flags & if stored < length { UNPACKED_SUMS | PACKED_SUMS } else { UNPACKED_SUMS };
        take(4 * sums.count_ones() as usize)?;
        let (block, into) = (take(stored)?, room.get_mut(filled..)?.get_mut(..length)?);
        if stored == length {
            into.copy_from_slice(block);
        } else if lzokay::decompress::decompress(block, into).ok()? != length {
            return None;
        }
        filled += length;
    }
    Some(filled)
}
