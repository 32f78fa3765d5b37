//! Where Linux keeps each step's code.
//!
//! | Order | Pages | Step | Spare bytes |
//! |---|---|---|---|
//! | either | 2 KiB | 256 B | three a step, 40 to 63 |
//! | soft | 512 B | 256 B | 0, 1, 2 and 3, 6, 7 |
//! | hard | 512 B | 512 B | 0, 1, 2 |
//!
//! The soft order swaps the first two bytes. What the 4 KB stage uses is always inlined and cannot panic.

use crate::Geometry;
use stepstone_fast::parity::{CHUNK_WORDS, Code, NINTH_PAIR, PAIRS, Verdict};

/// The two incompatible ways in which kernels for this board store the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Linux's software ECC: the vendor's kernel, U-Boot and OpenOCD.
    Soft,
    /// The controller's own: Linux 6.1 and barebox.
    Hard,
}

impl Order {
    /// The value of the `nand_ecc` setting.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Soft => "soft",
            Self::Hard => "hard",
        }
    }
}

/// A page's data, or what is already known of it.
pub trait Chunks {
    /// The code of the page's 256 bytes of this number.
    fn code(&self, number: usize) -> Code;
}

impl Chunks for [u32] {
    #[inline(always)]
    fn code(&self, number: usize) -> Code {
        if number >= self.len() / CHUNK_WORDS {
            return Code(0);
        }
        // SAFETY: the chunk is within the words. Slicing would be a panic in the stage.
        Code::of::<false>(unsafe { &*self.as_ptr().add(number * CHUNK_WORDS).cast() })
    }
}

/// The part of a page that one code protects.
#[derive(Clone, Copy)]
pub struct Step {
    index: usize,
    large_page: bool,
    order: Order,
}

/// Where the codes start in a large page's spare bytes.
const LARGE_PAGE_CODES: usize = 40;

impl Step {
    /// Step `index` of a page, if the page has that many.
    #[inline(always)]
    pub fn new(geometry: Geometry, order: Order, index: usize) -> Option<Self> {
        let step = Self { index, large_page: geometry.has_large_pages(), order };
        if step.first_word() * 4 < geometry.page_size() { Some(step) } else { None }
    }

    /// Every step of a page.
    pub fn all(geometry: Geometry, order: Order) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| Self::new(geometry, order, index))
    }

    /// The step's words in the page.
    #[inline(always)]
    pub fn words(self) -> core::ops::Range<usize> {
        self.first_word()..self.first_word() + (CHUNK_WORDS << self.is_double() as usize)
    }

    #[inline(always)]
    fn first_word(self) -> usize {
        (self.index * CHUNK_WORDS) << self.is_double() as usize
    }

    #[inline(always)]
    fn is_double(self) -> bool {
        !self.large_page && matches!(self.order, Order::Hard)
    }

    /// The spare bytes that hold the code, lowest pairs first.
    #[inline(always)]
    fn places(self) -> (usize, usize, usize) {
        let first = self.index * 3 + if self.large_page { LARGE_PAGE_CODES } else { 0 };
        // A small page's second code steps over the bad-block marker.
        let second = if first == 3 { 6 } else { first + 1 };
        match self.order {
            Order::Soft => (second, first, second + 1),
            Order::Hard => (first, second, second + 1),
        }
    }

    #[inline(always)]
    fn code(self, page: &(impl Chunks + ?Sized)) -> Code {
        // Last chunk first, so that what is gathered so far is the upper half.
        let (mut whole, mut number) = (Code(0), self.index + self.is_double() as usize);
        loop {
            whole = page.code(number).join(whole);
            if number == self.index {
                return whole;
            }
            number -= 1;
        }
    }

    /// The lower bit of each pair that the step uses.
    #[inline(always)]
    fn pairs(self) -> u32 {
        PAIRS & !NINTH_PAIR | (NINTH_PAIR * self.is_double() as u32)
    }

    /// The bits in which the step's code differs from the one in the page's spare bytes.
    #[inline(always)]
    pub(super) fn differences(self, page: &(impl Chunks + ?Sized), spare: &[u8]) -> u32 {
        let (low, middle, high) = self.places();
        if low >= spare.len() || middle >= spare.len() || high >= spare.len() {
            return u32::MAX;
        }
        let stored = spare[low] as u32 | (spare[middle] as u32) << 8 | (spare[high] as u32) << 16;
        (self.code(page).0 ^ !stored) & (self.pairs() * 3)
    }

    /// Compares the step's code with the one in the page's spare bytes.
    #[inline(always)]
    pub fn check(self, page: &(impl Chunks + ?Sized), spare: &[u8]) -> Verdict {
        Verdict::of(self.differences(page, spare), self.pairs())
    }

    /// Flips the bit that [`Verdict::DataBit`] named.
    #[inline(always)]
    pub fn flip(self, bit: u32, data: &mut [u32]) {
        let word = self.first_word() + bit as usize / 32;
        if word < data.len() {
            data[word] ^= 1 << (bit % 32);
        }
    }

    /// Writes the step's code to the page's spare bytes.
    pub(super) fn store(self, page: &(impl Chunks + ?Sized), spare: &mut [u8]) {
        let unused = if self.order == Order::Soft { NINTH_PAIR * 3 } else { 0 };
        let (low, middle, high) = self.places();
        [spare[low], spare[middle], spare[high], _] = (!self.code(page).0 | unused).to_le_bytes();
    }
}
