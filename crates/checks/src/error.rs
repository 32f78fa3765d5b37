//! Why the files of an install are refused.

use crate::{kernel, root};
use stepstone_nand as nand;
use stepstone_storage::{install, partitions, settings};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why the files are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The kernel would not boot.
    Kernel(kernel::Error),
    /// The root would not mount.
    Root(root::Error),
    /// There are two slots, and the kernel would not see them.
    IgnoresSlots,
    /// The file is of the wrong kind for its partition, or too large.
    Install(install::Error),
    /// The partition is not known.
    Partition(partitions::Error),
    /// The settings are not usable.
    Settings(settings::Error),
    /// Flash could not be read.
    Flash(nand::Error),
}

impl From<kernel::Error> for Error {
    fn from(error: kernel::Error) -> Self {
        Self::Kernel(error)
    }
}

impl From<root::Error> for Error {
    fn from(error: root::Error) -> Self {
        Self::Root(error)
    }
}

impl From<partitions::Error> for Error {
    fn from(error: partitions::Error) -> Self {
        Self::Partition(error)
    }
}

impl From<nand::Error> for Error {
    fn from(error: nand::Error) -> Self {
        Self::Flash(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Kernel(error) => uwrite!(f, "the file is refused: {}", error),
            Self::Root(error) => error.fmt(f),
            Self::IgnoresSlots => f.write_str(
                "the kernel ignores mtdparts, so it cannot have two slots; build it with CONFIG_MTD_CMDLINE_PARTS",
            ),
            Self::Install(error @ install::Error::Write(nand::WriteError::NoRoom(_))) => {
                uwrite!(f, "{}; make the file smaller, or its partition larger with mtdparts", error)
            }
            Self::Install(error) => error.fmt(f),
            Self::Partition(error) => error.fmt(f),
            Self::Settings(error) => error.fmt(f),
            Self::Flash(error) => error.fmt(f),
        }
    }
}
