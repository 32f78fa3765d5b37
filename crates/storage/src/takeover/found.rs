//! What a takeover found, and the line in the log that says so.

use super::Origin;
use super::bootcmd::OLD_BOOTCMD;
use super::factory::layout_is_a_guess;
use crate::partitions::Table;
use crate::settings::Settings;
use stepstone_nand::Geometry;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What a board without settings of ours turned out to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// Another loader's settings.
    pub origin: Option<Origin>,
    /// Whether the partitions differ from the default ones, or are in doubt.
    pub new_layout: bool,
}

impl Found {
    /// Whether the settings now differ from the defaults.
    pub fn is_something(self) -> bool {
        self.origin.is_some() || self.new_layout
    }

    /// The long form of the log's line, for the settings that this was found with.
    pub fn report(self, settings: &Settings, geometry: Geometry) -> Report<'_> {
        Report { found: self, settings, geometry }
    }

    /// Records in `settings` whose they were, so that even a save of one variable keeps them all.
    pub fn noted_in(self, settings: &mut Settings) -> Self {
        if self.is_something() {
            settings.set_if_room(Settings::OLD_LOADER, self.origin.map_or("unknown", Origin::name));
        }
        self
    }
}

impl uDisplay for Found {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self.origin {
            Some(origin) => uwrite!(f, "taken over from {}", origin.name()),
            None => f.write_str("told from what is in the flash"),
        }
    }
}

/// Shows as one line: whose settings were found, and what follows from them.
pub struct Report<'a> {
    found: Found,
    settings: &'a Settings,
    geometry: Geometry,
}

impl uDisplay for Report<'_> {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let Self { found, settings, geometry } = *self;
        let machine = settings.hex("machid").unwrap_or(0);
        uwrite!(f, "{}: {}, machine {}", found, settings.board().name, machine)?;
        for name in ["kernel", "root"] {
            if let Ok(area) = Table::of(settings, geometry).and_then(|table| table.find(name)) {
                uwrite!(f, ", {} at {:#x}", name, area.start)?;
            }
        }
        if layout_is_a_guess(settings) {
            f.write_str(" (a guess)")?;
        }
        if settings.get(OLD_BOOTCMD).is_some() {
            uwrite!(f, "; its bootcmd is not used, see {}", OLD_BOOTCMD)?;
        }
        Ok(())
    }
}
