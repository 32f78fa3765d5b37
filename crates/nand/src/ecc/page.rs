//! Encoding and repairing whole pages.
//!
//! Every page that a boot reads comes through here. So the parities are those of [`stepstone_fast::parity`],
//! which gives what [`Code::of`] gives, and the two functions that a clean page meets are ARM code.

use super::code::{Code, Verdict};
use super::layout::{CHUNK_WORDS, Order, Step};
use crate::{Geometry, MAX_PAGE, PageBuffer};
use stepstone_fast::parity;
use zerocopy::IntoBytes;

const MOST_CHUNKS: usize = MAX_PAGE / 4 / CHUNK_WORDS;

/// Puts the ECC of a page's data into its spare bytes, leaving the other spare bytes alone.
pub fn encode(page: &mut PageBuffer, geometry: Geometry, order: Order) {
    let codes = Codes::of(page, geometry);
    for step in Step::all(geometry, order) {
        step.store(codes.of_step(step), page.spare_mut(geometry));
    }
}

/// Repairs a page's data and returns how many bits had flipped, or `None` if it is beyond repair.
pub fn repair(page: &mut PageBuffer, geometry: Geometry, order: Order) -> Option<u32> {
    let codes = Codes::of(page, geometry);
    if codes.are_stored(page, geometry, order) {
        Some(0)
    } else {
        repair_steps(page, geometry, order, &codes)
    }
}

#[inline(never)]
fn repair_steps(page: &mut PageBuffer, geometry: Geometry, order: Order, codes: &Codes) -> Option<u32> {
    // Some data's true code is blank. But half of all data also seems repairable by a code that was never
    // written, and that shows by needing more repairs than a chip may cause: one in 512 bytes.
    let is_blank = Step::all(geometry, order).all(|step| step.stored(page.spare(geometry)) == 0);
    let (mut flipped, mut last_sector) = (0, None);
    for step in Step::all(geometry, order) {
        match codes.judge(step, page) {
            Verdict::Clean => continue,
            Verdict::CodeBit => {}
            Verdict::DataBit(bit) => {
                step.flip(bit, &mut page.data_words);
                let sector = Some(step.words().start / (2 * CHUNK_WORDS));
                if is_blank && sector == last_sector && !repeats(&page.data_words[step.words()]) {
                    return None;
                }
                last_sector = sector;
            }
            Verdict::Uncorrectable => return None,
        }
        flipped += 1;
    }
    Some(flipped)
}

/// Whether the words are a short pattern over and over, as in erased pages. Its true code is blank.
pub(crate) fn repeats(words: &[u32]) -> bool {
    const PERIOD: usize = 16;
    words.iter().zip(&words[PERIOD..]).all(|(a, b)| a == b)
}

/// The code of each 256 bytes of a page.
pub struct Codes([Code; MOST_CHUNKS]);

impl Codes {
    /// The codes of a page's data.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    pub fn of(page: &PageBuffer, geometry: Geometry) -> Self {
        let chunks: &[parity::Chunk; MOST_CHUNKS] = zerocopy::transmute_ref!(&page.data_words);
        let (mut codes, mut number) = ([Code(0); MOST_CHUNKS], geometry.page_size() / 4 / CHUNK_WORDS);
        loop {
            number = (number - 1) % MOST_CHUNKS;
            codes[number] = Code(parity::pairs(&chunks[number]));
            if number == 0 {
                return Self(codes);
            }
        }
    }

    /// The code of one step.
    #[inline(always)]
    pub fn of_step(&self, step: Step) -> Code {
        let first = step.words().start / CHUNK_WORDS;
        let lower = self.0[first % MOST_CHUNKS];
        if step.chunks() == 2 { lower.join(self.0[(first + 1) % MOST_CHUNKS]) } else { lower }
    }

    /// Whether every step has its code in the page's spare bytes. Linux's two layouts each get their own loop.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    pub fn are_stored(&self, page: &PageBuffer, geometry: Geometry, order: Order) -> bool {
        match (geometry.has_large_pages(), order) {
            (true, Order::Soft) => self.agree(page, Geometry::K9F1G08, Order::Soft),
            (true, Order::Hard) => self.agree(page, Geometry::K9F1G08, Order::Hard),
            (true, Order::Superboot) => self.agree(page, Geometry::K9F1G08, Order::Superboot),
            (false, _) => self.agree(page, Geometry::K9F1208, order),
        }
    }

    #[inline(always)]
    fn agree(&self, page: &PageBuffer, geometry: Geometry, order: Order) -> bool {
        let (mut index, mut changes) = (0, 0);
        while let (true, Some(step)) = (index < MOST_CHUNKS, Step::new(geometry, order, index)) {
            changes |= step.changes(self.of_step(step), page.spare_words.as_bytes());
            index += 1;
        }
        changes == 0
    }

    /// Compares a step's code with the stored one.
    #[inline(never)]
    pub fn judge(&self, step: Step, page: &PageBuffer) -> Verdict {
        step.judge(self.of_step(step), page.spare_words.as_bytes())
    }
}
