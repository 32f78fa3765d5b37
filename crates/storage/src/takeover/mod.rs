//! Taking over what another loader left in the flash, on a board that has no settings of ours.
//!
//! There are two depths. [`glance`] finds what a boot needs: the command line, the machine number and the
//! kernel. It is all that the small loader has room for. [`examine`] goes on to check the partitions against
//! the flash, and to judge the old `bootcmd`. Neither writes anything.
//!
//! | Module | Knows |
//! |---|---|
//! | `vivi` | the parameter block of vivi, supervivi and vboot |
//! | `environment` | U-Boot's environment, which Superboot uses too |
//! | `contents` | what a kernel and a file system look like in flash |
//! | `factory` | the layouts that boards are sold with |
//! | `layout` | which table to believe, and what to do without one |
//! | `bootcmd` | whether an old `bootcmd` can stay |
//! | `tree` | the JZ2440's device tree, which lies where our second settings copy belongs |
//! | `hazard` | when erasing a partition could destroy something else |

mod bootcmd;
mod contents;
mod environment;
mod factory;
mod found;
mod hazard;
mod layout;
mod origin;
pub mod tree;
mod vivi;

pub use factory::{MTDPARTS_GUESS, layout_is_a_guess};
pub use found::{Found, Report};
pub use hazard::{Hazard, hazard};
pub use origin::Origin;

use crate::boards::MINI2440;
use crate::partitions::{FIXED_END, Table};
use crate::settings::Settings;
use crate::settings::chosen::{BOOTARGS, OLD_BOOTARGS};
use contents::Kernel;
use stepstone_formats::linux::COMMAND_LINE_MAX;
use stepstone_formats::program;
use stepstone_nand::{Chip, PageBuffer};

/// The lowest start of old settings: a loader of 128 KiB comes before it.
const FIRST_PLACE: u32 = 0x2_0000;

/// Changes the defaults in `settings` to what the board booted with before, as far as a quick look tells.
pub fn glance(chip: &mut dyn Chip, settings: &mut Settings) -> Found {
    let (origin, kernel) = search(chip, settings);
    Found { origin, new_layout: factory::recognise(chip, settings, origin, kernel) }.noted_in(settings)
}

/// Changes the defaults in `settings` to all that the board had before.
///
/// `is_command` tells whether the shell has a command, and `has_full_loader` whether a layout has room for one.
pub fn examine(
    chip: &mut dyn Chip,
    settings: &mut Settings,
    is_command: &dyn Fn(&str) -> bool,
    has_full_loader: &dyn Fn(&Table) -> bool,
) -> Found {
    let (saved, kernel) = search(chip, settings);
    let origin = saved.or_else(|| environment::take_built_in(chip, settings));
    environment::leave_out_its_own(settings);
    layout::set_aside(settings);
    factory::recognise(chip, settings, origin, kernel);
    let new_layout = layout::choose(chip, settings, origin, kernel) || settings.get("board").is_some();
    let has_shell = Table::of(settings, chip.geometry()).is_ok_and(|table| has_full_loader(&table));
    let found = Found { origin, new_layout };
    if let Some(line) = settings.get(BOOTARGS.name).filter(|_| found.is_something()) {
        let line = heapless::String::<COMMAND_LINE_MAX>::try_from(line).unwrap_or_default();
        settings.set_if_room(OLD_BOOTARGS, &line);
    }
    bootcmd::adopt(settings, origin, is_command, has_shell);
    found.noted_in(settings)
}

/// Walks up the flash as far as the kernel, and takes the first old settings on the way.
#[inline(never)]
fn search(chip: &mut dyn Chip, settings: &mut Settings) -> (Option<Origin>, Kernel) {
    // So that it shows which of these the old settings have.
    for (name, _) in MINI2440.defaults(chip.geometry()) {
        settings.remove(name);
    }
    let (step, head) = (contents::step(chip), &mut PageBuffer::erased());
    let mut origin = vivi::take_parameters(chip, settings);
    let (mut place, mut after_last_good) = (FIRST_PLACE, FIXED_END);
    while place <= factory::TQ2440S_KERNEL {
        if contents::read_head(chip, place..place + step, head) {
            // A partition that opens with bad blocks starts before its kernel does.
            if let Some(kernel) =
                Kernel::of(head, place.min(after_last_good)).filter(|_| place >= factory::VIVIS_KERNEL)
            {
                return (origin, kernel);
            }
            if origin.is_none() {
                origin = environment::take_saved(chip, settings, place, head);
            }
            after_last_good = FIXED_END.max(place + step);
        }
        place += step;
    }
    (origin, Kernel::MISSING)
}

/// Whether NAND starts with a program of ours, so that no other loader needs the blocks of the settings.
pub fn starts_stepstone(chip: &mut dyn Chip) -> bool {
    program::Header::read(contents::data(&contents::head(chip, 0..1))).is_ok()
}
