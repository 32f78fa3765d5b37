//! The RAM behind a range of addresses.

use crate::span::Span;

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
