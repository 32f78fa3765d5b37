//! Ranges of addresses.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The addresses from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first address.
    pub start: u32,
    /// The address after the last.
    pub end: u32,
}

impl Span {
    /// `length` bytes from `start`. One that would wrap ends at the last address, where no RAM is.
    pub const fn new(start: u32, length: u32) -> Self {
        Self { start, end: start.saturating_add(length) }
    }

    /// The number of bytes.
    pub const fn len(self) -> u32 {
        self.end - self.start
    }

    /// Whether there are no bytes.
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether some byte is in both.
    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    /// Whether all of `other` is in this one.
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

impl uDisplay for Span {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "{:08x}-{:08x}", self.start, self.end)
    }
}
