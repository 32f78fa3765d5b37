//! Reading an image that must be had whatever the flash has been through: a kernel, or a loader.
//!
//! The usual route is tried first, and nearly always is all there is to it. If the image fails its checksum, the
//! other routes follow: through stand-ins, the other way at doubtful blocks, and with a flipped bit undone.

use crate::stand_in;
use crate::{Block, Chip, Protection, Reader, Route, StandIn};
use core::ops::Range;

/// Every choice is tried for this many doubtful blocks. Of the later ones, one at a time.
const CHOICES: u32 = 3;
/// How many worn blocks are remembered. It is more than 5 MiB has.
const MOST_WORN: usize = 384;

/// What became of one try at reading an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// Its checksum is right.
    Sound,
    /// It was read, and has no checksum.
    Unchecked,
    /// It could not be read, or its checksum is wrong.
    Damaged,
}

impl Judgement {
    /// That of an image which has a checksum.
    pub fn by_checksum(is_right: bool) -> Self {
        if is_right { Self::Sound } else { Self::Damaged }
    }
}

/// What can be told from the format of an image, when the flash leaves a doubt.
#[derive(Clone, Copy)]
pub struct Clues {
    /// Finds the one flipped bit of an image without ECC, by its checksum. It counts from the image's first.
    pub find_flip: fn(&mut Reader) -> Option<u32>,
    /// Whether an image without a checksum ends as its kind does. One that is read a block short or long does not.
    pub ends_well: fn(&mut Reader) -> bool,
}

/// How an image was read, and what was met on the way.
#[derive(Clone, Debug)]
pub struct Reading {
    /// What became of it.
    pub judgement: Judgement,
    /// What guards it.
    pub protection: Option<Protection>,
    /// The flipped bits that were repaired.
    pub repaired_bits: u32,
    /// The doubtful blocks that were met.
    pub doubtful_blocks: u32,
    /// Where its last block ends.
    pub end: u32,
    pub(crate) range: Range<u32>,
    /// A stand-in was seen, whether it was needed or not.
    pub(crate) has_stand_ins: bool,
    /// Block numbers, with their flipped bits.
    pub(crate) worn: heapless::Vec<(u16, u16), MOST_WORN>,
    wrong_guesses: u32,
    stand_ins: heapless::Vec<StandIn, { stand_in::MOST }>,
    flipped_bit: Option<u32>,
}

impl Reading {
    /// Has `read` take the image at the start of `range` and judge it, along one route after another.
    /// Nothing is written. If the image is had at all, the last call of `read` is the one that had it.
    pub fn of(
        chip: &mut dyn Chip,
        range: Range<u32>,
        clues: Option<&Clues>,
        read: &mut dyn FnMut(&mut Reader) -> Judgement,
    ) -> Self {
        let mut reading = Self {
            judgement: Judgement::Damaged,
            protection: None,
            repaired_bits: 0,
            doubtful_blocks: 0,
            end: range.start,
            range,
            has_stand_ins: false,
            worn: heapless::Vec::new(),
            wrong_guesses: 0,
            stand_ins: heapless::Vec::new(),
            flipped_bit: None,
        };
        reading.attempt(chip, read);
        if matches!(reading.judgement, Judgement::Unchecked | Judgement::Damaged) {
            reading.try_stand_ins(chip, read);
        }
        match (reading.judgement, clues) {
            (Judgement::Damaged, _) => reading.try_guesses(chip, clues, read),
            (Judgement::Unchecked, Some(clues)) if reading.doubtful_blocks > 0 => {
                reading.try_endings(chip, clues, read)
            }
            _ => {}
        }
        reading
    }

