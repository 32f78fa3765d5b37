//! Where the data in flash lie: what a change of `mtdparts` would do to them, and how a whole chip is copied.

use alloc::vec::Vec;
use core::ops::Range;
use stepstone_nand::{self as nand, Chip, Geometry};
use stepstone_storage::install::holds_data;
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::{Area, FIXED_END, Partition, Role, Table, loader_area};

/// Where the factory's loader ends and its parameters start.
const FACTORY_PARAMETERS: u32 = 0x4_0000;
/// A chip may lose one block in fifty. A file in which more than one in this many is marked is of no chip.
const BAD_ONE_IN: u32 = 4;

/// The first partition of `old` whose data would be out of reach or in danger under `new`.
///
/// Data is safe if some partition starts where it does, loses none of it, and takes in nothing else: a file system
/// would mount that as part of itself.
pub fn stranded<'a>(
    chip: &mut dyn Chip,
    old: &Table<'a>,
    new: &Table,
) -> Result<Option<&'a str>, nand::Error> {
    stranded_unless(chip, old, new, &|_| false)
}

/// Like [`stranded`], but it passes over each partition that `is_replaced`.
pub fn stranded_unless<'a>(
    chip: &mut dyn Chip,
    old: &Table<'a>,
    new: &Table,
    is_replaced: &dyn Fn(Role) -> bool,
) -> Result<Option<&'a str>, nand::Error> {
    // The full loader moves by itself from the slots that it has borrowed.
    let borrowed = Place::of(old).filter(|place| place.lender.is_some() && place.stored(chip)[0].is_some());
    let borrowed = borrowed.map_or(0..0, |place| place.slots[0].start..place.slots[1].end);
    let mut is_used = |area: Area| {
        let [end, start] = [borrowed.start, borrowed.end].map(|edge| edge.clamp(area.start, area.end));
        Ok(holds_data(chip, Area { end, ..area })? || holds_data(chip, Area { start, ..area })?)
    };
    for &Partition { name, area } in old.partitions() {
        let heir =
            new.partitions().iter().map(|partition| partition.area).find(|heir| heir.start == area.start);
        let is_loaders = matches!(area.role, Role::Loader | Role::Settings | Role::LoaderSlots);
        if is_loaders
            || is_replaced(area.role)
            || heir.is_some_and(|heir| heir.end == area.end)
            || !is_used(area)?
        {
            continue;
        }
        let between =
            heir.map(|heir| Area { start: heir.end.min(area.end), end: heir.end.max(area.end), ..area });
        if between.map_or(Ok(true), &mut is_used)? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// Whether a file in which this many blocks are `marked` as bad can be the image of a chip.
pub fn could_be_a_chip(geometry: Geometry, marked: u32) -> bool {
    marked <= geometry.blocks() / BAD_ONE_IN
}

/// Cuts an image into the parts within which blocks may move round bad ones: its partitions, its loader slots and splash, and
/// what lies between. They come in the order for writing, so that nothing can start before all that it needs is there.
pub fn parts(image: &mut dyn Chip, table: &Table, has_settings: bool) -> Vec<(Range<u32>, Role)> {
    let geometry = image.geometry();
    let areas = || table.partitions().iter().map(|partition| partition.area);
    // Each loader slot is found at its own start, also if it is borrowed from the kernel's partition.
    let slots: Vec<_> = Place::find(image, table).into_iter().flatten().map(|slot| slot.range).collect();
    let settings_start = if has_settings { loader_area(geometry).end } else { FACTORY_PARAMETERS };
    let splash = stepstone_splash::Stored::find(image, table).map(|splash| splash.range);
    let ranges = areas().map(Area::range).chain(slots.iter().cloned()).chain(splash);
    let edges = ranges.flat_map(|range| [range.start, range.end]).filter(|&edge| edge > FIXED_END);
    let edges: Vec<_> = edges.chain([settings_start, FIXED_END, geometry.size()]).collect();

    let (mut parts, mut start) = (Vec::new(), 0);
    while let Some(&end) = edges.iter().filter(|&&edge| edge > start).min() {
        let role = match start {
            0 => Role::Loader,
            1..FIXED_END => Role::Settings,
            _ if slots.contains(&(start..end)) => Role::LoaderSlots,
            _ => areas().find(|area| area.start == start).map_or(Role::Other, |area| area.role),
        };
        let turn = |role| {
            [Role::Settings, Role::Kernel, Role::LoaderSlots, Role::Loader].iter().position(|&it| it == role)
        };
        let place = parts.iter().take_while(|&&(_, earlier)| turn(earlier) <= turn(role)).count();
        parts.insert(place, (start..end, role));
        start = end;
    }
    parts
}
