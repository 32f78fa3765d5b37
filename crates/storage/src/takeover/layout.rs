//! Choosing the partitions: an old table if the flash bears it out, or else what the flash shows.
//!
//! Old tables are often wrong. supervivi's says 2 MiB for the kernel whatever was burned since, and most kernels
//! have a table of their own, in which the partitions have other numbers than in the loader's.

use super::contents::{Kernel, data, first_file_system, head, opens_file_system, step};
use super::factory::{EARLY_ROOT, MTDPARTS_GUESS, TQ2440S_KERNEL, USUAL_ROOT, VIVIS_KERNEL, was_reinstalled};
use super::{Origin, tree, vivi};
use crate::partitions::{
    FIXED_END, KERNEL_SIZE, MOST, Role, Table, Text, default_mtdparts, describe, loader_area,
};
use crate::settings::Settings;
use core::ops::Range;
use stepstone_io::number::decimal;
use stepstone_nand::{Chip, Geometry};

/// Holds an old `mtdparts` that is not in use.
const OLD_MTDPARTS: &str = "old_mtdparts";

/// From the kernel's start to the root's, in the other layouts that boards are sold with. A kernel and a file system
/// at such a pair of places are as good as a table.
const AS_SOLD: [Range<u32>; 5] = [
    FIXED_END..EARLY_ROOT,
    FIXED_END..BAREBOXS_ROOT,
    VIVIS_KERNEL..VIVIS_KERNEL + (2 << 20),
    TQ2440S_KERNEL..TQ2440S_KERNEL + (2 << 20),
    TQ2440S_KERNEL..TQ2440S_KERNEL + (3 << 20),
];
const BAREBOXS_ROOT: u32 = 0x1E_0000;

/// How far beyond the kernel's start the root is looked for.
const REACH: u32 = 8 << 20;

/// Where roots often start that lie within the default layout's kernel partition.
const EARLY_ROOTS: [u32; 3] = [BAREBOXS_ROOT, EARLY_ROOT, FIXED_END + (3 << 20)];

/// Keeps a copy of the old `mtdparts`, which [`choose`] removes again if it takes that table.
pub(super) fn set_aside(settings: &mut Settings) {
    if let Some(Ok(old)) = settings.get("mtdparts").map(Text::try_from) {
        settings.set_if_room(OLD_MTDPARTS, &old);
    }
}

/// Sets `mtdparts`, and returns whether it is not simply the default.
pub(super) fn choose(
    chip: &mut dyn Chip,
    settings: &mut Settings,
    origin: Option<Origin>,
    kernel: Kernel,
) -> bool {
    let in_bootargs = settings
        .get("bootargs")
        .and_then(|bootargs| bootargs.split_ascii_whitespace().find(|word| word.starts_with("mtdparts=")));
    let [in_bootargs, saved] =
        [in_bootargs, settings.get(OLD_MTDPARTS)].map(|text| Text::try_from(text?).ok());
    let as_sold =
        settings.get("mtdparts").filter(|_| tree::is_in_the_way(chip)).and_then(|text| text.try_into().ok());
    let candidates = [in_bootargs, saved.clone(), vivi::partitions(chip), as_sold];
    let (mtdparts, is_sure) =
        match candidates.into_iter().flatten().find(|table| is_borne_out(chip, table, kernel)) {
            Some(table) => {
                if saved.as_ref() == Some(&table) {
                    settings.remove(OLD_MTDPARTS);
                }
                (Some(renumbered(chip, &table, settings).unwrap_or(table)), true)
            }
            None => survey(chip, settings, origin, kernel),
        };
    let usual = default_mtdparts(chip.geometry());
    let mtdparts = mtdparts.as_deref().unwrap_or(usual);
    settings.set_if_room("mtdparts", mtdparts);
    settings.set_if_room(MTDPARTS_GUESS, if is_sure { "" } else { mtdparts });
    mtdparts != usual || !is_sure
}

/// Whether the table's kernel partition holds all of the kernel, and no file system.
fn is_borne_out(chip: &mut dyn Chip, mtdparts: &str, kernel: Kernel) -> bool {
    let Ok(area) = Table::parse(mtdparts, chip.geometry()).and_then(|table| table.find("kernel")) else {
        return false;
    };
    let (start, end) =
        if kernel.is_missing() { (area.start, area.start) } else { (kernel.start, kernel.end) };
    start == area.start && end <= area.end && first_file_system(chip, end..area.end).is_none()
}

