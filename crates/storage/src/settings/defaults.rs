//! What a board that has saved nothing runs with.

use super::{Error, Settings};
use crate::boards::{self, MINI2440, Model};
use crate::partitions;
use stepstone_nand::Geometry;
use stepstone_nand::ecc::Order;

const DEFAULTS: [(&str, &str); 5] = [
    ("baudrate", "115200"),
    ("bootcmd", "bootnand"),
    ("bootdelay", "0"),
    ("loadaddr", "0x32000000"),
    ("nand_ecc", Order::Soft.name()),
];

impl Settings {
    /// The variable that says whose settings these were before a takeover.
    pub const OLD_LOADER: &str = "old_loader";

    /// Replaces every variable with the defaults for a chip.
    pub fn reset(&mut self, geometry: Geometry) {
        self.reset_for(&MINI2440, geometry);
    }

    /// The default of a variable, if it has one that is the same for every chip.
    pub fn default_of(name: &str) -> Option<&'static str> {
        let mut all =
            DEFAULTS.into_iter().chain([("bootargs", MINI2440.bootargs), ("machid", MINI2440.machid)]);
        all.find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The same for any board.
    pub fn reset_for(&mut self, model: &Model, geometry: Geometry) {
        self.clear();
        for list in [&DEFAULTS[..], &model.defaults(geometry)] {
            list.iter().for_each(|(name, value)| self.set_if_room(name, value));
        }
        self.set_if_room("board", model.setting());
    }

    /// Sets a variable that can be done without.
    pub(crate) fn set_if_room(&mut self, name: &str, value: &str) {
        _ = self.set(name, value);
    }

    /// The board that the `board` setting names, or else the Mini2440.
    pub fn board(&self) -> &'static Model {
        boards::named(self.get("board")).unwrap_or(&MINI2440)
    }

    /// Sets `board`, and with it the settings that still have the defaults of the board before.
    pub fn set_board(&mut self, name: &str, geometry: Geometry) -> Result<(), boards::Unknown> {
        let name = Some(name).filter(|name| !name.is_empty());
        let (before, model) = (self.board(), boards::named(name).ok_or(boards::Unknown)?);
        for ((name, old), (_, new)) in before.defaults(geometry).into_iter().zip(model.defaults(geometry)) {
            if self.get(name) == Some(old) {
                self.set_if_room(name, new);
            }
        }
        self.set_if_room("board", name.unwrap_or(""));
        Ok(())
    }

    /// The value of `mtdparts`, or its default if it is not set.
    pub(crate) fn mtdparts(&self, geometry: Geometry) -> &str {
        self.get("mtdparts").unwrap_or(partitions::default_mtdparts(geometry))
    }

    /// Refuses values of `mtdparts` and `nand_ecc` that could not be used.
    pub fn check(&self, geometry: Geometry) -> Result<(), Error> {
        partitions::Table::parse(self.mtdparts(geometry), geometry).map_err(Error::Partitions)?;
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
