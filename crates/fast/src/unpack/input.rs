//! Packed bytes, one at a time, at the cost of a compare each.

use super::{Error, Stop};
use core::ops::Range;
use stepstone_io::source::{self, Source};

/// The slow side: fetches pieces, and remembers why one did not come.
pub(super) struct Feeder<'a> {
    source: &'a mut dyn Source,
    /// The length of the piece that is out on loan.
    lent: usize,
    error: source::Error,
}

impl<'a> Feeder<'a> {
    pub fn new(source: &'a mut dyn Source) -> Self {
        Self { source, lent: 0, error: source::Error::Ended }
    }

    /// The next piece, which is valid until the next call. It is empty at the end or on an error.
    #[inline(never)]
    fn next_piece(&mut self) -> (*const u8, *const u8) {
        self.source.consume(self.lent);
        let piece = self.source.peek().inspect_err(|error| self.error = *error).unwrap_or_default();
        self.lent = piece.len();
        (piece.as_ptr_range().start, piece.as_ptr_range().end)
    }

    /// Turns a hot loop's result into the caller's.
    pub fn explain<T>(&self, result: Result<T, Stop>) -> Result<T, Error> {
        if self.error == source::Error::Ended { Ok(result?) } else { Err(self.error.into()) }
    }
}

/// The fast side, kept in registers. `next..end` is always the unread part of the piece on loan.
pub(super) struct Input<'f, 'a> {
    next: *const u8,
    end: *const u8,
    feeder: &'f mut Feeder<'a>,
}

impl<'f, 'a> Input<'f, 'a> {
    #[inline(always)]
    pub fn new(feeder: &'f mut Feeder<'a>) -> Self {
        let (next, end) = feeder.next_piece();
        Self { next, end, feeder }
    }

    /// Whether there are no more bytes.
    #[inline(always)]
    pub fn is_finished(&mut self) -> bool {
        if self.next != self.end {
            return false;
        }
        core::hint::cold_path();
        (self.next, self.end) = self.feeder.next_piece();
        self.next == self.end
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<usize, Stop> {
        if self.is_finished() {
            return Err(Stop::Input);
        }
        // SAFETY: the piece has an unread byte, and stays valid while we hold the only feeder.
        unsafe {
            let byte = *self.next;
            self.next = self.next.add(1);
            Ok(byte as usize)
        }
    }

    /// See [`Source::make_way`].
    #[inline(always)]
    pub fn make_way(&mut self) -> Result<(), Stop> {
        self.feeder.source.make_way().inspect_err(|error| self.feeder.error = *error).or(Err(Stop::Input))
    }

    /// All of this piece.
    #[inline(always)]
    pub fn piece(&self) -> Range<*const u8> {
        self.end.wrapping_sub(self.feeder.lent)..self.end
    }

    /// The rest of this piece.
    #[inline(always)]
    pub fn run(&self) -> Range<*const u8> {
        self.next..self.end
    }

    /// # Safety
    /// `next` must be within [`Input::run`].
    #[inline(always)]
    pub unsafe fn resume_at(&mut self, next: *const u8) {
        self.next = next;
    }
}
