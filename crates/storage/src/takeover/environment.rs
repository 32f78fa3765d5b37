//! U-Boot's environment: a CRC, in the redundant kind one more byte, then `name=value\0` for each variable
//! and an empty entry. Superboot saves one too.
//!
//! The CRC covers the padding, and nothing says how much of that there is. So every likely size is tried.

use super::Origin;
use super::bootcmd::OLD_BOOTCMD;
use super::contents::data;
use crate::settings::Settings;
use stepstone_fast::crc::Crc32;
use stepstone_io::source::Source;
use stepstone_io::text::split_once;
use stepstone_nand::ecc::Order;
use stepstone_nand::{Chip, PageBuffer, Protection, Reader};

const CRC_SIZE: u32 = 4;
/// An environment's size is a multiple of this.
const SIZE_STEP: u32 = 0x1000;
const LARGEST: u32 = 0x2_0000;
const SUPERBOOTS_SIZE: u32 = 0x2000;

/// The longest `name=value` that is taken. U-Boot's own prompt takes 256 bytes, or 1024 in later releases.
const LONGEST_ENTRY: usize = 4096;

/// U-Boot itself lies below this.
const PROGRAM_END: u32 = 0x4_0000;

/// Variables that describe U-Boot's own state.
const ITS_OWN: &str = "stdin stdout stderr ethact partition mtddevnum mtddevname";

/// Removes the variables that only U-Boot had a use for.
pub(super) fn leave_out_its_own(settings: &mut Settings) {
    for name in ITS_OWN.split_ascii_whitespace() {
        settings.remove(name);
    }
    if settings.ecc_order().is_err() {
        settings.remove("nand_ecc");
    }
}

/// Takes the variables of the environment at `place`, whose first page is `head`, if there is one.
#[inline(never)]
pub(super) fn take_saved(
    chip: &mut dyn Chip,
    settings: &mut Settings,
    place: u32,
    head: &PageBuffer,
) -> Option<Origin> {
    // This spares reading 128 KiB of everything that is plainly something else.
    let is_text = |byte: &u8| matches!(byte, 0 | b' '..=b'~');
    let opening = &data(head)[CRC_SIZE as usize + 1..][..8];
    if opening[0] == 0 || !opening.iter().all(is_text) {
        return None;
    }
    // A short environment with a flipped bit does not show its ECC order. U-Boot's own is then worth a guess.
    for is_guessing in [false, true] {
        for header in [CRC_SIZE, CRC_SIZE + 1] {
            let size = size(&mut reader(chip, place, is_guessing), header);
            if let Some(size) = size {
                take(&mut reader(chip, place + header, is_guessing), settings);
                return Some(if size == SUPERBOOTS_SIZE { Origin::Superboot } else { Origin::UBoot });
            }
        }
    }
    None
}

/// Takes the variables that were compiled into a U-Boot, as much of which as is still in flash.
pub(super) fn take_built_in(chip: &mut dyn Chip, settings: &mut Settings) -> Option<Origin> {
    let rest = if super::starts_stepstone(chip) { super::FIRST_PLACE } else { 0 };
    // Whatever else a build sets, the list opens with the first of these, and the second comes soon after.
    let start = find(chip, rest, b"bootargs=")?;
    find(chip, start, b"baudrate=").filter(|at| at - start < LONGEST_ENTRY as u32)?;
    take(&mut Reader::new(chip, start..PROGRAM_END), settings);
    Some(Origin::UBootBuiltIn)
}

fn reader(chip: &mut dyn Chip, start: u32, is_guessing: bool) -> Reader<'_> {
    let mut reader = Reader::new(chip, start..u32::MAX);
    if is_guessing {
        reader.expect(Protection::Ecc(Order::Soft));
    }
    reader
}

/// The size at which the CRC comes out right.
fn size(reader: &mut dyn Source, header: u32) -> Option<u32> {
    let mut stored = [0; CRC_SIZE as usize];
    reader.read(&mut stored).ok()?;
    reader.consume((header - CRC_SIZE) as usize);
    let (mut crc, mut size) = (Crc32::new(), header);
    while size < LARGEST {
        let piece = reader.peek().ok().filter(|piece| !piece.is_empty())?;
        let length = piece.len();
        crc.update(piece);
        reader.consume(length);
        size += length as u32;
        if size.is_multiple_of(SIZE_STEP) && crc.value() == u32::from_le_bytes(stored) {
            return Some(size);
        }
    }
    None
}

/// Sets each variable up to the empty entry.
#[inline(never)]
fn take(source: &mut dyn Source, settings: &mut Settings) {
    let (mut entry, mut length, mut byte) = ([0; LONGEST_ENTRY], 0, [0]);
    while source.read(&mut byte).is_ok() && (byte[0] != 0 || length != 0) {
        if byte[0] != 0 {
            if let Some(place) = entry.get_mut(length) {
                *place = byte[0];
            }
            length += 1;
            continue;
        }
        let text = entry.get(..core::mem::take(&mut length)).and_then(|entry| str::from_utf8(entry).ok());
        if let Some((name, value)) = text.and_then(|text| split_once(text, b'=')) {
            // A `bootcmd` must be judged before it is used.
            settings.set_if_room(if name == "bootcmd" { OLD_BOOTCMD } else { name }, value);
        }
    }
}

/// Where `text` first is in the old program, from `start` on. Its first byte must not come again in it.
fn find(chip: &mut dyn Chip, start: u32, text: &[u8]) -> Option<u32> {
    let mut reader = Reader::new(chip, start..PROGRAM_END);
    let (mut passed, mut matched) = (0, 0);
    loop {
        // Erased flash ends the program.
        let piece = reader.peek().ok().filter(|piece| piece.iter().any(|&byte| byte != 0xFF))?;
        for &byte in piece {
            passed += 1;
            matched = if byte == text[matched] { matched + 1 } else { usize::from(byte == text[0]) };
            if matched == text.len() {
                return Some(start + passed - text.len() as u32);
            }
        }
        let length = piece.len();
        reader.consume(length);
    }
}
