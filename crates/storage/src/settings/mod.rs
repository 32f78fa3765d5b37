//! The settings, in the format of U-Boot's redundant environment, so that Linux's `fw_printenv` and
//! `fw_setenv` work on them.

pub mod chosen;
mod defaults;
pub mod exchange;
mod fw_env;
mod store;
mod variables;

pub use fw_env::FwEnvConfig;
pub use store::{
    Loaded, SAVES_PER_UPDATE, Stored, load, refresh, require_saves, save, save_in_place, save_only,
};
pub use variables::{CAPACITY, SIZE, Settings};

use crate::partitions;
use stepstone_nand::{self as nand, WriteError};
use ufmt::{Formatter, uDisplay, uWrite};

/// Why a setting was refused, or the settings were not saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The name is empty, or holds `=`, a space or a control character.
    BadName,
    /// The value holds a NUL.
    BadValue,
    /// The variables would outgrow [`CAPACITY`].
    Full,
    /// `nand_ecc` is neither `soft` nor `hard`.
    UnknownEcc,
    /// `mtdparts` does not describe a usable layout.
    Partitions(partitions::Error),
    /// Every block that could hold the settings is bad.
    NoGoodBlock,
    /// The only good block is full, and erasing it would leave no copy at all for a moment.
    LastBlockFull,
    /// Flash could not be written.
    Write(WriteError),
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

impl From<nand::Error> for Error {
    fn from(error: nand::Error) -> Self {
        Self::Write(error.into())
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        if matches!(self, Self::NoGoodBlock | Self::LastBlockFull | Self::Write(_)) {
            f.write_str("saving failed: ")?;
        }
        f.write_str(match self {
            Self::BadName => "a name cannot be empty or hold '=' or spaces",
            Self::BadValue => "a value cannot hold a NUL",
            Self::Full => "the settings are full (16 KiB); remove some",
            Self::UnknownEcc => "nand_ecc must be soft or hard",
            Self::Partitions(error) => return error.fmt(f),
            Self::NoGoodBlock => "every settings block is bad",
            Self::LastBlockFull => {
                "the last good settings block is full; saveenv -f erases it, so keep the power on"
            }
            Self::Write(error) => return error.fmt(f),
        })
    }
}
