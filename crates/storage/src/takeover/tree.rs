//! The JZ2440's device tree, whose partition is the block of our second settings copy.
//!
//! No save touches that block while it holds a tree. The full loader moves the tree to the partition of U-Boot's
//! environment, in steps that a power cut cannot spoil:
//!
//! | Step | 0x20000 | 0x40000 | 0x60000 |
//! |---|---|---|---|
//! | before | the end of U-Boot | **the tree** | **U-Boot's settings** |
//! | 1 | **our settings** | **the tree** | U-Boot's settings |
//! | 2 | **our settings** | **the tree** | the tree |
//! | 3 | **our settings** | our settings | **the tree** |

use super::contents::{data, head};
use crate::partitions::{Area, Table, settings_areas};
use crate::settings::{self, Error, Settings};
use core::ops::Range;
use stepstone_formats::image::device_tree_length;
use stepstone_io::source::{self, Source};
use stepstone_nand::{self as nand, Chip, MAX_PAGE, Method, Reader, Writer};

/// Whether a tree is in the second settings copy's block.
pub fn is_in_the_way(chip: &mut dyn Chip) -> bool {
    let place = old_place(chip);
    length_at(chip, place).is_some()
}

/// The bytes of flash that hold the tree for a layout whose tree belongs in `home`, and its length.
///
/// A tree has no checksum. But one that a power cut caught while it was copied or erased needs its ECC, if it can
/// be read at all, and the other does not.
pub fn find(chip: &mut dyn Chip, home: Area) -> Option<(Range<u32>, u32)> {
    let (mut best, mut fewest) = (None, u32::MAX);
    for range in [old_place(chip), home.range()] {
        let Some(length) = length_at(chip, range.clone()) else { continue };
        let (mut reader, mut last) = (Reader::new(chip, range.clone()), [0]);
        // A tree ends in a name's NUL, or in padding.
        let is_whole =
            reader.skip(length as usize - 1).and_then(|()| reader.read(&mut last)).is_ok() && last != [0xFF];
        if is_whole && reader.repaired_bits() < fewest {
            (best, fewest) = (Some((range, length)), reader.repaired_bits());
        }
    }
    best
}

/// Moves the tree, if it is in the way and our settings are saved. Returns where it went.
pub fn rescue(chip: &mut dyn Chip) -> Result<Option<u32>, Error> {
    let (place, saved) = (old_place(chip), &mut Settings::new());
    if !is_in_the_way(chip) || settings::load(chip, saved).current.is_none() {
        return Ok(None);
    }
    let Some(home) = Table::of(saved, chip.geometry()).ok().and_then(|table| table.device_tree()) else {
        return Ok(None);
    };
    let Some((best, length)) = find(chip, home) else { return Ok(None) };
    if best == place {
        copy(chip, best, home.range(), length, saved)?;
    }
    nand::erase(chip, place, &mut |_| true)?;
    settings::save(chip, saved)?;
    Ok(Some(home.start))
}

fn old_place(chip: &dyn Chip) -> Range<u32> {
    let [_, second] = settings_areas(chip.geometry());
    second
}

fn length_at(chip: &mut dyn Chip, range: Range<u32>) -> Option<u32> {
    device_tree_length(data(&head(chip, range.clone())))
        .filter(|&length| (1..=range.end - range.start).contains(&length))
}

/// Copies a page at a time, which needs no room for the whole.
fn copy(
    chip: &mut dyn Chip,
    from: Range<u32>,
    to: Range<u32>,
    length: u32,
    saved: &Settings,
) -> Result<(), Error> {
    let block = nand::first_good(chip, to)?.ok_or(Error::NoGoodBlock)?;
    let start = chip.geometry().block_offset(block);
    let end = start + chip.geometry().block_size();
    for done in (0..length).step_by(MAX_PAGE) {
        let page = &mut [0; MAX_PAGE];
        if let Err(source::Error::Flash(error)) = Reader::new(chip, from.start + done..from.end).read(page) {
            return Err(error.into());
        }
        let method = Method { order: saved.ecc_order()?, erase: done == 0, yaffs2: false };
        Writer::new(chip, start + done..end, MAX_PAGE as u32, method)?.write(chip, page, &mut |_| true)?;
    }
    Ok(())
}
