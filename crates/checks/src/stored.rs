//! What is in flash already, which a new file has to get on with.

use crate::choice::{Choice, StoredRoot};
use crate::kernel::{self, Kernel, Workspace};
use crate::{Error, Review};
use stepstone_formats::image::{FileSystem, Kind};
use stepstone_io::source::Source;
use stepstone_nand::{self as nand, Chip, Protection, Reader, wear};
use stepstone_storage::partitions::{Area, Role, Table};
use stepstone_storage::settings::Settings;
use stepstone_storage::slots::Slot;
use stepstone_storage::stored_kernel;

/// The root of a slot, or of a board without slots, unless there is none.
pub(crate) fn root(
    chip: &mut dyn Chip,
    table: &Table,
    slot: Option<Slot>,
) -> Result<Option<StoredRoot>, nand::Error> {
    let geometry = chip.geometry();
    let Some((_, area)) = table.of_slot(Role::Root, slot.unwrap_or(Slot::A)) else { return Ok(None) };
    for block in nand::blocks(chip, area.range()) {
        if !chip.is_bad(block)? && !nand::is_erased(chip, geometry.first_page(block))? {
            let start = geometry.block_offset(block);
            let block = start..start + geometry.block_size();
            let system = Reader::new(chip, block.clone()).peek().map_or(FileSystem::Other, FileSystem::of);
            let order = match wear::scan(chip, block, &mut |_| true).map(|wear| wear.protection) {
                Ok(Some(Protection::Ecc(order))) => Some(order),
                _ => None,
            };
            return Ok(Some(StoredRoot { system, order }));
        }
    }
    Ok(None)
}

/// Whether a slot's kernel partition starts with anything.
pub(crate) fn has_kernel(chip: &mut dyn Chip, table: &Table, slot: Slot) -> bool {
    table.of_slot(Role::Kernel, slot).is_some_and(|(_, area)| {
        Reader::new(chip, area.range()).peek().is_ok_and(|head| Kind::of(head) != Kind::Blank)
    })
}

/// The kernel that a root for `slot` would be started by. An empty slot is likely to get one like the other's.
pub(crate) fn kernel(
    chip: &mut dyn Chip,
    table: &Table,
    slot: Option<Slot>,
    workspace: &mut Workspace,
) -> Option<Kernel> {
    let slots = [Some(slot.unwrap_or(Slot::A)), slot.map(Slot::other)].into_iter().flatten();
    let mut areas = slots.filter_map(|slot| table.of_slot(Role::Kernel, slot));
    areas.find_map(|(_, area)| examine(chip, area, "", workspace).ok())
}

/// Does all that booting the kernel in `area` would do, but for the jump.
pub fn examine(
    chip: &mut dyn Chip,
    area: Area,
    command_line: &str,
    workspace: &mut Workspace,
) -> Result<Kernel, kernel::Error> {
    // A boot may take another route through the blocks than the usual one.
    let (_, reading) = stored_kernel::examine(chip, area.range());
    let length =
        stepstone_fit::fetch(&mut Reader::along(chip, area.range(), reading.route()), workspace.room)?;
    let (file, mut rest) = workspace.split(length as usize);
    kernel::examine(file, command_line, &mut rest)
}

/// Judges a system that is installed: whether `kernel` can mount the root of its slot with these settings.
pub fn review(
    chip: &mut dyn Chip,
    settings: &Settings,
    kernel: &Kernel,
    slot: Option<Slot>,
) -> Result<Review, Error> {
    let table = Table::of(settings, chip.geometry())?;
    let root = root(chip, &table, slot)?;
    let mut choice = Choice::new(settings, &table, chip.geometry(), slot).choosing_nothing();
    choice.for_kernel(Some(kernel), false)?;
    choice.keeping_root(kernel, root);
    Ok(choice.review)
}

/// Refuses to give two slots to a board whose kernel would not see them.
pub fn check_slots(chip: &mut dyn Chip, table: &Table, workspace: &mut Workspace) -> Result<(), Error> {
    match kernel(chip, table, None, workspace).map(|kernel| kernel.inside) {
        Some(kernel::Inside::Linux(linux)) if linux.has_flash_driver && !linux.obeys_mtdparts => {
            Err(Error::IgnoresSlots)
        }
        _ => Ok(()),
    }
}
