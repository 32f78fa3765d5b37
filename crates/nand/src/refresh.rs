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

use crate::blank::is_unused;
use crate::ecc::Order;
use crate::label::{Label, is_stand_in};
use crate::retire::{Failure, Suspects};
use crate::stand_in::{self, Contents, Found};
use crate::{Block, Chip, Error, Protection, Reading, StandIn, Walk, WriteError, blocks, mark_bad};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// One call rewrites at most so many bytes, which bounds the delay to a boot.
pub const BYTES_PER_REFRESH: u32 = 256 << 10;
/// A block is refreshed at most so often between installs, which bounds the wear.
pub const REFRESHES_PER_BLOCK: u32 = 1000;

/// What a refresh did, in blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Refreshed {
    /// Blocks that have been written afresh.
    pub blocks: u32,
    /// Worn blocks that are left for the next time.
    pub postponed: u32,
    /// Worn blocks for which there is no free block to keep the data in meanwhile.
    pub without_room: u32,
    /// Worn blocks that refreshing no longer helps.
    pub worn_out: u32,
}

impl Refreshed {
    /// Whether something is worn that only a new install can mend.
    pub fn needs_install(&self) -> bool {
        self.without_room + self.worn_out > 0
    }
}

impl uDisplay for Refreshed {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "worn blocks refreshed: {}", self.blocks)?;
        for (count, what) in [
            (self.postponed, "left for the next boot"),
            (self.without_room, "left for lack of a free block"),
            (self.worn_out, "beyond refreshing"),
        ] {
            if count > 0 {
                uwrite!(f, ", {}: {}", what, count)?;
            }
        }
        Ok(())
    }
}

/// Refreshes the blocks in which `reading` repaired bits, and finishes a refresh that was cut short.
///
/// Of the blocks between the image's end and `room_end`, it borrows those that are wholly erased.
pub fn refresh(chip: &mut dyn Chip, reading: &Reading, room_end: u32) -> Result<Refreshed, WriteError> {
    let (true, Some(Protection::Ecc(order))) = (reading.is_whole(), reading.protection) else {
        return Ok(Refreshed::default());
    };
    if !reading.shows_wear() {
        return Ok(Refreshed::default());
    }
    Refresher { chip, reading, order, room_end, done: Refreshed::default() }.run()
}

struct Refresher<'a> {
    chip: &'a mut dyn Chip,
    reading: &'a Reading,
    order: Order,
    room_end: u32,
    done: Refreshed,
}

