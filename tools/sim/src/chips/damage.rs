//! What flash cells hold when a program or an erase stops early.

use crate::time::Time;
use std::ops::Range;

/// Cells that would switch within this part of an operation's time, before or after it stops, are left on the edge.
const EDGE: f64 = 0.05;

/// How far an operation got, from 0 to 1.
#[derive(Clone, Copy)]
pub(crate) struct Progress(f64);

impl Progress {
    pub const HALF: Progress = Progress(0.5);

    pub fn at(now: Time, busy: &Range<Time>) -> Self {
        Self(now.saturating_sub(busy.start) as f64 / (busy.end - busy.start) as f64)
    }

    /// Takes `cells` part of the way to `goal`, each bit by itself.
    pub fn apply(self, cells: &mut [u8], goal: &[u8], rng: &mut fastrand::Rng) {
        switch(switched_by(self.0), cells, goal, rng);
    }

    /// A set bit for each cell that was caught in the act of switching from `start` to `goal`.
    pub fn unsettled(self, start: &[u8], goal: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
        let changing: Vec<u8> = start.iter().zip(goal).map(|(start, goal)| start ^ goal).collect();
        let mut caught = vec![0; changing.len()];
        switch(switched_by(self.0 + EDGE) - switched_by(self.0 - EDGE), &mut caught, &changing, rng);
        caught
    }
}

/// The share of the cells that have switched. They do so mostly around the middle of an operation. So a cut near
/// either end leaves only a few wrong bits, which ECC may or may not repair: the cases that are hardest on software.
fn switched_by(progress: f64) -> f64 {
    let done = progress.clamp(0.0, 1.0);
    let fifth_power = |x: f64| x * x * x * x * x;
    fifth_power(done) / (fifth_power(done) + fifth_power(1.0 - done))
}

/// Gives each bit of `cells` the value that it has in `goal`, with a chance of `share`.
fn switch(share: f64, cells: &mut [u8], goal: &[u8], rng: &mut fastrand::Rng) {
    let share = (65536.0 * share) as u16;
    for (cells, goal) in cells.chunks_mut(8).zip(goal.chunks(8)).filter(|(cells, goal)| cells != goal) {
        // Each binary digit of the share, lowest first, halves a bit's chance of being clear or of being set.
        let switched =
            (0..16).fold(
                0,
                |bits, digit| if share >> digit & 1 != 0 { bits | rng.u64(..) } else { bits & rng.u64(..) },
            );
        for ((cell, goal), switched) in cells.iter_mut().zip(goal).zip(switched.to_le_bytes()) {
            *cell ^= (*cell ^ goal) & switched;
        }
    }
}
