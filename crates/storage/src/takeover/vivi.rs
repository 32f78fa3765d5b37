//! The parameter block of vivi and supervivi, whose command line vboot reads too.
//!
//! | Offset | Opens with | Then |
//! |---|---|---|
//! | 0 | `VIVIMTDP`, a count, a spare word | for each partition: its name, offset, size and flags |
//! | 0x4000 | `VIVIPARA`, a count, a spare word | for each parameter: its name, its value and a spare word |
//! | 0x8000 | `VIVICMDL` | Linux's command line and a NUL |
//!
//! There is no checksum and no ECC, and what follows each part is whatever was in RAM. Names are padded with
//! NULs, to 32 bytes in vivi, and in supervivi to 16 for a partition and 24 for a parameter.

use super::Origin;
use super::contents::data;
use crate::partitions::{MOST, Text, describe};
use crate::settings::Settings;
use core::ffi::CStr;
use stepstone_nand::{Chip, MAX_PAGE, PageBuffer};
use zerocopy::IntoBytes;

/// Where the block is.
const PLACE: u32 = 0x4_0000;
const PARAMETERS: u32 = PLACE + 0x4000;
const COMMAND_LINE: u32 = PLACE + 0x8000;

const MAGIC_SIZE: usize = 8;
/// The count's place among the words of a table, and that of the first entry.
const COUNT: usize = 2;
const ENTRIES: usize = 4;

/// The words in a name.
const VIVI_NAME: usize = 8;
const SUPERVIVI_PARAMETER_NAME: usize = 6;
const SUPERVIVI_PARTITION_NAME: usize = 4;
/// The words after a partition's name: offset, size and flags.
const PARTITION_FIELDS: usize = 3;

/// Takes the command line and the machine number.
#[inline(never)]
pub(super) fn take_parameters(chip: &mut dyn Chip, settings: &mut Settings) -> Option<Origin> {
    let part = &mut PageBuffer::erased();
    read(chip, COMMAND_LINE, b"VIVICMDL", part)?;
    settings.set_if_room("bootargs", text(&data(part)[MAGIC_SIZE..])?);
    // The machine number is the first parameter of every build.
    if read(chip, PARAMETERS, b"VIVIPARA", part).is_some() {
        let machine = match part.data_words[ENTRIES + SUPERVIVI_PARAMETER_NAME] {
            0 => part.data_words[ENTRIES + VIVI_NAME],
            value => value,
        };
        _ = settings.set_hex("machid", machine);
    }
    Some(Origin::Vivi)
}

/// The saved partitions, as a value for `mtdparts`.
pub(super) fn partitions(chip: &mut dyn Chip) -> Option<Text> {
    let table = &mut PageBuffer::erased();
    read(chip, PLACE, b"VIVIMTDP", table)?;
    let words = &table.data_words[ENTRIES..];
    // The first partition has a size, which in vivi's longer entries would be part of the name's padding.
    let name_words =
        if words[SUPERVIVI_PARTITION_NAME + 1] == 0 { VIVI_NAME } else { SUPERVIVI_PARTITION_NAME };
    let mut partitions = heapless::Vec::<_, MOST>::new();
    for entry in words.chunks_exact(name_words + PARTITION_FIELDS).take(table.data_words[COUNT] as usize) {
        let (name, fields) = entry.split_at(name_words);
        // One table serves every chip, so the root's size is that of the largest.
        let end = fields[0].saturating_add(fields[1]).min(chip.geometry().size());
        partitions.push((text(name.as_bytes())?, fields[0]..end)).ok()?;
    }
    describe(&partitions, chip.geometry())
}

/// Reads the first 2 KiB of the part at `offset`, if it opens with `magic`.
#[inline(never)]
fn read(chip: &mut dyn Chip, offset: u32, magic: &[u8; MAGIC_SIZE], part: &mut PageBuffer) -> Option<()> {
    let (geometry, page) = (chip.geometry(), &mut PageBuffer::erased());
    let mut done = 0;
    while done < MAX_PAGE {
        chip.read_raw(geometry.page_at(offset + done as u32), page).ok()?;
        part.data_words.as_mut_bytes()[done..][..geometry.page_size()].copy_from_slice(page.data(geometry));
        data(part).starts_with(magic).then_some(())?;
        done += geometry.page_size();
    }
    Some(())
}

fn text(bytes: &[u8]) -> Option<&str> {
    CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()
}