    /// The route by which the image was read.
    pub fn route(&self) -> Route<'_> {
        Route { wrong_guesses: self.wrong_guesses, stand_ins: &self.stand_ins, flipped_bit: self.flipped_bit }
    }

    /// Whether the image was had.
    pub fn is_whole(&self) -> bool {
        matches!(self.judgement, Judgement::Sound | Judgement::Unchecked)
    }

    /// Whether a [`refresh`](crate::refresh) may find something to do.
    pub fn shows_wear(&self) -> bool {
        !self.worn.is_empty() || self.has_stand_ins
    }

    #[inline(never)]
    fn attempt(&mut self, chip: &mut dyn Chip, read: &mut dyn FnMut(&mut Reader) -> Judgement) {
        let (geometry, worn) = (chip.geometry(), &mut self.worn);
        worn.clear();
        let mut note = |block: Block, bits: u32| match worn.last_mut() {
            Some((last, sum)) if u32::from(*last) == block.0 => *sum += bits as u16,
            _ => _ = worn.push((block.0 as u16, bits as u16)),
        };
        let route = Route {
            wrong_guesses: self.wrong_guesses,
            stand_ins: &self.stand_ins,
            flipped_bit: self.flipped_bit,
        };
        let mut reader = Reader::along(chip, self.range.clone(), route);
        reader.on_repair(&mut note);
        self.judgement = read(&mut reader);
        self.protection = reader.protection();
        self.repaired_bits = reader.repaired_bits();
        self.doubtful_blocks = reader.doubtful_blocks();
        let last = reader.block();
        let home =
            self.stand_ins.iter().find(|stand_in| stand_in.at == last).map_or(last, |found| found.home);
        self.end = geometry.block_offset(Block(home.0 + 1));
    }

    /// Without a checksum, a block whose refresh was cut short may pass for data. So this always looks.
    #[inline(never)]
    fn try_stand_ins(&mut self, chip: &mut dyn Chip, read: &mut dyn FnMut(&mut Reader) -> Judgement) {
        let knows_end = self.judgement == Judgement::Unchecked && self.doubtful_blocks == 0;
        let from = if knows_end { self.end } else { self.range.start };
        for found in &stand_in::find(chip, &self.range, from, knows_end) {
            self.has_stand_ins = true;
            if !found.is_spare || self.judgement == Judgement::Damaged {
                let _ = self.stand_ins.push(found.place);
            }
        }
        if !self.stand_ins.is_empty() {
            self.attempt(chip, read);
        }
    }

    /// Without a checksum, the first route that ends well is taken, and failing that the usual one.
    fn try_endings(
        &mut self,
        chip: &mut dyn Chip,
        clues: &Clues,
        read: &mut dyn FnMut(&mut Reader) -> Judgement,
    ) {
        let ends_well = |&wrong_guesses: &u32| {
            (clues.ends_well)(&mut Reader::along(
                chip,
                self.range.clone(),
                Route { wrong_guesses, ..self.route() },
            ))
        };
        if let Some(wrong_guesses @ 1..) = (0..1 << CHOICES).find(ends_well) {
            self.wrong_guesses = wrong_guesses;
            self.attempt(chip, read);
        }
    }

    /// Only a checksum can show that one of these is right.
    #[inline(never)]
    fn try_guesses(
        &mut self,
        chip: &mut dyn Chip,
        clues: Option<&Clues>,
        read: &mut dyn FnMut(&mut Reader) -> Judgement,
    ) {
        let (mut doubtful, has_no_ecc) = (self.doubtful_blocks, self.protection == Some(Protection::Blank));
        let mut wrong_guesses = 1_u32;
        // Going the other way at one block can lead on to more.
        while wrong_guesses != 0 && wrong_guesses.ilog2() < doubtful {
            self.wrong_guesses = wrong_guesses;
            self.attempt(chip, read);
            if self.judgement == Judgement::Sound {
                return;
            }
            doubtful = doubtful.max(self.doubtful_blocks);
            wrong_guesses = if wrong_guesses < 1 << CHOICES { wrong_guesses + 1 } else { wrong_guesses << 1 };
        }
        self.wrong_guesses = 0;
        if let (true, Some(clues)) = (has_no_ecc, clues) {
            self.flipped_bit = (clues.find_flip)(&mut Reader::new(chip, self.range.clone()));
            if self.flipped_bit.is_some() {
                self.attempt(chip, read);
            }
        }
        if self.judgement != Judgement::Sound {
            self.judgement = Judgement::Damaged;
        }
    }
}
