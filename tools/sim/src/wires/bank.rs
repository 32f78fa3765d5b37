//! What the memory controller gives a chip on one of its banks.

use crate::time::Time;
use arm920t::Width;

/// The settings of a bank of static memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bank {
    /// The width of its data bus in bytes.
    pub width: u32,
    /// How long the read or write strobe is low.
    pub strobe: Time,
    /// One whole bus cycle.
    pub cycle: Time,
}

impl Bank {
    /// The time on the external bus for one access.
    pub fn access_time(&self, width: Width) -> Time {
        self.cycle * u64::from(width.bytes().div_ceil(self.width))
    }
}
