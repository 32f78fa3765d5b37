//! When the LCD controller needs the bus.

use crate::time::{NEVER, Time};

/// The controller refills its FIFO four words at a time.
const BURST_BYTES: u32 = 16;

/// The controller's reads of the frame buffer. They are spread evenly over the frame, blanking included.
#[derive(Clone, Copy)]
pub(crate) struct Fetches {
    /// When the next burst wants the bus.
    pub due: Time,
    period: Time,
    start: u32,
    bytes: u32,
}

impl Fetches {
    pub const NONE: Fetches = Fetches { due: NEVER, period: NEVER, start: 0, bytes: BURST_BYTES };
    pub const WORDS: usize = BURST_BYTES as usize / 4;
    /// The FIFO holds 28 words, so the controller never wants more bursts than this in a row.
    pub const LONGEST_RUN: usize = 7;

    /// From `now` on, `bytes` from `start` on are read once every `frame`.
    pub fn run(&mut self, start: u32, bytes: u32, frame: Time, now: Time) {
        let bursts = bytes.div_ceil(BURST_BYTES).max(1);
        let period = frame / u64::from(bursts);
        *self = Self { due: self.due.min(now + period), period, start, bytes: bursts * BURST_BYTES };
    }

    /// Passes over the bursts that found the bus free, up to the last one that was due by `now`.
    pub fn skip_to(&mut self, now: Time) {
        self.due += now.saturating_sub(self.due) / self.period * self.period;
    }

    /// The address of the burst that is due. The next one then takes its place.
    pub fn take(&mut self) -> u32 {
        let offset = self.due / self.period * u64::from(BURST_BYTES) % u64::from(self.bytes);
        self.due += self.period;
        self.start.wrapping_add(offset as u32)
    }
}
