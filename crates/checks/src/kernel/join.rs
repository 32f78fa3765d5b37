//! Joins a kernel's code, initrd and device tree into one uImage.

use super::Error;
use crate::quick_lz4;
use stepstone_fast::crc::crc32;
use stepstone_formats::image::uimage::{Contents, HEADER_SIZE, Header};
use stepstone_formats::load::{self, Role};

/// A multi-file uImage cannot leave out the initrd before a device tree. Linux takes zeros for an empty one.
pub(crate) const NO_INITRD: &[u8] = &[0; 4];

/// Writes a uImage of the code and its companions, and returns its length.
pub(crate) fn write_uimage(
    mut header: Header,
    code: &[u8],
    is_to_pack: bool,
    companions: &[&[u8]],
    into: &mut [u8],
) -> Result<usize, Error> {
    if !companions.is_empty() {
        header.contents = Contents::MULTI;
    }
    let no_room = load::Error::NoRoom(Role::File, code.len() as u32);
    let (head, payload) = into.split_at_mut_checked(HEADER_SIZE).ok_or(no_room)?;
    let size = write_payload(code, is_to_pack, companions, payload).ok_or(no_room)?;
    (header.size, header.data_crc) = (size as u32, crc32(&payload[..size]));
    head.copy_from_slice(&header.to_bytes());
    Ok(HEADER_SIZE + size)
}

/// Writes the code and, if there are companions, those and the table of their lengths. Returns the size.
fn write_payload(code: &[u8], is_to_pack: bool, companions: &[&[u8]], into: &mut [u8]) -> Option<usize> {
    let table_size = if companions.is_empty() { 0 } else { 4 * (companions.len() + 2) };
    let (table, files) = into.split_at_mut_checked(table_size)?;
    let put = |bytes: &[u8], into: &mut [u8]| {
        into.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(bytes.len())
    };
    let mut end = if is_to_pack { quick_lz4::frame(code, files) } else { put(code, files) }?;
    let lengths = [end].into_iter().chain(companions.iter().map(|file| file.len())).chain([0]);
    for (word, length) in table.as_chunks_mut().0.iter_mut().zip(lengths) {
        *word = (length as u32).to_be_bytes();
    }
    for file in companions {
        end += put(&[0; 4][..end.wrapping_neg() % 4], &mut files[end..])?;
        end += put(file, &mut files[end..])?;
    }
    Some(table_size + end)
}
