//! Finding cache lines by address in constant time, as the silicon's content-addressable memory does.

use super::{LINE, LINES};

const BUCKETS: usize = 2048;
const END: u16 = u16::MAX;

/// A hash table from line addresses to line numbers, chained through the lines.
#[derive(Clone)]
pub struct Directory {
    first: [u16; BUCKETS],
    next: [u16; LINES],
    addresses: [u32; LINES],
}

impl Default for Directory {
    fn default() -> Self {
        Directory { first: [END; BUCKETS], next: [END; LINES], addresses: [0; LINES] }
    }
}

fn bucket(address: u32) -> usize {
    (address / LINE) as usize % BUCKETS
}

impl Directory {
    pub fn clear(&mut self) {
        self.first.fill(END);
    }

    /// The address under which `line` was last inserted.
    pub fn address(&self, line: usize) -> u32 {
        self.addresses[line]
    }

    pub fn insert(&mut self, line: usize, address: u32) {
        self.addresses[line] = address & !(LINE - 1);
        self.next[line] = std::mem::replace(&mut self.first[bucket(address)], line as u16);
    }

    /// Removes a line that is present.
    pub fn remove(&mut self, line: usize) {
        let bucket = bucket(self.addresses[line]);
        let before = self.chain(bucket).find(|&other| usize::from(self.next[other]) == line);
        match before {
            Some(before) => self.next[before] = self.next[line],
            None => self.first[bucket] = self.next[line],
        }
    }

    /// Every line that holds `address`.
    #[inline]
    pub fn find(&self, address: u32) -> impl Iterator<Item = usize> {
        self.chain(bucket(address)).filter(move |&line| self.addresses[line] == address & !(LINE - 1))
    }

    #[inline]
    fn chain(&self, bucket: usize) -> impl Iterator<Item = usize> {
        let mut line = usize::from(self.first[bucket]);
        std::iter::from_fn(move || {
            let next = *self.next.get(line)?;
            Some(std::mem::replace(&mut line, next.into()))
        })
    }
}