impl Refresher<'_> {
    #[inline(never)]
    fn run(mut self) -> Result<Refreshed, WriteError> {
        let (reading, geometry) = (self.reading, self.chip.geometry());
        let mut is_due = reading.has_stand_ins;
        for &(block, _) in &reading.worn {
            is_due = is_due || self.is_worn(Block(block.into()))?;
        }
        if !is_due {
            return Ok(self.done);
        }
        let mut stand_ins = stand_in::find(self.chip, &reading.range, reading.end, false)?;
        let mut walk = Walk::new(self.chip, reading.range.start..reading.end, reading.route());
        let mut due = heapless::Vec::<StandIn, { stand_in::MOST }>::new();
        let mut is_current = [false; stand_in::MOST];
        while let Some(place) = walk.next_block(self.chip)? {
            let mut has_stand_in = false;
            for (found, is_current) in stand_ins.iter().zip(&mut is_current) {
                if found.place.home != place.home {
                    continue;
                }
                // One that has become doubtful cannot be erased, and is no sign of work left undone.
                let is_stuck = found.is_spare && self.chip.is_bad(found.place.at)?;
                *is_current = !is_stuck || self.chip.is_bad(place.home)?;
                has_stand_in |= *is_current;
            }
            // The SoC loads block 0 by itself, and would not look for a stand-in.
            if place.home.0 != 0 && (has_stand_in || self.is_worn(place.at)?) && due.push(place).is_err() {
                self.done.postponed += 1;
            }
        }
        // The others are left over from an image that is gone, so their blocks are free.
        let mut flags = is_current.iter();
        stand_ins.retain(|_| flags.next() == Some(&true));
        for &place in &due {
            if self.done.blocks * geometry.block_size() < BYTES_PER_REFRESH {
                self.renew(place, &mut stand_ins)?;
            } else {
                self.done.postponed += 1;
            }
        }
        Ok(self.done)
    }

    fn is_worn(&mut self, block: Block) -> Result<bool, WriteError> {
        match self.reading.worn.iter().find(|&&(worn, _)| u32::from(worn) == block.0) {
            Some(&(_, flips)) => Ok(Label::read(self.chip, block)?.is_worn_by(flips.into())),
            None => Ok(false),
        }
    }

    /// Takes one block through the three steps. The data comes from where the reading had it, and nowhere else.
    fn renew(
        &mut self,
        StandIn { home, at }: StandIn,
        stand_ins: &mut heapless::Vec<Found, { stand_in::MOST }>,
    ) -> Result<(), WriteError> {
        let Some(mut contents) = stand_in::examine(self.chip, at, self.order)? else {
            self.done.worn_out += 1;
            return Ok(());
        };
        let is_own = |found: &Found| found.place.home == home;
        let old = stand_ins.iter().copied().find(|found| is_own(found) && found.contents.crc == contents.crc);
        let latest = old.map_or(contents, |old| old.contents);
        let is_for_good = latest.label.attempts == Label::MOST_ATTEMPTS || self.chip.is_bad(home)?;
        if old.is_none() || is_for_good {
            if !latest.label.is_worn_by(latest.flips) {
                return Ok(());
            } else if latest.label.refreshes >= REFRESHES_PER_BLOCK {
                self.done.worn_out += 1;
                return Ok(());
            }
        }
        let Label { attempts, refreshes, .. } = latest.label;
        contents.label =
            Label { attempts: attempts + 1, refreshes: refreshes + 1, lasting_flips: 0, ..latest.label };

        // A stand-in from before a power cut may be only just readable, so a new one is made if there is room.
        let stand_in = match (self.make_stand_in(home, at, contents, is_for_good, stand_ins)?, old) {
            (Some(new), _) => new,
            (None, Some(old)) if !is_for_good => old.place.at,
            (None, _) => {
                self.done.without_room += 1;
                return Ok(());
            }
        };
        for found in stand_ins.iter().filter(|found| is_own(found) && found.place.at != stand_in) {
            self.release(found.place.at)?;
        }
        stand_ins.retain(|found| !is_own(found));
        self.done.blocks += 1;

        contents.label = Label { distance: 0, attempts: 0, ..contents.label };
        if !is_for_good && self.copy_to_stay(stand_in, home, contents).is_ok() {
            return self.release(stand_in);
        }
        let _ = stand_ins.push(Found { place: StandIn { home, at: stand_in }, contents, is_spare: false });
        Ok(())
    }

    /// Copies `from` to the first free block behind the image that takes it.
    fn make_stand_in(
        &mut self,
        home: Block,
        from: Block,
        mut contents: Contents,
        is_for_good: bool,
        in_use: &[Found],
    ) -> Result<Option<Block>, WriteError> {
        let mut suspects = Suspects::default();
        for to in blocks(self.chip, self.reading.end..self.room_end.min(self.reading.range.end)) {
            contents.label.distance = to.0 - home.0;
            if contents.label.distance > Label::MOST_DISTANCE || in_use.len() == stand_in::MOST {
                break;
            }
            let is_taken =
                to == from || in_use.iter().any(|found| found.place.at == to) || self.chip.is_bad(to)?;
            if is_taken || !(is_stand_in(self.chip, to)? || is_unused(self.chip, to)?) {
                continue;
            }
            let copied = match is_for_good {
                true => self.copy_to_stay(from, to, contents),
                false => stand_in::copy(self.chip, from, to, &contents).map(drop),
            };
            match copied {
                Ok(()) => return suspects.convict(self.chip).map(|_| Some(to)),
                Err(_) if self.chip.is_bad(to)? => {}
                Err(failure) => suspects.add(self.chip, to, failure)?,
            }
        }
        Ok(None)
    }

    /// Copies a block to where it will be read from now on. Cells that are worn for good would cause a refresh
    /// at every boot, so if there are any, it is written once more with a label that says how many.
    fn copy_to_stay(&mut self, from: Block, to: Block, mut contents: Contents) -> Result<(), Failure> {
        contents.label.lasting_flips = stand_in::copy(self.chip, from, to, &contents)?;
        if contents.label.lasting_flips > 0 && !self.chip.is_bad(to)? {
            stand_in::copy(self.chip, from, to, &contents)?;
        }
        Ok(())
    }

    /// Erases a stand-in that has done its job. Another block has just been erased, so a failure is its own.
    fn release(&mut self, block: Block) -> Result<(), WriteError> {
        if self.chip.is_bad(block)? {
            return Ok(());
        }
        match self.chip.erase(block) {
            Err(Error::EraseFailed(_)) => mark_bad(self.chip, block),
            outcome => Ok(outcome?),
        }
    }
}
