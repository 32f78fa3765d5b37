//! Ranges of addresses, and the RAM behind them.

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

/// RAM that may be loaded into, reached by address. It is in two pieces while a file inside it is being read.
pub struct Memory<'a> {
    pieces: [(u32, &'a mut [u8]); 2],
}

impl<'a> Memory<'a> {
    /// The RAM `bytes`, whose first byte is at `start`.
    pub fn new(start: u32, bytes: &'a mut [u8]) -> Self {
        Self { pieces: [(start, bytes), (0, &mut [])] }
    }

    /// The addresses of the first piece, which is all of it unless a file is lent.
    pub(super) fn span(&self) -> Span {
        Span::new(self.pieces[0].0, self.pieces[0].1.len() as u32)
    }

    /// The bytes of `span`, if it is all there.
    pub fn get(&mut self, span: Span) -> Option<&mut [u8]> {
        self.pieces.iter_mut().find_map(|(start, bytes)| {
            bytes.get_mut(span.start.checked_sub(*start)? as usize..)?.get_mut(..span.len() as usize)
        })
    }

    /// Copies `from` to `to`; the two may overlap.
    pub(super) fn copy(&mut self, from: Span, to: u32) -> Option<()> {
        let to = Span::new(to, from.len());
        let both = Span { start: from.start.min(to.start), end: from.end.max(to.end) };
        let offset = |address: u32| (address - both.start) as usize;
        self.get(both)?.copy_within(offset(from.start)..offset(from.end), offset(to.start));
        Some(())
    }

    /// Lends out `file` for reading, and the RAM on either side of it for writing.
    pub(super) fn lend(&mut self, file: Span) -> Option<(&[u8], Memory<'_>)> {
        let (start, bytes) = &mut self.pieces[0];
        let (below, rest) = bytes.split_at_mut_checked(file.start.checked_sub(*start)? as usize)?;
        let (lent, above) = rest.split_at_mut_checked(file.len() as usize)?;
        Some((lent, Memory { pieces: [(*start, below), (file.end, above)] }))
    }
}
