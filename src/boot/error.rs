//! Why something was not started.

use crate::errors;
use stepstone_formats::load;
use stepstone_hal::watchdog::BadTimeout;
use stepstone_nand as nand;
use stepstone_storage::partitions;

errors! {
    /// Why something was not started.
    pub enum Error {
        StoppedByKey => "Boot stopped by a key",
        NoKernel => "no kernel: the partition is blank; download one, then type install kernel",
        UnfinishedRoot => "installing the root was cut short; install it again, or type nand erase root",
        LongCommandLine(limit: usize) => "bootargs and mtdparts exceed the {} bytes that Linux takes",
        MachineNumber => "machid is not a hexadecimal number",
        ManyArguments(limit: usize) => "a program takes at most {} arguments",
        Returned(result: u32) => "The program returned {:#x}",
        Load(error: load::Error) => "not booted: {}",
        Flash(error: nand::Error) => "{}",
        Partitions(error: partitions::Error) => "{}",
        Watchdog(error: BadTimeout) => "{}",
    }
}

impl Error {
    /// Whether it only tells how things went, and so is not shown as an error.
    pub fn is_news(&self) -> bool {
        matches!(self, Self::StoppedByKey | Self::Returned(_))
    }
}

impl From<load::Error> for Error {
    fn from(error: load::Error) -> Self {
        Self::Load(error)
    }
}

impl From<nand::Error> for Error {
    fn from(error: nand::Error) -> Self {
        Self::Flash(error)
    }
}

impl From<partitions::Error> for Error {
    fn from(error: partitions::Error) -> Self {
        Self::Partitions(error)
    }
}
