//! The mark that a root partition carries while it is being installed. Every boot looks for it.

use crate::partitions::Area;
use stepstone_nand::{self as nand, Chip, PageBuffer};

/// It is at the start of the partition's last good block, which is the last to be erased or written.
pub(crate) const MARK: &[u8] = b"Stepstone: install under way";

/// Whether an install into this root partition was cut short.
pub fn root_is_unfinished(chip: &mut dyn Chip, area: Area) -> Result<bool, nand::Error> {
    let Some(block) = nand::last_good(chip, area.range())? else { return Ok(false) };
    let geometry = chip.geometry();
    let mut page = PageBuffer::erased();
    chip.read_raw(geometry.first_page(block), &mut page)?;
    // A file system's pages are not ours to judge, so this read has no ECC, and allows for a worn bit instead.
    Ok(page.data(geometry).iter().zip(MARK).filter(|(found, wanted)| found != wanted).count() <= 1)
}
