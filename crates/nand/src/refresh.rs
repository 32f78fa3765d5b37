//! Rewriting the worn blocks of an image, before a second bit flips beside the first.
//!
//! The data is safe in one place or the other at every moment:
//!
//! | Step | The worn block | A free block behind the image | What is read after a power cut |
//! |---|---|---|---|
//! | 1 | as it was | being written | the worn block |
//! | 2 | being erased, then written | its stand-in | the stand-in |
//! | 3 | fresh | being erased | the fresh block |
//!
//! A block that is doubtful, or that fails again and again, is left alone, and its stand-in stays for good.
//! So is the block after a doubtful one, since only its label keeps an older image there from being read.

use crate::blank::is_unused;
use crate::ecc::Order;
use crate::label::{Label, is_stand_in};
use crate::stand_in::{self, Contents, Found};
use crate::{Block, Chip, FAILURES_IN_A_ROW, Protection, Reading, StandIn, Walk, blocks, mark_bad};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// One call rewrites at most so many bytes, which bounds the delay to a boot.
pub const BYTES_PER_REFRESH: u32 = 256 << 10;
/// A block is refreshed at most so often between installs, which bounds the wear.
pub const REFRESHES_PER_BLOCK: u32 = 1000;

/// How often a block must give the same data to overrule its stand-in.
const AGREEING_READS: u32 = 16;

/// What a refresh did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Refreshed {
    /// Blocks that have been written afresh.
    pub blocks: u32,
    /// Why a worn block was left as it is, if one was.
    pub left: Option<Left>,
}

/// Why a worn block was not refreshed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    /// This boot has done its share.
    ForLater,
    /// There is no free block to keep the data in meanwhile.
    NoRoom,
    /// Refreshing no longer helps, or the chip failed.
    WornOut,
}

impl uDisplay for Refreshed {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let rest = match self.left {
            None => "",
            Some(Left::ForLater) => ", more next time",
            Some(Left::NoRoom) => "; no free block for the rest",
            Some(Left::WornOut) => "; the rest is worn out",
        };
        uwrite!(f, "worn blocks refreshed: {}{}", self.blocks, rest)
    }
}

/// Refreshes the blocks in which `reading` repaired bits, and finishes a refresh that was cut short.
///
/// Of the blocks between the image's end and `room_end`, it borrows those that are wholly erased.
pub fn refresh(chip: &mut dyn Chip, reading: &Reading, room_end: u32) -> Refreshed {
    let mut done = Refreshed::default();
    if let (true, Some(Protection::Ecc(order))) =
        (reading.is_whole() && reading.shows_wear(), reading.protection)
        && (Refresher { chip, reading, order, room_end, done: &mut done }).run().is_none()
    {
        done.left = Some(Left::WornOut);
    }
    done
}

/// Its functions give `None` if the chip fails. Every step may be the last, as it may be in a power cut.
struct Refresher<'a> {
    chip: &'a mut dyn Chip,
    reading: &'a Reading,
    order: Order,
    room_end: u32,
    done: &'a mut Refreshed,
}

