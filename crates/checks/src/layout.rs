//! What a change of `mtdparts` would do to the data in flash.

use stepstone_nand::{self as nand, Chip};
use stepstone_storage::install::holds_data;
use stepstone_storage::partitions::{Area, Partition, Role, Table};

/// The first partition of `old` whose data would be out of reach or in danger under `new`.
///
/// Data is safe if some partition starts where it does, loses none of it, and takes in nothing else: a file system
/// would mount that as part of itself.
pub fn stranded<'a>(
    chip: &mut dyn Chip,
    old: &Table<'a>,
    new: &Table,
) -> Result<Option<&'a str>, nand::Error> {
    for &Partition { name, area } in old.partitions() {
        let heir =
            new.partitions().iter().map(|partition| partition.area).find(|heir| heir.start == area.start);
        let is_fixed = matches!(area.role, Role::Loader | Role::Settings);
        if is_fixed || heir.is_some_and(|heir| heir.end == area.end) || !holds_data(chip, area)? {
            continue;
        }
        let between =
            heir.map(|heir| Area { start: heir.end.min(area.end), end: heir.end.max(area.end), ..area });
        if between.map_or(Ok(true), |between| holds_data(chip, between))? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
