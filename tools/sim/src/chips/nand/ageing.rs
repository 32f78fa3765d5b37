//! The wrong bits of a chip that has seen use: wear, stuck cells, read disturbance and half-switched cells.

use crate::NandPart;
use crate::memory::mix;
use std::collections::BTreeMap;

/// The data sheet allows one wrong bit in this many data bytes and their share of the spare bytes.
pub(super) const SECTOR: usize = 512;
/// The SoC loads this many bytes without ECC.
const BOOT_BYTES: usize = 4096;
/// One worn page in this many has its wrong bit in the spare bytes. That is four times their share, so that a
/// test of modest size meets worn markers too.
const PAGES_PER_WORN_SPARE: u64 = 8;

/// A cell that neither a program nor an erase changes.
#[derive(Clone, Copy)]
pub(super) struct StuckCell {
    pub byte: usize,
    pub mask: u8,
    pub high: bool,
}

/// The faults that make a chip's cells unreliable.
#[derive(Clone, Default)]
pub(super) struct Ageing {
    pub seed: u64,
    pub wear_percent: u32,
    /// By page.
    pub stuck: BTreeMap<u32, Vec<StuckCell>>,
    /// How many page reads in a block flip one of its bits, or 0.
    pub reads_per_flip: u32,
    pub unstable: bool,
}

impl Ageing {
    pub fn stuck_in(&self, page: u32) -> &[StuckCell] {
        self.stuck.get(&page).map_or(&[], Vec::as_slice)
    }

    pub fn hold_stuck_cells(&self, page: u32, raw: &mut [u8]) {
        for &StuckCell { byte, mask, high } in self.stuck_in(page) {
            raw[byte] = if high { raw[byte] | mask } else { raw[byte] & !mask };
        }
    }

    pub fn wear(&self, part: NandPart, page: u32, erases: u32, raw: &mut [u8]) {
        if self.wear_percent == 0 || (page as usize) < BOOT_BYTES / part.page_size() {
            return;
        }
        let seed = mix(mix(self.seed, page.into()), erases.into());
        let wear = |area: &mut [u8], index: u64| {
            let dice = mix(seed, index);
            if (dice >> 32) as u32 % 100 < self.wear_percent {
                area[dice as usize / 8 % area.len()] ^= 1 << (dice % 8);
            }
        };
        // Any spare byte may hold the ECC of any sector, so a wrong bit there must be the page's only one.
        let (data, spare) = raw.split_at_mut(part.page_size());
        if seed.is_multiple_of(PAGES_PER_WORN_SPARE) {
            wear(spare, 0);
        } else {
            data.chunks_mut(SECTOR).zip(0..).for_each(|(sector, index)| wear(sector, index));
        }
    }
}
