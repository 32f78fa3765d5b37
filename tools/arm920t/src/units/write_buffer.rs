//! The writes that have yet to reach memory.

use crate::Time;
use crate::timing::{WRITE_BUFFER_ADDRESSES, WRITE_BUFFER_WORDS};

#[derive(Clone, Copy, Default)]
pub struct Posted {
    pub address: u32,
    pub bytes: u32,
    /// When it has left the buffer.
    pub done: Time,
}

/// The latest buffered writes, in a ring.
#[derive(Clone, Default)]
pub struct WriteBuffer {
    ring: [Posted; WRITE_BUFFER_ADDRESSES],
    oldest: usize,
    empty_at: Time,
}

impl WriteBuffer {
    /// When the buffer is empty.
    #[inline]
    pub fn bus_free(&self) -> Time {
        self.empty_at
    }

    /// When there is room for another write of `words`: once the oldest has left, and any that would overfill it.
    #[inline]
    pub fn room_for(&self, mut words: usize) -> Time {
        let posted = |age: usize| &self.ring[(self.oldest + age) % WRITE_BUFFER_ADDRESSES];
        let overfills = |&age: &usize| {
            words += posted(age).bytes.div_ceil(4) as usize;
            words > WRITE_BUFFER_WORDS
        };
        posted((1..WRITE_BUFFER_ADDRESSES).rev().find(overfills).unwrap_or(0)).done
    }

    #[inline]
    pub fn push(&mut self, posted: Posted) {
        self.ring[self.oldest % WRITE_BUFFER_ADDRESSES] = posted;
        self.oldest = (self.oldest + 1) % WRITE_BUFFER_ADDRESSES;
        self.empty_at = posted.done;
    }

    /// Whether a write to `physical` has yet to reach memory.
    #[inline]
    pub fn holds(&self, physical: u32, now: Time) -> bool {
        let holds =
            |posted: &Posted| posted.done > now && physical.wrapping_sub(posted.address) < posted.bytes;
        self.empty_at > now && self.ring.iter().any(holds)
    }
}
