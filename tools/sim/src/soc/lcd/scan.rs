//! Where the controller is in its frame.

use crate::time::Time;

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
