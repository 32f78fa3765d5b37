//! The protocols of the serial line against scripted partners.

mod kermit;
mod modem;

use std::collections::VecDeque;
use stepstone_transfer::modem::Line;

/// Answers each write with its next turn.
#[derive(Default)]
struct Partner {
    turns: VecDeque<Vec<u8>>,
    arriving: VecDeque<u8>,
    heard: Vec<Vec<u8>>,
    /// How long it stays silent at first.
    silent_ms: u32,
}

impl Line for Partner {
    fn read(&mut self, milliseconds: u32) -> Option<u8> {
        self.silent_ms = self.silent_ms.saturating_sub(milliseconds);
        (milliseconds > 0 && self.silent_ms == 0).then(|| self.arriving.pop_front())?
    }

    fn write(&mut self, bytes: &[u8]) {
        self.heard.push(bytes.to_vec());
        self.arriving.extend(self.turns.pop_front().unwrap_or_default());
    }
}

fn file(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(20);
    (0..length).map(|_| random.u8(..)).collect()
}
