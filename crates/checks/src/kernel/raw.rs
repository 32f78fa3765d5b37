//! An unpacked Linux, read by the addresses that it was linked for.

use crate::{is_printable, until_nul};
use stepstone_formats::image::{little_endian, raw};

/// `ldr sp, [pc, #offset]`. In the first instructions it loads the address to go on at once the MMU is on.
const LOAD_SP: u32 = 0xE59F_D000;
const LOAD_OFFSET: u32 = 0xFFF;
const FIRST_INSTRUCTIONS: usize = 256;
/// The kernel's half of the address space starts at a multiple of this.
const SPLIT: u32 = 256 << 20;
/// The code at that address zeroes .bss, whose bounds are this near to it.
const NEAR: usize = 160;
/// .bss starts within this much of the file's end.
const SLACK: usize = 4096;
const LARGEST: u32 = 64 << 20;
const LONGEST_NAME: usize = 64;

/// A raw Image whose addresses are known.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub bytes: &'a [u8],
    /// The virtual address of its first byte.
    base: u32,
    /// The offset of the first code to run with the MMU on.
    mapped_code: usize,
}

impl<'a> Raw<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let mut words =
            (0..FIRST_INSTRUCTIONS).step_by(4).filter_map(|at| Some((at, little_endian(bytes, at)?)));
        let (at, load) = words.find(|(_, word)| word & !LOAD_OFFSET == LOAD_SP)?;
        let mapped_code = little_endian(bytes, at + 8 + (load & LOAD_OFFSET) as usize)?;
        let base = mapped_code - mapped_code % SPLIT + (raw::linked_address(bytes)? - raw::RAM_START);
        Some(Self { bytes, base, mapped_code: mapped_code.checked_sub(base)? as usize })
    }

    /// The word at an offset; outside the file it is one that matches nothing.
    pub fn word(self, at: usize) -> u32 {
        little_endian(self.bytes, at).unwrap_or(u32::MAX)
    }

    /// The offset that the pointer at `at` leads to, if that is in the file.
    pub fn follow(self, at: usize) -> Option<usize> {
        Some(self.word(at).checked_sub(self.base)? as usize).filter(|&to| to < self.bytes.len())
    }

    /// The name that the pointer at `at` leads to.
    pub fn name(self, at: usize) -> Option<&'a str> {
        let name = until_nul(self.bytes[self.follow(at)?..].get(..LONGEST_NAME)?);
        str::from_utf8(name).ok().filter(|_| is_printable(name))
    }

    /// Whether the file ends well before .bss starts.
    pub fn is_cut_short(self) -> bool {
        let offset = |at| self.word(at).checked_sub(self.base).filter(|&offset| offset < LARGEST);
        // The end of .bss is the highest address there, and its start is the word before.
        let near = (self.mapped_code.saturating_sub(NEAR).max(4)..self.mapped_code + NEAR).step_by(4);
        let start = near.max_by_key(|&at| offset(at)).and_then(|end| offset(end - 4));
        self.mapped_code > self.bytes.len()
            || start.is_some_and(|start| start as usize > self.bytes.len() + SLACK)
    }
}
