//! Packed data as bits, lowest first.

use super::Stop;
use super::huffman::{Entry, Huffman, LONGEST};
use super::input::Input;
use crate::instruction_order::together;

/// The careful way, which can cross from one piece of the input to the next.
pub(super) struct Bits<'f, 'a> {
    pub input: Input<'f, 'a>,
    held: u32,
    count: usize,
}

impl<'f, 'a> Bits<'f, 'a> {
    pub fn new(input: Input<'f, 'a>) -> Self {
        Self { input, held: 0, count: 0 }
    }

    /// At least the next `count` bits, which are 16 at most.
    #[inline(always)]
    fn peek(&mut self, count: usize) -> Result<u32, Stop> {
        while self.count < count {
            self.held |= (self.input.byte()? as u32) << self.count;
            self.count += 8;
        }
        Ok(self.held)
    }

    #[inline(always)]
    fn pass(&mut self, count: usize) {
        (self.held, self.count) = (self.held >> count, self.count - count);
    }

    #[inline(never)]
    pub fn take(&mut self, count: usize) -> Result<usize, Stop> {
        let bits = self.peek(count)? & !(u32::MAX << count);
        self.pass(count);
        Ok(bits as usize)
    }

    /// The next symbol of a code. The gzip trailer makes it safe to peek past the last.
    #[inline(never)]
    pub fn symbol(&mut self, code: &Huffman) -> Result<Entry, Stop> {
        let entry = code.find(self.peek(LONGEST)?);
        self.pass(entry.length());
        if entry.length() == 0 { Err(Stop::Damaged) } else { Ok(entry) }
    }

    /// The number that a symbol, which is no literal, begins.
    #[inline(never)]
    pub fn number(&mut self, entry: Entry) -> Result<usize, Stop> {
        if entry.is_number() {
            Ok(entry.complete(self.take(entry.further())? as u32))
        } else {
            Err(Stop::Damaged)
        }
    }

    /// The word from the next whole byte on. It is longer than any peek, so `input` then stands right after it.
    pub fn word(&mut self) -> Result<u32, Stop> {
        self.take(self.count % 8)?;
        Ok((self.take(16)? | self.take(16)? << 16) as u32)
    }

    /// The rest of this piece for the quick way, unless too little is left or the held bits are not from it.
    #[inline(always)]
    pub fn run(&self) -> Option<Run> {
        let (piece, next) = (self.input.piece(), self.input.run().start);
        let words = piece.start.wrapping_add(piece.start.addr().wrapping_neg() % 4);
        let position = (8 * next.addr().checked_sub(words.addr())?).checked_sub(self.count)?;
        let limit = (8 * (piece.end.addr() - words.addr())).checked_sub(Run::REACH + 64)?;
        (position < limit).then_some(Run { words: words.cast(), position, limit })
    }

    /// Goes on from where a run has got to.
    ///
    /// # Safety
    /// It must be the last that [`Bits::run`] gave, and within its reach.
    #[inline(always)]
    pub unsafe fn resume(&mut self, run: &Run) {
        self.count = 8 - run.position % 8;
        // SAFETY: the caller's promise.
        unsafe {
            let byte = run.words.cast::<u8>().add(run.position / 8);
            self.held = u32::from(*byte) >> (8 - self.count);
            self.input.resume_at(byte.add(1));
        }
    }
}

/// The quick way: any 32 bits are two loads away, and the whole state is one position.
#[derive(Clone, Copy)]
pub(super) struct Run {
    words: *const u32,
    pub position: usize,
    pub limit: usize,
}

impl Run {
    /// How far past `limit` the position may get.
    const REACH: usize = 96;

    /// The 32 bits from `position` on.
    ///
    /// # Safety
    /// That must be less than [`Run::REACH`] past `limit`, and the piece still on loan.
    #[inline(always)]
    pub unsafe fn at(&self, position: usize) -> u32 {
        let word = position / 32;
        together!(word);
        // SAFETY: `Bits::run` has left two words beyond the reach.
        let [low, high] = unsafe { *self.words.add(word).cast::<[u32; 2]>() };
        let bit = position % 32;
        u32::from_le(low) >> bit | u32::from_le(high) << 1 << (bit ^ 31)
    }
}
