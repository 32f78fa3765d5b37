//! The codes of a whole page at once, in ARM code, which has the registers and shifts that Thumb lacks.

use super::layout::{Chunks, Order, Step};
use crate::{Geometry, MAX_PAGE, PageBuffer};
use stepstone_fast::parity::{CHUNK_WORDS, Code, Verdict};
use zerocopy::IntoBytes;

const MOST_CHUNKS: usize = MAX_PAGE / 4 / CHUNK_WORDS;

/// Puts the ECC of a page's data into its spare bytes, leaving the other spare bytes alone.
pub fn encode(page: &mut PageBuffer, geometry: Geometry, order: Order) {
    let codes = Codes::of(page, geometry);
    for step in Step::all(geometry, order) {
        step.store(&codes, page.spare_mut(geometry));
    }
}

/// The code of each 256 bytes of a page.
pub struct Codes([Code; MOST_CHUNKS]);

impl Codes {
    /// The codes of a page's data.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    pub fn of(page: &PageBuffer, geometry: Geometry) -> Self {
        let chunks: &[_; MOST_CHUNKS] = zerocopy::transmute_ref!(&page.data_words);
        let (mut codes, mut number) = ([Code(0); MOST_CHUNKS], geometry.page_size() / 4 / CHUNK_WORDS);
        loop {
            number = (number - 1) % MOST_CHUNKS;
            codes[number] = Code::of::<true>(&chunks[number]);
            if number == 0 {
                return Self(codes);
            }
        }
    }

    /// Whether every step has its code in the page's spare bytes. Every page read comes through here,
    /// so the loop is compiled for each layout.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    pub fn are_stored(&self, page: &PageBuffer, geometry: Geometry, order: Order) -> bool {
        match (geometry.has_large_pages(), order) {
            (true, Order::Soft) => self.agree(page, Geometry::K9F1G08, Order::Soft),
            (true, Order::Hard) => self.agree(page, Geometry::K9F1G08, Order::Hard),
            (false, _) => self.agree(page, Geometry::K9F1208, order),
        }
    }

    #[inline(always)]
    fn agree(&self, page: &PageBuffer, geometry: Geometry, order: Order) -> bool {
        let (mut number, mut differences) = (0, 0);
        while let (true, Some(step)) = (number < MOST_CHUNKS, Step::new(geometry, order, number)) {
            differences |= step.differences(self, page.spare_words.as_bytes());
            number += 1;
        }
        differences == 0
    }

    /// Compares a step's code with the stored one.
    #[inline(never)]
    pub fn judge(&self, step: Step, page: &PageBuffer) -> Verdict {
        step.check(self, page.spare_words.as_bytes())
    }
}

impl Chunks for Codes {
    #[inline(always)]
    fn code(&self, number: usize) -> Code {
        self.0[number % MOST_CHUNKS]
    }
}
