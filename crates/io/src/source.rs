//! A stream of bytes from flash or from memory, so that one piece of code loads from either.

use crate::FlashError;
use ufmt::{Formatter, uDisplay, uWrite};

/// Bytes that come in pieces, which are used where they lie rather than copied.
pub trait Source {
    /// The next piece, left in place. It is empty only at the end.
    fn peek(&mut self) -> Result<&[u8], Error>;

    /// Drops `count` bytes from the front of the piece that [`Source::peek`] gave.
    fn consume(&mut self, count: usize);

    /// Says whether using a piece will take about as long as getting it, so that the next had better come
    /// meanwhile. Whoever says so must take it back when done.
    fn expect_slow_use(&mut self, _slow: bool) -> Result<(), Error> {
        Ok(())
    }

    /// Says, during slow use, that this piece is all but used and the caller now needs the bus. It returns once
    /// the source has no use for that.
    fn make_way(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Fills the start of `into` from the next piece, and returns how far.
    fn read_piece(&mut self, into: &mut [u8]) -> Result<usize, Error> {
        copy_piece(self, into)
    }

    /// Fills `into`.
    fn read(&mut self, mut into: &mut [u8]) -> Result<(), Error> {
        while !into.is_empty() {
            let count = self.read_piece(into)?;
            into = &mut into[count..];
        }
        Ok(())
    }

    /// Drops the next `count` bytes.
    fn skip(&mut self, mut count: usize) -> Result<(), Error> {
        while count > 0 {
            let taken = non_empty(self.peek()?, count)?.len();
            self.consume(taken);
            count -= taken;
        }
        Ok(())
    }
}

/// [`Source::read_piece`] the plain way.
pub fn copy_piece(source: &mut (impl Source + ?Sized), into: &mut [u8]) -> Result<usize, Error> {
    let piece = non_empty(source.peek()?, into.len())?;
    let count = piece.len();
    into[..count].copy_from_slice(piece);
    source.consume(count);
    Ok(count)
}

/// At most `limit` bytes of a piece that must not be the end.
pub fn non_empty(piece: &[u8], limit: usize) -> Result<&[u8], Error> {
    if piece.is_empty() { Err(Error::Ended) } else { Ok(&piece[..piece.len().min(limit)]) }
}

impl Source for &[u8] {
    fn peek(&mut self) -> Result<&[u8], Error> {
        Ok(self)
    }

    fn consume(&mut self, count: usize) {
        *self = &self[count..];
    }
}

/// Why the bytes did not come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// There are fewer than were asked for.
    Ended,
    /// Flash could not be read.
    Flash(FlashError),
}

impl From<FlashError> for Error {
    fn from(error: FlashError) -> Self {
        Self::Flash(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Ended => f.write_str("the data ends early; check its length and its room"),
            Self::Flash(error) => error.fmt(f),
        }
    }
}