impl Refresher<'_> {
    fn run(&mut self) -> Option<()> {
        let reading = self.reading;
        let mut is_due = reading.has_stand_ins;
        for &(block, _) in &reading.worn {
            is_due = is_due || self.is_worn(Block(block.into()))?;
        }
        if !is_due {
            return Some(());
        }
        let mut walk = Walk::new(self.chip, reading.range.start..reading.end, reading.route());
        loop {
            let stand_ins = &stand_in::find(self.chip, &reading.range, reading.end, false);
            let blocks = self.done.blocks;
            // Until a block is rewritten, that list stays true.
            while self.done.blocks == blocks {
                let Some(place) = walk.next_block(self.chip).ok()? else { return Some(()) };
                if stand_ins.iter().any(|found| found.place.home == place.home) || self.is_worn(place.at)? {
                    if blocks * self.chip.geometry().block_size() >= BYTES_PER_REFRESH {
                        return self.leave(Left::ForLater);
                    }
                    self.renew(place, stand_ins)?;
                }
            }
        }
    }

    fn leave(&mut self, why: Left) -> Option<()> {
        self.done.left = Some(why);
        Some(())
    }

    #[inline(never)]
    fn is_worn(&mut self, block: Block) -> Option<bool> {
        match self.reading.worn.iter().find(|&&(worn, _)| u32::from(worn) == block.0) {
            Some(&(_, flips)) => Some(Label::read(self.chip, block).ok()?.is_worn_by(flips.into())),
            None => Some(false),
        }
    }

    /// Whether a block may be erased and written. The SoC loads block 0 by itself, and knows no stand-ins.
    #[inline(never)]
    fn is_writable(&mut self, block: Block) -> bool {
        block.0 != 0 && self.chip.is_bad(block) == Ok(false)
    }

    /// Takes one block through the three steps. The data comes from where the reading had it, and nowhere else.
    fn renew(&mut self, StandIn { home, at }: StandIn, stand_ins: &[Found]) -> Option<()> {
        let Some(mut contents) = stand_in::examine(self.chip, at, self.order) else {
            return self.leave(Left::WornOut);
        };
        // A block whose erase was cut short reads differently each time, and the ECC repairs some of those readings
        // wrongly. So a stand-in is replaced by other data only if that is read again and again.
        let mut own = stand_ins.iter().filter(|found| found.place.home == home);
        let was_cut = own.clone().next().is_some();
        if was_cut && !own.any(|found| found.contents.crc == contents.crc) {
            for _ in 0..AGREEING_READS {
                if stand_in::examine(self.chip, at, self.order).is_none_or(|again| again.crc != contents.crc)
                {
                    return self.leave(Left::ForLater);
                }
            }
        }
        let is_home_writable = self.is_writable(home);
        let mut old = None;
        for found in stand_ins.iter().rev() {
            // A stand-in that has become doubtful cannot be erased, and is no sign of work left undone.
            let is_stuck = found.is_spare && is_home_writable && !self.is_writable(found.place.at);
            if found.place.home == home && found.contents.crc == contents.crc && !is_stuck {
                (old, contents) = (Some(found.place.at), found.contents);
            }
        }
        let label = &mut contents.label;
        let is_for_good =
            label.attempts == Label::MOST_ATTEMPTS || !is_home_writable || label.follows_doubtful;
        if old.is_none() || is_for_good {
            if !label.is_worn_by(contents.flips) {
                return Some(());
            } else if label.refreshes >= REFRESHES_PER_BLOCK {
                return self.leave(Left::WornOut);
            }
        }
        (label.attempts, label.refreshes) = (label.attempts + 1, label.refreshes + 1);

        // A stand-in from before a power cut may be only just readable, so a new one is made if there is room.
        let new = self.make_stand_in(StandIn { home, at }, &mut contents, is_for_good, stand_ins)?;
        let Some(stand_in) = new.or(old.filter(|_| !is_for_good)) else { return self.leave(Left::NoRoom) };
        for found in stand_ins {
            if found.place.home == home && found.place.at != stand_in {
                self.release(found.place.at);
            }
        }
        self.done.blocks += 1;

        (contents.label.distance, contents.label.attempts) = (0, 0);
        if !is_for_good && self.copy(stand_in, home, &mut contents, true) {
            self.release(stand_in);
        }
        Some(())
    }

    /// Copies a block to the first free one behind the image that takes it.
    fn make_stand_in(
        &mut self,
        StandIn { home, at }: StandIn,
        contents: &mut Contents,
        is_for_good: bool,
        in_use: &[Found],
    ) -> Option<Option<Block>> {
        let mut failed = heapless::Vec::<Block, { FAILURES_IN_A_ROW - 1 }>::new();
        for to in blocks(self.chip, self.reading.end..self.room_end.min(self.reading.range.end)) {
            contents.label.distance = to.0 - home.0;
            if contents.label.distance > Label::MOST_DISTANCE || in_use.len() == stand_in::MOST {
                break;
            }
            let is_free = to != at
                && in_use.iter().all(|found| found.place.at != to)
                && self.is_writable(to)
                && (is_stand_in(self.chip, to).ok()? || is_unused(self.chip, to).ok()?);
            if is_free && self.copy(at, to, contents, is_for_good) {
                // The same data has worked here, so the others were to blame, unless a cut has unsettled the source.
                if in_use.is_empty() {
                    for &block in &failed {
                        let _ = mark_bad(self.chip, block);
                    }
                }
                return Some(Some(to));
            } else if is_free && self.is_writable(to) {
                failed.push(to).ok()?;
            }
        }
        Some(None)
    }

    /// Copies a block, and says whether that worked.
    ///
    /// Cells that are worn for good would cause a refresh at every boot. So if the copy is `to_stay` and has any,
    /// it is written once more with a label that says how many.
    #[inline(never)]
    fn copy(&mut self, from: Block, to: Block, contents: &mut Contents, to_stay: bool) -> bool {
        contents.label.lasting_flips = 0;
        loop {
            let Some(flips) = stand_in::copy(self.chip, from, to, contents) else { return false };
            if flips == 0 || !to_stay || contents.label.lasting_flips != 0 || !self.is_writable(to) {
                return true;
            }
            contents.label.lasting_flips = flips;
        }
    }

    /// Erases a stand-in that has done its job. Another block has just been erased, so a failure is its own.
    #[inline(never)]
    fn release(&mut self, block: Block) {
        if self.is_writable(block) && self.chip.erase(block).is_err() {
            let _ = mark_bad(self.chip, block);
        }
    }
}
