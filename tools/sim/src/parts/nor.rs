//! The NOR parts that were fitted to the boards.

use crate::Error;
use std::{fmt, str::FromStr};

/// A NOR chip's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NorPart {
    /// Sectors of 4 KiB, which can also be erased in blocks of 64 KiB.
    Sst39vf1601,
    /// Sectors of 16, 8, 8 and 32 KiB, then of 64 KiB.
    Am29lv160db,
    /// Macronix's version of the AM29LV160DB.
    Mx29lv160db,
    /// Eon's version of it.
    En29lv160ab,
}

impl NorPart {
    /// Every part.
    pub const ALL: [NorPart; 4] =
        [Self::Sst39vf1601, Self::Am29lv160db, Self::Mx29lv160db, Self::En29lv160ab];
}

impl fmt::Display for NorPart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl FromStr for NorPart {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Error::find_part(&Self::ALL, name)
    }
}
