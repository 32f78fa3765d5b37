//! The systems that boards are sold with, and which board each stands for.
//!
//! A loader whose user never saved anything leaves no command line, and U-Boot never saves its machine number.
//! But where the kernel lies tells whose board it is. The small loader has all of this, so it is kept short.

use super::contents::{Kernel, opens_file_system};
use super::{Origin, tree};
use crate::boards::{JZ2440, MINI2440, Model, ROOT_IN_MTD2, TQ2440};
use crate::partitions::{FIXED_END, KERNEL_SIZE, Table};
use crate::settings::Settings;
use stepstone_nand::Chip;

/// Holds the same as `mtdparts` for as long as that is only a guess.
pub const MTDPARTS_GUESS: &str = "mtdparts_guess";

/// Where the root starts in the default layout, and in the older one with 2 MiB for the kernel.
pub(super) const USUAL_ROOT: u32 = FIXED_END + KERNEL_SIZE;
pub(super) const EARLY_ROOT: u32 = 0x26_0000;

/// Where the kernel starts under the other loaders.
pub(super) const VIVIS_KERNEL: u32 = 0x5_0000;
const KERNEL_AFTER_TREE: u32 = 0x8_0000;
pub(super) const TQ2440S_KERNEL: u32 = 0x20_0000;

/// Settings that differ from the board's defaults.
type Differences = &'static [(&'static str, &'static str)];

const WITH_TREE: Differences = &[
    ("bootargs", "noinitrd root=/dev/mtdblock4 rw init=/linuxrc console=ttySAC0"),
    ("mtdparts", "nand:256k(bootloader),128k(device_tree),128k(params),4m(kernel),-(root)"),
];
const OLD_SUPERVIVI: Differences =
    &[("bootargs", ROOT_IN_MTD2), ("mtdparts", "nand:384k(loader),2m(kernel),-(root)")];
const VIVI: Differences = &[("bootargs", ROOT_IN_MTD2), ("machid", "0x30e")];

/// Whether nothing has confirmed the partitions yet.
pub fn layout_is_a_guess(settings: &Settings) -> bool {
    settings.get(MTDPARTS_GUESS).is_some_and(|guess| Some(guess) == settings.get("mtdparts"))
}

/// Sets the board, and fills in what the old settings left open. Returns whether that is other than the defaults.
#[inline(never)]
pub(super) fn recognise(
    chip: &mut dyn Chip,
    settings: &mut Settings,
    origin: Option<Origin>,
    kernel: Kernel,
) -> bool {
    let geometry = chip.geometry();
    // The U-Boots of the JZ2440 and the TQ2440 share this. Users give any board their layouts.
    let has_makers_uboot = settings.get("mtdids") == Some("nand0=nandflash0");
    let was_saved = !matches!(origin, None | Some(Origin::UBootBuiltIn));
    let (model, differences): (&Model, Differences) = match kernel.start {
        KERNEL_AFTER_TREE if tree::is_in_the_way(chip) => (&JZ2440, WITH_TREE),
        _ if was_saved && !has_makers_uboot => (&MINI2440, &[]),
        TQ2440S_KERNEL => (&TQ2440, &[]),
        _ if has_makers_uboot => (&JZ2440, &[]),
        VIVIS_KERNEL => (&MINI2440, VIVI),
        FIXED_END
            if kernel.end <= EARLY_ROOT
                && opens_file_system(chip, EARLY_ROOT)
                && !was_reinstalled(chip, kernel) =>
        {
            if kernel.is_uimage && !kernel.is_ours {
                (&JZ2440, &[])
            } else {
                (&MINI2440, OLD_SUPERVIVI)
            }
        }
        _ => (&MINI2440, &[]),
    };
    let mut is_guess = was_saved && settings.get("mtdparts").is_none();
    settings.set_if_room("board", model.setting());
    for list in [differences, &model.defaults(geometry)] {
        for (name, value) in list {
            if settings.get(name).is_none() {
                settings.set_if_room(name, value);
            }
        }
    }

    let area = Table::of(settings, geometry).and_then(|table| table.find("kernel"));
    let mut mtdparts = heapless::String::<96>::new();
    if area.is_ok_and(|area| area.start == kernel.start || kernel.is_missing()) {
        _ = mtdparts.push_str(settings.get("mtdparts").unwrap_or(""));
    } else {
        _ = ufmt::uwrite!(
            mtdparts,
            "nand:256k(loader),{}k(settings),5m(kernel),-(root)",
            (kernel.start >> 10) - 256
        );
        settings.set_if_room("mtdparts", &mtdparts);
        is_guess = true;
    }
    if is_guess {
        settings.set_if_room(MTDPARTS_GUESS, &mtdparts);
    }
    is_guess || !model.setting().is_empty() || !differences.is_empty()
}

/// Whether Stepstone has installed a whole system in the default layout. Pieces of an older root may lie between.
pub(super) fn was_reinstalled(chip: &mut dyn Chip, kernel: Kernel) -> bool {
    kernel.is_ours && opens_file_system(chip, USUAL_ROOT)
}
