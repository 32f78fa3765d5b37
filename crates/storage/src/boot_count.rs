//! U-Boot's boot counter on a board with one system. With two, [`crate::slots`] keeps the same variables.

use crate::settings::{self, Settings};
use stepstone_nand::Chip;

/// Whether a system is on trial.
pub fn is_counting(settings: &Settings) -> bool {
    settings.decimal("upgrade_available").is_some_and(|flag| flag != 0)
}

/// Counts a boot in flash, and says whether it is past `bootlimit`.
pub fn count(chip: &mut dyn Chip, settings: &mut Settings) -> Result<bool, settings::Error> {
    let count = settings.decimal("bootcount").unwrap_or(0).saturating_add(1);
    settings.set_decimal("bootcount", count)?;
    settings::save_only(chip, settings, &["bootcount"])?;
    Ok(settings.decimal("bootlimit").is_some_and(|limit| limit > 0 && count > limit))
}
