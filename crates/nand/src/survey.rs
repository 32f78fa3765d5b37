//! Finds out how a stretch of flash was written, and repairs its pages accordingly.
//!
//! A flipped bit read in the wrong order can look repairable, and so does half of all good data
//! against blank spare bytes; "repairing" either corrupts it. So only steps that are clean in exactly
//! one order get a vote, and the step in doubt never does. Only on a chip so worn that few steps are clean
//! does repairability count, and then several pages must agree and none object.

use super::{Geometry, PageBuffer};
use crate::ecc::{Codes, Order, Step, Verdict};

/// What guards the pages that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// ECC in this order.
    Ecc(Order),
    /// Nothing: they were burned with blank spare bytes.
    Blank,
}

/// Two flips in a step can make it clean in the wrong order, so one vote does not end a survey.
const CLEAR_LEAD: u32 = 3;
/// Blank spare bytes wear too: this many flipped bits in them still count as blank.
const STRAY_BITS: u32 = 2;

/// The votes so far.
#[derive(Default)]
pub(super) struct Survey {
    soft: u32,
    hard: u32,
    blank: u32,
    /// Worn pages that are beyond repair in the soft order, and in the hard order.
    against: [u32; 2],
}

impl Survey {
    /// Counts a page's votes.
    pub fn add(&mut self, page: &PageBuffer, geometry: Geometry) {
        let codes = Codes::of(page, geometry);
        if has_blank_spare(page, geometry) {
            // No single flip explains such a step, so its code was never written.
            let steps = Step::all(geometry, Order::Soft);
            self.blank +=
                steps.filter(|&step| codes.judge(step, page) == Verdict::Uncorrectable).count() as u32;
            return;
        }
        let (soft, hard) = (
            clean_chunks(page, &codes, geometry, Order::Soft),
            clean_chunks(page, &codes, geometry, Order::Hard),
        );
        self.soft += (soft & !hard).count_ones();
        self.hard += (hard & !soft).count_ones();
        if soft.max(hard) != all_chunks(geometry) {
            for (against, order) in self.against.iter_mut().zip([Order::Soft, Order::Hard]) {
                *against += u32::from(repair(&mut page.clone(), geometry, order).is_none());
            }
        }
    }

    /// Whether further pages are unlikely to change the result.
    pub fn is_settled(&self) -> bool {
        self.soft.abs_diff(self.hard).max(self.blank) >= CLEAR_LEAD || self.only_order_left().is_some()
    }

    fn only_order_left(&self) -> Option<Order> {
        match self.against {
            [0, (CLEAR_LEAD..)] => Some(Order::Soft),
            [(CLEAR_LEAD..), 0] => Some(Order::Hard),
            _ => None,
        }
    }

    /// The winner, if there is one.
    pub fn result(&self) -> Option<Protection> {
        if self.blank > self.soft.max(self.hard) {
            Some(Protection::Blank)
        } else if self.soft == self.hard || self.only_order_left().is_some() {
            self.only_order_left().map(Protection::Ecc)
        } else {
            Some(Protection::Ecc(if self.soft > self.hard { Order::Soft } else { Order::Hard }))
        }
    }
}

/// A bit for each 256 bytes of the page that are clean in this order.
fn clean_chunks(page: &PageBuffer, codes: &Codes, geometry: Geometry, order: Order) -> u32 {
    let clean = Step::all(geometry, order).filter(|&step| codes.judge(step, page) == Verdict::Clean);
    clean.fold(0, |chunks, step| chunks | ((1 << (step.words().end / 64)) - (1 << (step.words().start / 64))))
}

fn all_chunks(geometry: Geometry) -> u32 {
    (1 << (geometry.page_size() / 256)) - 1
}

/// Whether the page is sound whichever order wrote it, as erased and constant pages are.
pub(super) fn is_clean_either_way(page: &PageBuffer, geometry: Geometry) -> bool {
    let codes = Codes::of(page, geometry);
    codes.are_stored(page, geometry, Order::Soft) && codes.are_stored(page, geometry, Order::Hard)
}

/// Whether nothing was ever written to the page's spare bytes.
pub(super) fn has_blank_spare(page: &PageBuffer, geometry: Geometry) -> bool {
    page.spare_words[..geometry.spare_size() / 4].iter().map(|word| word.count_zeros()).sum::<u32>()
        <= STRAY_BITS
}

/// Repairs a page and returns how many bits had flipped, or `None` if it is beyond repair.
pub(super) fn repair(page: &mut PageBuffer, geometry: Geometry, order: Order) -> Option<u32> {
    let codes = Codes::of(page, geometry);
    if codes.are_stored(page, geometry, order) {
        Some(0)
    } else {
        repair_steps(page, geometry, order, &codes)
    }
}

#[inline(never)]
fn repair_steps(page: &mut PageBuffer, geometry: Geometry, order: Order, codes: &Codes) -> Option<u32> {
    let mut flipped = 0;
    for step in Step::all(geometry, order) {
        match codes.judge(step, page) {
            Verdict::Clean => continue,
            Verdict::CodeBit => {}
            Verdict::DataBit(bit) => {
                step.flip(bit, &mut page.data_words);
                // Blank is the true code of a short repeating pattern. With anything else, the page
                // was written without ECC and only seems repairable.
                if has_blank_spare(page, geometry) && !repeats(&page.data_words[step.words()]) {
                    step.flip(bit, &mut page.data_words);
                    return None;
                }
            }
            Verdict::Uncorrectable => return None,
        }
        flipped += 1;
    }
    Some(flipped)
}

/// Repairs a page when no clean data told the order: only if both orders repair it alike.
pub(super) fn repair_either_way(page: &mut PageBuffer, geometry: Geometry) -> Option<u32> {
    let (mut soft, mut hard) = (page.clone(), page.clone());
    let flipped = repair(&mut soft, geometry, Order::Soft)?;
    repair(&mut hard, geometry, Order::Hard)?;
    (soft.data_words == hard.data_words).then(|| {
        *page = soft;
        flipped
    })
}

fn repeats(words: &[u32]) -> bool {
    const PERIOD: usize = 16;
    words.iter().zip(&words[PERIOD..]).all(|(a, b)| a == b)
}
