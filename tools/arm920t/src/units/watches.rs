//! The breakpoints and watchpoints that are set.

use super::LINE;

/// Virtual addresses whose use ends a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    /// The first address.
    pub address: u32,
    /// How many bytes.
    pub length: u32,
    /// Loads count.
    pub reads: bool,
    /// Stores count.
    pub writes: bool,
}

impl Watch {
    /// The first watched address among `length` bytes from `address`.
    pub(crate) fn first_in(&self, address: u32, length: u32) -> Option<u32> {
        let first = self.address.max(address);
        (first - self.address < self.length && first - address < length).then_some(first)
    }
}

#[derive(Clone, Default)]
pub struct Debug {
    pub breakpoints: Vec<u32>,
    pub watches: Vec<Watch>,
    /// The address and number of the instruction that a breakpoint last stopped, which may now run.
    pub reported: Option<(u32, u64)>,
}

impl Debug {
    /// Whether any of the cache line around `address` is watched.
    #[inline]
    pub fn watches_line(&self, address: u32) -> bool {
        self.watches.iter().any(|watch| watch.first_in(address & !(LINE - 1), LINE).is_some())
    }
}