/// The table with its root at the number that `bootargs` gives, if it is further down the list. The partitions
/// that Linux evidently does not know move to the end.
fn renumbered(chip: &mut dyn Chip, mtdparts: &str, settings: &Settings) -> Option<Text> {
    let table = Table::parse(mtdparts, chip.geometry()).ok()?;
    let (wanted, root) = (root_number(settings)?, table.find("root").ok()?);
    let mut list = heapless::Vec::<_, MOST>::from_slice(table.partitions()).ok()?;
    if opens_file_system(chip, list.get(wanted)?.area.start) {
        return None;
    }
    loop {
        let root_at = list.iter().position(|partition| partition.area == root)?;
        if root_at == wanted {
            let list: heapless::Vec<_, MOST> = list.iter().map(|one| (one.name, one.area.range())).collect();
            return describe(&list, chip.geometry());
        }
        let is_spare = |role| !matches!(role, Role::Loader | Role::Kernel);
        let spare = list[..root_at].iter().rposition(|partition| is_spare(partition.area.role))?;
        list[spare..].rotate_left(1);
    }
}

/// The table that the flash suggests, unless it is the default one, and whether that is certain.
fn survey(
    chip: &mut dyn Chip,
    settings: &Settings,
    origin: Option<Origin>,
    kernel: Kernel,
) -> (Option<Text>, bool) {
    let Kernel { start, end, .. } = kernel;
    let suits_default = start == FIXED_END && end <= USUAL_ROOT;
    let first = first_file_system(chip, end.max(start + 1)..start + REACH).map(|first| {
        // See `opens_file_system`.
        let before = first - step(chip);
        let is_known = (suits_default && before == USUAL_ROOT) || AS_SOLD.contains(&(start..before));
        if is_known && before >= end && opens_file_system(chip, before) { before } else { first }
    });
    let (root, is_sure) = match first {
        Some(USUAL_ROOT) if suits_default => (USUAL_ROOT, true),
        // A file system erases blocks as it goes, its first one too. Only U-Boot's users move the root up.
        Some(USUAL_ROOT..) if suits_default => {
            (USUAL_ROOT, !matches!(origin, Some(Origin::UBoot | Origin::UBootBuiltIn)))
        }
        Some(_) if origin.is_none() && suits_default && was_reinstalled(chip, kernel) => (USUAL_ROOT, false),
        Some(root) => (root, AS_SOLD.contains(&(start..root))),
        // Without a kernel, what lies there is more likely the rest of one whose install was cut short.
        None if suits_default => (
            USUAL_ROOT,
            kernel.is_missing() || !EARLY_ROOTS.iter().any(|&root| root >= end && is_written(chip, root)),
        ),
        None => (start + KERNEL_SIZE, false),
    };
    let is_default = (start, root) == (FIXED_END, USUAL_ROOT) && root_number(settings) != Some(2);
    let table = plain(start..root, settings, chip.geometry()).filter(|_| !is_default);
    (table.filter(|table| Table::parse(table, chip.geometry()).is_ok()), is_sure)
}

/// A table of a kernel and the root after it, in which the root is the third or the fourth, as `bootargs` has it.
fn plain(kernel: Range<u32>, settings: &Settings, geometry: Geometry) -> Option<Text> {
    let (loader_end, fixed_end) = (loader_area(geometry).end, kernel.start.min(FIXED_END));
    let (root, kernel) = (("root", kernel.end..geometry.size()), ("kernel", kernel));
    if root_number(settings) == Some(2) {
        describe(&[("loader", 0..fixed_end), kernel, root], geometry)
    } else {
        describe(&[("loader", 0..loader_end), ("settings", loader_end..fixed_end), kernel, root], geometry)
    }
}

/// The number of the partition that `bootargs` names as the root.
fn root_number(settings: &Settings) -> Option<usize> {
    settings.get("bootargs")?.split_ascii_whitespace().find_map(|word| {
        let number = word.strip_prefix("root=/dev/mtdblock").or(word.strip_prefix("ubi.mtd="))?;
        Some(decimal(number.split(',').next()?)? as usize)
    })
}

fn is_written(chip: &mut dyn Chip, offset: u32) -> bool {
    /// Wear flips a few bits in erased pages too.
    const STRAY_BYTES: usize = 8;
    data(&head(chip, offset..u32::MAX)).iter().filter(|&&byte| byte != 0xFF).count() > STRAY_BYTES
}
