//! What shows that a root partition is being installed. Every boot looks for it.
//!
//! The partition's last good block carries a mark, which is written first and erased last. If the old root or
//! the new one needs that block too, a note in the settings covers the whole install, since a save is done or
//! not done. With two slots, the slot's own state does that.

use super::Error;
use crate::partitions::Area;
use crate::settings::{self, Settings};
use stepstone_nand::ecc::Order;
use stepstone_nand::{self as nand, Chip, Method, PageBuffer, WriteError, Writer};

const MARK: &[u8] = b"Stepstone: install under way";
const NOTE: &str = "root_unfinished";
/// A root that leaves fewer blocks than this free may need the last one, should others fail.
const MARGIN: u32 = 8;

/// Whether an install into this root partition was cut short.
pub fn root_is_unfinished(chip: &mut dyn Chip, settings: &Settings, area: Area) -> Result<bool, nand::Error> {
    if area.slot.is_none() && settings.get(NOTE).is_some() {
        return Ok(true);
    }
    let Some(block) = nand::last_good(chip, area.range())? else { return Ok(false) };
    let geometry = chip.geometry();
    let mut page = PageBuffer::erased();
    chip.read_raw(geometry.first_page(block), &mut page)?;
    // A file system's pages are not ours to judge, so this read has no ECC, and allows for a worn bit instead.
    Ok(page.data(geometry).iter().zip(MARK).filter(|(found, wanted)| found != wanted).count() <= 1)
}

/// Marks the partition before `root` writes to it. `settings` is given if a boot would otherwise use this root.
pub(super) fn mark(
    chip: &mut dyn Chip,
    mut settings: Option<&mut Settings>,
    area: Area,
    order: Order,
    root: &mut Writer,
) -> Result<(), Error> {
    let geometry = chip.geometry();
    while let Some(block) = nand::last_good(chip, area.range())? {
        let start = geometry.block_offset(block);
        if settings.is_some()
            && !(root.fits_before(chip, start.saturating_sub(MARGIN * geometry.block_size()))
                && nand::is_unused(chip, block)?)
            && let Some(settings) = settings.take()
        {
            save_note(chip, settings, "1")?;
        }
        let method = Method { order, erase: true, yaffs2: false };
        let mut mark = Writer::new(chip, start..area.end, MARK.len() as u32, method)?;
        match mark.write(chip, MARK, &mut |_| true) {
            Err(WriteError::NoRoom(_)) => root.retired += mark.retired,
            outcome => {
                if settings.is_some() {
                    root.stop_at(start);
                }
                return Ok(outcome?);
            }
        }
    }
    Ok(())
}

/// Takes back the note, once the root partition has been written or erased to its end.
pub fn root_is_finished(chip: &mut dyn Chip, settings: &mut Settings) -> Result<(), Error> {
    if settings.get(NOTE).is_some() { save_note(chip, settings, "") } else { Ok(()) }
}

fn save_note(chip: &mut dyn Chip, settings: &mut Settings, value: &str) -> Result<(), Error> {
    let mut changed = settings.clone();
    // Writing the note is of no use unless it can also be taken back.
    let room = if value.is_empty() { Ok(()) } else { settings::require_saves(chip, 2) };
    room.and_then(|()| changed.set(NOTE, value))
        .and_then(|()| settings::save_only(chip, &changed, &[NOTE]))
        .map_err(Error::Settings)?;
    settings.clone_from(&changed);
    Ok(())
}
