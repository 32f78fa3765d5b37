//! The settings that an install works out from the files, and how they are told from those that the user set.
//!
//! Beside `nand_ecc`, say, an install leaves `chosen_nand_ecc` with the same value. While the two agree, or
//! `nand_ecc` has its default or is not set, the next install may choose again. Any other value is the user's.

use super::Settings;
use crate::partitions::Slot;
use stepstone_nand::Geometry;

/// A setting that an install can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choosable {
    /// Its name.
    pub name: &'static str,
    /// The variable that holds what was last chosen.
    pub record: &'static str,
}

/// The ECC's order, which the kernel tells.
pub const NAND_ECC: Choosable = Choosable { name: "nand_ecc", record: "chosen_nand_ecc" };
/// The machine number, which the kernel tells.
pub const MACHID: Choosable = Choosable { name: "machid", record: "chosen_machid" };
/// The command line, which the root tells.
pub const BOOTARGS: Choosable = Choosable { name: "bootargs", record: "chosen_bootargs" };

/// Holds the `bootargs` that were taken over. They were set for the old root, so they may give way to a new one.
pub const OLD_BOOTARGS: &str = "old_bootargs";

impl Choosable {
    /// All of them.
    pub const ALL: [Self; 3] = [NAND_ECC, MACHID, BOOTARGS];

    /// Whether the user has left it to be chosen.
    pub fn is_open(self, settings: &Settings) -> bool {
        let value = settings.get(self.name);
        value.is_none() || value == settings.get(self.record).or(Settings::default_of(self.name))
    }

    /// Whether it has the value that the setting `board` gave it, and the user has not made that their own.
    pub fn came_with_board(self, settings: &Settings, geometry: Geometry) -> bool {
        settings.get(self.record).is_none()
            && settings.get(self.name) == self.boards_default(settings, geometry)
    }

    /// The value that the setting `board` gives it, if any.
    pub fn boards_default(self, settings: &Settings, geometry: Geometry) -> Option<&'static str> {
        settings
            .board()
            .defaults(geometry)
            .into_iter()
            .find(|(name, _)| *name == self.name)
            .map(|(_, value)| value)
    }
}

/// The variable that holds a slot's own command line, if its root needs another than the other slot's.
pub fn slot_bootargs(slot: Slot) -> &'static str {
    match slot {
        Slot::A => "chosen_bootargs_a",
        Slot::B => "chosen_bootargs_b",
    }
}

/// The `bootargs` that are in force for a slot, or for a board without slots.
pub fn bootargs(settings: &Settings, slot: Option<Slot>) -> &str {
    let own = slot.and_then(|slot| settings.get(slot_bootargs(slot))).filter(|_| BOOTARGS.is_open(settings));
    own.or_else(|| settings.get(BOOTARGS.name)).unwrap_or("")
}
