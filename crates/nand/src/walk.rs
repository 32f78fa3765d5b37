//! Which blocks of a range hold its data.
//!
//! Good blocks do and bad blocks do not. A doubtful one does if its marker flipped after the data was written,
//! and does not if the writer stepped over it. The walk makes a guess, which a checksum can overrule.

use crate::blank::is_blank;
use crate::label::Label;
use crate::{Block, Chip, Condition, Error, Page, PageBuffer, blocks, survey};
use core::ops::Range;

/// A block that holds a copy of another, to be read in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StandIn {
    /// The block whose data it holds.
    pub home: Block,
    /// Where it is.
    pub at: Block,
}

/// One way to read a range. The default is right unless flash has been through something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route<'a> {
    /// For each doubtful block in turn, from the lowest bit: whether the guess is wrong.
    pub wrong_guesses: u32,
    /// The copies to read instead of their homes.
    pub stand_ins: &'a [StandIn],
    /// In data without ECC, the number of a bit that a checksum has shown to be flipped.
    pub flipped_bit: Option<u32>,
}

/// Goes through the blocks or the pages that hold a range's data.
#[derive(Clone)]
pub struct Walk<'a> {
    /// The pages that are left of the current block.
    pages: Range<u32>,
    /// The pages after that block.
    later: Range<u32>,
    pub(crate) route: Route<'a>,
    pub(crate) skipped: u32,
    pub(crate) doubtful: u32,
}

impl<'a> Walk<'a> {
    /// A walk through `range`, in bytes from the start of the chip.
    pub fn new(chip: &dyn Chip, range: Range<u32>, route: Route<'a>) -> Self {
        let geometry = chip.geometry();
        let end = range.end.min(geometry.size());
        let end = if range.start < end { geometry.page_at(end - 1).0 + 1 } else { 0 };
        Self { pages: 0..0, later: geometry.page_at(range.start).0..end, route, skipped: 0, doubtful: 0 }
    }

    /// Moves to the next block of data. Returns where it belongs, and where it is to be read.
    pub fn next_block(&mut self, chip: &mut dyn Chip) -> Result<Option<StandIn>, Error> {
        let geometry = chip.geometry();
        while !self.later.is_empty() {
            let home = geometry.block_at(geometry.page_offset(Page(self.later.start)));
            let pages = self.later.start..geometry.first_page(Block(home.0 + 1)).0.min(self.later.end);
            self.later.start = pages.end;
            let stand_in = self.route.stand_ins.iter().find(|stand_in| stand_in.home == home);
            let holds_data = match chip.condition(home)? {
                Condition::Good => true,
                Condition::Bad => false,
                Condition::Doubtful => {
                    let is_wrong = self.route.wrong_guesses.checked_shr(self.doubtful).unwrap_or(0) & 1 == 1;
                    self.doubtful += 1;
                    let landing = landing_after(chip, home)?;
                    let guess = landing.is_none() && (stand_in.is_some() || looks_written(chip, home)?);
                    // What lies in a block that was certainly stepped over is old, even if its checksum is right.
                    guess != is_wrong && landing != Some(Block(home.0 + 1))
                }
            };
            if holds_data {
                let at = stand_in.map_or(home, |stand_in| stand_in.at);
                let shift = geometry.first_page(at).0 - geometry.first_page(home).0;
                self.pages = pages.start + shift..pages.end + shift;
                return Ok(Some(StandIn { home, at }));
            }
            self.skipped += 1;
        }
        Ok(None)
    }

    /// The next page, if the chip need not be asked about its block.
    #[inline(always)]
    pub(crate) fn peek_in_block(&self) -> Option<Page> {
        (self.pages.start < self.pages.end).then_some(Page(self.pages.start))
    }

    /// Moves on to that page.
    #[inline(always)]
    pub(crate) fn next_in_block(&mut self) -> Option<Page> {
        self.peek_in_block().inspect(|_| self.pages.start += 1)
    }

    pub(crate) fn next_page(&mut self, chip: &mut dyn Chip) -> Result<Option<Page>, Error> {
        if self.pages.is_empty() {
            self.next_block(chip)?;
        }
        Ok(self.next_in_block())
    }
}

/// Whether one of the block's first pages holds data. A maker's bad block is blank or holds nonsense.
fn looks_written(chip: &mut dyn Chip, block: Block) -> Result<bool, Error> {
    let (geometry, mut page) = (chip.geometry(), PageBuffer::erased());
    for number in 0..2 {
        chip.read_raw(Page(geometry.first_page(block).0 + number), &mut page)?;
        if !is_blank(&page, geometry, 1) && survey::is_plausible(&page, geometry) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The block after a doubtful one that says that its writer stepped over such a block, if there is one.
fn landing_after(chip: &mut dyn Chip, block: Block) -> Result<Option<Block>, Error> {
    for next in blocks(chip, chip.geometry().block_offset(Block(block.0 + 1))..u32::MAX) {
        let condition = chip.condition(next)?;
        if condition != Condition::Bad {
            let label = Label::read(chip, next)?;
            // A stand-in's label speaks of its home.
            let follows = label.follows_doubtful && label.distance == 0;
            if follows || condition == Condition::Good {
                return Ok(follows.then_some(next));
            }
        }
    }
    Ok(None)
}
