//! Why a splash cannot be installed or shown.

use stepstone_nand::{self as nand, WriteError};
use stepstone_picture::{Panel, bmp, panel};
use stepstone_storage::{partitions, settings};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why a splash cannot be installed or shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The setting `panel` is missing, or names no panel that we know.
    NoPanel,
    /// The file is no BMP that we can read.
    File(bmp::Error),
    /// A picture of this width and height does not fit this panel.
    TooLarge([usize; 2], &'static Panel),
    /// There is too little RAM to work in.
    NoRam,
    /// It has no partition, and cannot borrow from the kernel's, for this reason.
    NoRoom(&'static str),
    /// None is stored.
    Missing,
    /// What is stored does not read whole.
    Damaged,
    /// The partitions are in doubt.
    Partitions(partitions::Error),
    /// The ECC order is in doubt.
    Settings(settings::Error),
    /// Flash could not be read or written.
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
        match *self {
            Self::NoPanel => uwrite!(f, "first set panel to the LCD's name, {}", panel::CHOICES),
            Self::File(error) => error.fmt(f),
            Self::TooLarge([width, height], panel) => {
                let [across, down] = panel.size();
                let cure = if height <= across && width <= down { "turn it" } else { "make it smaller" };
                uwrite!(f, "the picture is {}x{}, and the panel {} is ", width, height, panel.name)?;
                uwrite!(f, "{}x{}; {}", across, down, cure)
            }
            Self::NoRam => f.write_str("too little RAM is free to work on the picture"),
            Self::NoRoom(reason) => {
                uwrite!(f, "no room for the splash: {}; give it a partition named splash in mtdparts", reason)
            }
            Self::Missing => f.write_str("no splash is stored; download a BMP file and type install splash"),
            Self::Damaged => f.write_str("the splash is damaged; install it again"),
            Self::Partitions(error) => error.fmt(f),
            Self::Settings(error) => error.fmt(f),
            Self::Write(error) => error.fmt(f),
        }
    }
}
