//! Unpacking within the cache.
//!
//! The ARM920T caches a line only when it is read. Unpacking straight into a buffer therefore reads each of its
//! lines from SDRAM, and pushes all else out of the cache. A small window that is used over and over stays
//! cached, and its bytes go to the buffer in bursts. That works while repeats are [`NEAR`]: at the first that
//! the window cannot serve, it is given up.

use super::Stop;
use super::input::Input;
use super::output::{Output, STRIDE};
use crate::lz4::NEAR;
use zerocopy::IntoBytes;

/// The window: what it keeps for repeats, and room for about what a page unpacks to. It shares the 16 KiB
/// cache with that page, the CRC and the stack, which 2 KiB more would push out.
pub(super) type Room = [u32; (NEAR + FRESH) / 4];
const FRESH: usize = 4 << 10;

/// A buffer being filled, at first by way of a window.
pub(super) struct Window<'a> {
    /// The window while there is a `behind`, and then the buffer.
    pub output: Output<'a>,
    behind: Option<Behind<'a>>,
}

struct Behind<'a> {
    buffer: &'a mut [u8],
    filled: usize,
    /// How many of the window's bytes the buffer already has.
    sent: usize,
}

impl<'a> Window<'a> {
    /// Starts at the start of `buffer`.
    #[inline(always)]
    pub fn new(buffer: &'a mut [u8], room: &'a mut Room) -> Self {
        Self {
            output: Output::new(room.as_mut_bytes(), 0),
            behind: Some(Behind { buffer, filled: 0, sent: 0 }),
        }
    }

    /// Brings the buffer up to date, and returns how much of it is filled.
    #[inline(never)]
    pub fn flush(&mut self) -> Result<usize, Stop> {
        let Some(Behind { buffer, filled, sent }) = &mut self.behind else { return Ok(self.output.filled()) };
        let fresh = &self.output.bytes()[*sent..];
        buffer[*filled..].get_mut(..fresh.len()).ok_or(Stop::NoRoom)?.copy_from_slice(fresh);
        (*filled, *sent) = (*filled + fresh.len(), *sent + fresh.len());
        Ok(*filled)
    }

    /// Does the work that needs the bus, in one go. Call it between pieces, while the flash chip is busy:
    /// during DMA each use of the bus holds up the next piece.
    #[inline(never)]
    pub fn catch_up(&mut self) -> Result<(), Stop> {
        if self.behind.is_none() {
            self.output.warm_for_next_piece();
        }
        self.flush().map(drop)
    }

    /// Takes `count` bytes from the input as they are.
    #[inline(always)]
    pub fn copy(&mut self, input: &mut Input, mut count: usize) -> Result<(), Stop> {
        while count > 0 {
            let some = self.room_for(count)?;
            self.output.copy(input, some)?;
            count -= some;
        }
        Ok(())
    }

    /// Repeats `count` bytes from `distance` back.
    #[inline(always)]
    pub fn repeat(&mut self, distance: usize, mut count: usize) -> Result<(), Stop> {
        if distance > NEAR && self.behind.is_some() {
            self.give_up()?;
        }
        if distance == 1 && count > size_of::<Room>() {
            // Whole words, so that later copies stay quick.
            count -= self.bypass((count - size_of::<Room>()) / 4 * 4)?;
        }
        while count > 0 {
            let some = self.room_for(count)?;
            self.output.repeat(distance, some)?;
            count -= some;
        }
        Ok(())
    }

    /// Repeats the last byte straight into the buffer, and returns how often. Kernels hold long runs of zeros, and
    /// only the end of a run need pass through the window, enough to fill it.
    #[inline(never)]
    fn bypass(&mut self, count: usize) -> Result<usize, Stop> {
        self.flush()?;
        let (Some(Behind { buffer, filled, .. }), Some(&byte)) =
            (&mut self.behind, self.output.bytes().last())
        else {
            return Ok(0);
        };
        buffer[*filled..].get_mut(..count).ok_or(Stop::NoRoom)?.fill(byte);
        *filled += count;
        Ok(count)
    }

    /// How many of `count` bytes `output` should be given now.
    #[inline(always)]
    fn room_for(&mut self, count: usize) -> Result<usize, Stop> {
        if self.behind.is_none() {
            return Ok(count);
        }
        let some = count.min(FRESH / 2);
        if self.output.filled() + some + STRIDE > size_of::<Room>() {
            self.slide()?;
        }
        Ok(some)
    }

    #[inline(never)]
    fn slide(&mut self) -> Result<(), Stop> {
        // Whole words, so that copies stay quick.
        let old = (self.output.filled() - NEAR) / 4 * 4;
        if self.behind.as_ref().is_some_and(|behind| behind.sent < old) {
            self.flush()?;
        }
        self.output.drop_first(old);
        if let Some(behind) = &mut self.behind {
            behind.sent -= old;
        }
        Ok(())
    }

    #[inline(never)]
    fn give_up(&mut self) -> Result<(), Stop> {
        let filled = self.flush()?;
        if let Some(Behind { buffer, .. }) = self.behind.take() {
            self.output = Output::new(buffer, filled);
        }
        Ok(())
    }
}
