//! What a board that has saved nothing runs with.

use super::{Error, Settings};
use crate::partitions;
use stepstone_nand::Geometry;
use stepstone_nand::ecc::Order;

/// The command line and the machine number are the factory's, so its kernel and root boot unchanged.
const DEFAULTS: [(&str, &str); 7] = [
    ("baudrate", "115200"),
    ("bootargs", "noinitrd root=/dev/mtdblock3 init=/linuxrc console=ttySAC0"),
    ("bootcmd", "bootnand"),
    ("bootdelay", "0"),
    ("loadaddr", "0x32000000"),
    ("machid", "0x7cf"),
    ("nand_ecc", Order::Soft.name()),
];

impl Settings {
    /// The variable that says whose settings these were before a takeover.
    pub const OLD_LOADER: &str = "old_loader";

    /// Replaces every variable with the defaults for a chip.
    pub fn reset(&mut self, geometry: Geometry) {
        self.clear();
        for (name, value) in DEFAULTS {
            self.set_default(name, value);
        }
        self.set_default("mtdparts", partitions::default_mtdparts(geometry));
    }

    /// The default of a variable, if it has one that is the same for every chip.
    pub fn default_of(name: &str) -> Option<&'static str> {
        DEFAULTS.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    fn set_default(&mut self, name: &str, value: &str) {
        let accepted = self.set(name, value).is_ok();
        debug_assert!(accepted);
    }

    /// Refuses values of `mtdparts` and `nand_ecc` that could not be used.
    pub fn check(&self, geometry: Geometry) -> Result<(), Error> {
        partitions::Table::of(self, geometry).map_err(Error::Partitions)?;
        self.ecc_order().map(drop)
    }

    /// The ECC order that writes use.
    pub fn ecc_order(&self) -> Result<Order, Error> {
        match self.get("nand_ecc").map(str::trim_ascii) {
            None | Some("soft") => Ok(Order::Soft),
            Some("hard") => Ok(Order::Hard),
            Some(_) => Err(Error::UnknownEcc),
        }
    }
}
