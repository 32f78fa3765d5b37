//! Where the controller is in its frame, and when it needs the bus.

use crate::time::{NEVER, Time};

/// The controller refills its FIFO four words at a time.
const BURST_BYTES: u32 = 16;
const ACTIVE: u32 = 2;

/// The lengths of the sync pulse, the back porch, the active part and the front porch. LCDCON5 numbers them so.
#[derive(Clone, Copy)]
pub(super) struct Axis(pub [u32; 4]);

impl Axis {
    fn length(self) -> u64 {
        self.0.into_iter().map(u64::from).sum()
    }

    /// The phase that step number `step` falls in, and how many steps of that phase come after it.
    fn phase(self, step: u64) -> (u32, u32) {
        let mut step = (step % self.length()) as u32;
        for (length, phase) in self.0.into_iter().zip(0..) {
            match step.checked_sub(length) {
                Some(beyond) => step = beyond,
                None => return (phase, length - 1 - step),
            }
        }
        unreachable!("the step is within the sum of the lengths")
    }
}

#[derive(Clone, Copy)]
pub(super) struct Raster {
    pub started: Time,
    /// The period of VCLK.
    pub pixel: Time,
    pub across: Axis,
    pub down: Axis,
}

pub(super) struct Beam {
    pub horizontal_phase: u32,
    pub vertical_phase: u32,
    /// LINECNT, which counts down through the active lines.
    pub lines_left: u32,
}

impl Raster {
    pub fn frame(&self) -> Time {
        self.pixel * self.across.length() * self.down.length()
    }

    pub fn next_frame(&self, now: Time) -> Time {
        now + self.frame() - (now - self.started) % self.frame()
    }

    pub fn beam(&self, now: Time) -> Beam {
        let pixels = (now - self.started) / self.pixel;
        let (vertical_phase, left) = self.down.phase(pixels / self.across.length());
        let lines_left = match vertical_phase {
            ..ACTIVE => self.down.0[ACTIVE as usize] - 1,
            ACTIVE => left,
            _ => 0,
        };
        Beam { horizontal_phase: self.across.phase(pixels).0, vertical_phase, lines_left }
    }
}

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
    pub(super) fn run(&mut self, start: u32, bytes: u32, frame: Time, now: Time) {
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
