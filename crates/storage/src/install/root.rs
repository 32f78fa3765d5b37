//! What a root partition holds.

use crate::partitions::Area;
use stepstone_nand::{self as nand, Chip, YAFFS2_CHUNK};

/// The length of a YAFFS2 image without the padding that XMODEM adds.
pub(super) fn yaffs2_length(file: &[u8], total: u32) -> u32 {
    let whole = total - total % YAFFS2_CHUNK as u32;
    match file.get(whole as usize..) {
        Some(rest) if rest.iter().all(|&byte| byte == stepstone_transfer::modem::PADDING) => whole,
        _ => total,
    }
}

/// Whether any good block of an area has been written to.
pub fn holds_data(chip: &mut dyn Chip, area: Area) -> Result<bool, nand::Error> {
    let geometry = chip.geometry();
    for block in nand::blocks(chip, area.range()) {
        if !chip.is_bad(block)? && !nand::is_erased(chip, geometry.first_page(block))? {
            return Ok(true);
        }
    }
    Ok(false)
}
