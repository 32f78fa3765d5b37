//! Finds out how a stretch of flash was written.
//!
//! A flipped bit read in the wrong order looks repairable, and so does half of all good data against blank
//! spare bytes; "repairing" either corrupts it. So seeming repairable proves little. What counts is the
//! evidence against each way of writing: steps that no single flip could explain.

use crate::ecc::{self, Codes, Order, Step, Verdict};
use crate::{Geometry, PageBuffer};

/// What guards the pages that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// ECC in this order.
    Ecc(Order),
    /// Nothing: they were burned with blank spare bytes.
    Blank,
}

/// Two flips in a step speak against the true order, so a survey goes on until the lead is this large.
const CLEAR_LEAD: u32 = 3;

/// The evidence so far. The arrays have an entry for each [`Order`].
pub(crate) struct Survey {
    geometry: Geometry,
    /// How many times 256 bytes cannot have been written in each order.
    against: [u32; 3],
    /// The same for writing without ECC.
    against_blank: u32,
    /// Signs that codes were written at all, where each order has them.
    written: [u32; 3],
}

impl Survey {
    pub fn new(geometry: Geometry) -> Self {
        Self { geometry, against: [0; 3], against_blank: 0, written: [0; 3] }
    }

    /// Starts anew at another page. Signs of codes are kept, as data with blank ones gives few.
    pub fn restart(&mut self) {
        let written = self.written.map(|signs| if signs >= CLEAR_LEAD { CLEAR_LEAD } else { 0 });
        *self = Self { written, ..Self::new(self.geometry) };
    }

    /// Takes a page's evidence.
    pub fn add(&mut self, page: &PageBuffer) {
        let geometry = self.geometry;
        let (codes, spare) = (Codes::of(page, geometry), page.spare(geometry));
        if !has_blank_spare(page, geometry) {
            self.against_blank += geometry.page_size() as u32 / 256;
        }
        for &order in Order::all(geometry) {
            let (against, written) = (&mut self.against[order as usize], &mut self.written[order as usize]);
            let zeros = order.blank_bytes(geometry).iter().map(|&at| spare[at as usize].count_zeros());
            *against += u32::from(zeros.sum::<u32>() > 1);
            for step in Step::all(geometry, order) {
                match codes.judge(step, page) {
                    Verdict::Uncorrectable => *against += step.chunks() as u32,
                    _ if step.stored(spare).count_ones() > 1 => *written += CLEAR_LEAD,
                    // Varied data seldom has a blank code, so what comes with it is likely to have one too.
                    Verdict::Clean if !ecc::repeats(&page.data_words[step.words()]) => *written += 1,
                    _ => {}
                }
            }
        }
    }

    /// Whether further pages are unlikely to change the result.
    pub fn is_settled(&self) -> bool {
        self.leader(CLEAR_LEAD).is_some()
    }

    /// The way of writing with the least against it, if there is just one.
    pub fn result(&self) -> Option<Protection> {
        self.leader(1)
    }

    fn leader(&self, lead: u32) -> Option<Protection> {
        let least = self.least_against();
        if self.against_blank + lead <= least {
            return Some(Protection::Blank);
        }
        let mut near = self.orders_below(least + lead);
        let (order, rival) = (near.next()?, near.next());
        let beats_blank = least + lead <= self.against_blank && self.was_written(order);
        (rival.is_none() && beats_blank).then_some(Protection::Ecc(order))
    }

    fn least_against(&self) -> u32 {
        self.against[..Order::all(self.geometry).len()].iter().copied().fold(u32::MAX, u32::min)
    }

    fn orders_below(&self, against: u32) -> impl Iterator<Item = Order> {
        Order::all(self.geometry).iter().copied().filter(move |&order| self.against[order as usize] < against)
    }

    fn was_written(&self, order: Order) -> bool {
        self.written[order as usize] >= CLEAR_LEAD
    }

    /// Repairs a page when there is no result: as all the orders that are left would, or as the `likely` one.
    /// Returns how many bits had flipped, or `None` if that cannot be told.
    pub fn repair_without_result(&self, page: &mut PageBuffer, likely: Option<Order>) -> Option<u32> {
        let geometry = self.geometry;
        let (mut chosen, mut differ) = (None::<(Order, u32, PageBuffer)>, false);
        for order in self.orders_below(self.least_against() + 1) {
            let mut repaired = page.clone();
            let flipped = match ecc::repair(&mut repaired, geometry, order) {
                Some(0) => return Some(0),
                Some(flipped) => flipped,
                None => continue,
            };
            let makes_sense = |step: Step| {
                let words = &repaired.data_words[step.words()];
                *words == page.data_words[step.words()] || ecc::repeats(words)
            };
            if self.was_written(order) || Step::all(geometry, order).all(makes_sense) {
                differ |= chosen.as_ref().is_some_and(|(.., other)| other.data_words != repaired.data_words);
                if chosen.is_none() || Some(order) == likely {
                    chosen = Some((order, flipped, repaired));
                }
            }
        }
        match chosen {
            Some((order, flipped, repaired)) if !differ || Some(order) == likely => {
                *page = repaired;
                Some(flipped)
            }
            _ => has_blank_spare(page, geometry).then_some(0),
        }
    }
}

/// Whether the page is sound whichever order wrote it, as erased and constant pages are.
pub(crate) fn is_clean_either_way(page: &PageBuffer, geometry: Geometry) -> bool {
    let codes = Codes::of(page, geometry);
    Order::all(geometry).iter().all(|&order| codes.are_stored(page, geometry, order))
}

/// Whether some writer that we know could have left this page.
pub(crate) fn is_plausible(page: &PageBuffer, geometry: Geometry) -> bool {
    has_blank_spare(page, geometry)
        || Order::all(geometry).iter().any(|&order| ecc::repair(&mut page.clone(), geometry, order).is_some())
}

/// Whether nothing was ever written to the page's spare bytes. They wear too.
pub(crate) fn has_blank_spare(page: &PageBuffer, geometry: Geometry) -> bool {
    let words = &page.spare_words[..geometry.spare_size() / 4];
    let zeros = words.iter().filter(|&&word| word != u32::MAX).map(|word| word.count_zeros());
    zeros.sum::<u32>() <= geometry.sectors_per_page() + 1
}
