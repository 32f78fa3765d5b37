//! The lines typed last.

use super::TEXT_LIMIT;
use heapless::Vec;

/// Lines, oldest first, each followed by a line feed. The oldest make way for new ones.
#[derive(Default)]
pub(super) struct History(Vec<u8, { 2 * TEXT_LIMIT }>);

impl History {
    /// The line typed `age` lines ago; 1 is the latest.
    pub fn get(&self, age: usize) -> Option<&[u8]> {
        self.0.rsplit(|&byte| byte == b'\n').nth(age)
    }

    pub fn add(&mut self, line: &[u8]) {
        if line.is_empty() || self.get(1) == Some(line) {
            return;
        }
        while self.0.len() + line.len() >= self.0.capacity() {
            let oldest = self.0.iter().take_while(|&&byte| byte != b'\n').count();
            self.0.drain(..=oldest);
        }
        self.0.extend(line.iter().chain(b"\n").copied());
    }
}
