//! One translation look-aside buffer: 64 entries, replaced in turn.

use super::page::Page;
use crate::bits::{bit, bits};

const ENTRIES: usize = 64;
const HINTS: usize = 256;

#[derive(Clone)]
pub struct Tlb {
    entries: [Page; ENTRIES],
    /// Entries that survive invalidating the whole TLB, one bit each.
    preserved: u64,
    /// Where each address was last found, to save searching.
    hints: [u8; HINTS],
    /// Entries below this are locked down.
    first: usize,
    next: usize,
    preserve_new: bool,
}

impl Default for Tlb {
    fn default() -> Self {
        Tlb {
            entries: [Page::NONE; ENTRIES],
            preserved: 0,
            hints: [0; HINTS],
            first: 0,
            next: 0,
            preserve_new: false,
        }
    }
}

impl Tlb {
    /// The entry that holds a modified virtual address.
    #[inline]
    pub fn find(&mut self, address: u32) -> Option<usize> {
        let hint = &mut self.hints[(address >> 12 ^ address >> 20) as usize % HINTS];
        if !self.entries[usize::from(*hint) % ENTRIES].holds(address) {
            *hint = self.entries.iter().position(|page| page.holds(address))? as u8;
        }
        Some(usize::from(*hint))
    }

    #[inline]
    pub fn page(&self, entry: usize) -> &Page {
        &self.entries[entry % ENTRIES]
    }

    /// The page that holds an address, without leaving a hint.
    pub fn peek(&self, address: u32) -> Option<Page> {
        self.entries.iter().find(|page| page.holds(address)).copied()
    }

    /// Adds a page in place of the oldest, and returns its entry.
    pub fn insert(&mut self, page: Page) -> usize {
        let entry = self.next;
        self.next = if entry + 1 < ENTRIES { entry + 1 } else { self.first };
        self.preserved = self.preserved & !(1 << entry) | u64::from(self.preserve_new) << entry;
        self.entries[entry] = page;
        entry
    }

    /// Drops the page that holds an address, or all that are not preserved.
    pub fn invalidate(&mut self, only: Option<u32>) {
        for (entry, page) in self.entries.iter_mut().enumerate() {
            if only.map_or(self.preserved >> entry & 1 == 0, |address| page.holds(address)) {
                *page = Page::NONE;
            }
        }
    }

    /// Register c10.
    pub fn lockdown(&self) -> u32 {
        (self.first << 26 | self.next << 20) as u32 | u32::from(self.preserve_new)
    }

    pub fn set_lockdown(&mut self, value: u32) {
        self.first = bits(value, 31, 26) as usize;
        self.next = bits(value, 25, 20) as usize;
        self.preserve_new = bit(value, 0);
    }
}
