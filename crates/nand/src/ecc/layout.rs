//! Where each step's code is kept.
//!
//! | Order | Pages | Step | Spare bytes |
//! |---|---|---|---|
//! | soft or hard | 2 KiB | 256 B | three a step, 40 to 63 |
//! | Superboot | 2 KiB | 512 B | four a step, 40 to 55; the fourth adds nothing |
//! | soft | 512 B | 256 B | 0, 1, 2 and 3, 6, 7 |
//! | hard | 512 B | 512 B | 0, 1, 2 |
//!
//! The soft order swaps the first two bytes. All are stored inverted, so that an erased page is a valid one.

use super::code::{Code, HALF_PAIR, PAIRS, Verdict};
use crate::Geometry;
use core::ops::Range;

/// Words in a step of 256 bytes.
pub(super) const CHUNK_WORDS: usize = 64;
/// Where the codes start in a large page's spare bytes.
const LARGE_PAGE_CODES: usize = 40;

/// The incompatible ways in which software for this board stores the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Linux's software ECC: the vendor's kernel, U-Boot and OpenOCD.
    Soft,
    /// The controller's own: Linux 6.1 and barebox.
    Hard,
    /// The controller's whole register, as the factory's later loader stores it. No kernel reads it.
    Superboot,
}

impl Order {
    /// The orders that pages of this chip may be in.
    pub fn all(geometry: Geometry) -> &'static [Self] {
        &[Self::Soft, Self::Hard, Self::Superboot][..if geometry.has_large_pages() { 3 } else { 2 }]
    }

    /// Its name in messages, and as the value of the `nand_ecc` setting.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Soft => "soft",
            Self::Hard => "hard",
            Self::Superboot => "Superboot",
        }
    }

    /// The spare bytes that this order leaves blank, and another fills.
    pub(crate) fn blank_bytes(self, geometry: Geometry) -> &'static [u8] {
        match (self, geometry.has_large_pages()) {
            (Self::Superboot, true) => &[56, 57, 58, 59, 60, 61, 62, 63],
            (Self::Hard, false) => &[3, 6, 7],
            _ => &[],
        }
    }
}

/// The part of a page that one code protects.
#[derive(Clone, Copy)]
pub struct Step {
    index: usize,
    large_page: bool,
    order: Order,
}

impl Step {
    /// Step `index` of a page, if the page has that many.
    #[inline(always)]
    pub fn new(geometry: Geometry, order: Order, index: usize) -> Option<Self> {
        let step = Self { index, large_page: geometry.has_large_pages(), order };
        if step.words().start * 4 < geometry.page_size() { Some(step) } else { None }
    }

    /// Every step of a page.
    pub fn all(geometry: Geometry, order: Order) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| Self::new(geometry, order, index))
    }

    /// The step's words in the page.
    #[inline(always)]
    pub fn words(self) -> Range<usize> {
        let length = self.chunks() * CHUNK_WORDS;
        self.index * length..(self.index + 1) * length
    }

    /// How many times 256 bytes it has.
    #[inline(always)]
    pub(crate) fn chunks(self) -> usize {
        match (self.order, self.large_page) {
            (Order::Soft, _) | (Order::Hard, true) => 1,
            (Order::Hard, false) | (Order::Superboot, _) => 2,
        }
    }

    /// The spare bytes that hold the code, lowest pairs first.
    #[inline(always)]
    fn places(self) -> (usize, usize, usize) {
        let stride = if matches!(self.order, Order::Superboot) { 4 } else { 3 };
        let first = self.index * stride + if self.large_page { LARGE_PAGE_CODES } else { 0 };
        // A small page's second code steps over the bad-block marker.
        let second = if first == 3 { 6 } else { first + 1 };
        match self.order {
            Order::Soft => (second, first, second + 1),
            Order::Hard | Order::Superboot => (first, second, second + 1),
        }
    }

    /// Parity "0" of each pair that the step uses.
    #[inline(always)]
    fn pairs(self) -> u32 {
        if self.chunks() == 2 { PAIRS } else { PAIRS & !HALF_PAIR }
    }

    /// The parities in which `code` differs from the one in the page's spare bytes.
    #[inline(always)]
    pub(super) fn changes(self, code: Code, spare: &[u8]) -> u32 {
        let (low, middle, high) = self.places();
        if low >= spare.len() || middle >= spare.len() || high >= spare.len() {
            return u32::MAX;
        }
        let stored = spare[low] as u32 | (spare[middle] as u32) << 8 | (spare[high] as u32) << 16;
        (code.0 ^ !stored) & (self.pairs() * 0b11)
    }

    /// The parities that are set in the page's spare bytes. Blank ones have none.
    pub(crate) fn stored(self, spare: &[u8]) -> u32 {
        self.changes(Code(0), spare)
    }

    /// Compares `code`, that of the step's data, with the one in the page's spare bytes.
    #[inline(always)]
    pub fn judge(self, code: Code, spare: &[u8]) -> Verdict {
        Verdict::of(self.changes(code, spare), self.pairs())
    }

    /// Flips the bit that [`Verdict::DataBit`] named, in the page's data.
    #[inline(always)]
    pub fn flip(self, bit: u32, data: &mut [u32]) {
        let word = self.words().start + (bit / u32::BITS) as usize;
        if word < data.len() {
            data[word] ^= 1 << (bit % u32::BITS);
        }
    }

    /// Writes `code` to the page's spare bytes.
    pub(super) fn store(self, code: Code, spare: &mut [u8]) {
        /// The two further pairs of the controller's register, inverted, for data with an odd parity.
        const FOURTH_BYTE_IF_ODD: u8 = 0xAF;
        let unused = if self.order == Order::Soft { HALF_PAIR * 0b11 } else { 0 };
        let (low, middle, high) = self.places();
        [spare[low], spare[middle], spare[high], _] = (!code.0 | unused).to_le_bytes();
        if self.order == Order::Superboot {
            spare[high + 1] = if (code.0 ^ code.0 >> 1) & 1 == 1 { FOURTH_BYTE_IF_ODD } else { 0xFF };
        }
    }
}
