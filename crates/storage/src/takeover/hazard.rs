//! When erasing a partition by its name could destroy something that is not part of it.

use super::contents::first_file_system;
use super::factory::layout_is_a_guess;
use super::tree;
use crate::partitions::{Area, Role};
use crate::settings::Settings;
use stepstone_nand::Chip;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// A reason to ask before erasing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// The partitions were guessed from what is in the flash.
    Guess,
    /// A file system has blocks from this offset on, within the kernel's partition.
    FileSystem(u32),
    /// The JZ2440's device tree is still among the settings.
    DeviceTree,
}

/// What speaks against erasing the first `length` bytes of `area`.
pub fn hazard(chip: &mut dyn Chip, settings: &Settings, area: Area, length: u32) -> Option<Hazard> {
    match area.role {
        Role::Loader => None,
        Role::Settings => tree::is_in_the_way(chip).then_some(Hazard::DeviceTree),
        _ if layout_is_a_guess(settings) => Some(Hazard::Guess),
        Role::Kernel => {
            first_file_system(chip, area.start..area.start + length.min(area.size())).map(Hazard::FileSystem)
        }
        _ => None,
    }
}

impl uDisplay for Hazard {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Guess => f.write_str(
                "the partitions are a guess, since the old loader saved none; compare mtdparts with \
                 Linux's /proc/mtd, then correct it, or type setenv mtdparts_guess if it is right",
            ),
            Self::FileSystem(offset) => {
                uwrite!(f, "a file system starts at {:#x}, inside this partition; check mtdparts", offset)
            }
            Self::DeviceTree => {
                f.write_str("the device tree is still there; install loader moves it to safety")
            }
        }
    }
}
