//! Part of a stream, with its CRC taken on the way so that no byte is fetched twice.

use crate::crc::Crc32;
use stepstone_io::source::{Error, Source, copy_piece, non_empty};

/// The next `length` bytes of another source, with their CRC-32 taken as they pass.
pub struct Section<'a> {
    source: &'a mut dyn Source,
    left: usize,
    /// Bytes already in the CRC but not yet consumed.
    ahead: usize,
    crc: Option<&'a mut Crc32>,
}

impl<'a> Section<'a> {
    /// A section whose bytes go into `crc`.
    pub fn checked(source: &'a mut dyn Source, length: usize, crc: &'a mut Crc32) -> Self {
        Self { source, left: length, ahead: 0, crc: Some(crc) }
    }

    /// A section that only limits the length, such as one part of a checked section.
    pub fn new(source: &'a mut dyn Source, length: usize) -> Self {
        Self { source, left: length, ahead: 0, crc: None }
    }

    /// Drops what is left of the section.
    pub fn finish(mut self) -> Result<(), Error> {
        self.skip(self.left)
    }
}

impl Source for Section<'_> {
    fn peek(&mut self) -> Result<&[u8], Error> {
        if self.left == 0 {
            return Ok(&[]);
        }
        let piece = non_empty(self.source.peek()?, self.left)?;
        if let Some(crc) = &mut self.crc {
            crc.update(&piece[self.ahead..]);
        }
        self.ahead = piece.len();
        Ok(piece)
    }

    fn consume(&mut self, count: usize) {
        self.source.consume(count);
        self.left -= count;
        self.ahead -= count;
    }

    fn expect_slow_use(&mut self, slow: bool) -> Result<(), Error> {
        self.source.expect_slow_use(slow)
    }

    fn make_way(&mut self) -> Result<(), Error> {
        self.source.make_way()
    }

    fn read_piece(&mut self, into: &mut [u8]) -> Result<usize, Error> {
        let Some(crc) = self.crc.as_mut().filter(|_| self.ahead == 0 && self.left != 0) else {
            return copy_piece(self, into);
        };
        let piece = non_empty(self.source.peek()?, self.left.min(into.len()))?;
        let count = piece.len();
        crc.update_copying(piece, &mut into[..count]);
        self.ahead = count;
        self.consume(count);
        Ok(count)
    }
}
