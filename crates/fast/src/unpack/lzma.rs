//! The form in which the loader stores its own rarely used code: raw LZMA, with calls made absolute first.
//!
//! Thumb code shrinks to five eighths this way and only to three quarters with gzip, which unpacks faster.
//! These are the filters of `xz --format=raw --armthumb --lzma1=lc=0,lp=1,pb=1`, with a preset dictionary.

use super::Error;

/// LZMA's `lp` and `pb`: whether a byte's position is odd says much about Thumb code. `lc` is 0.
pub const POSITION_BITS: u32 = 1;

const POSITIONS: usize = 1 << POSITION_BITS;
/// A state sums up the last few symbols. Those below 7 follow a literal.
const STATES: usize = 12;
const MATCH_STATES: usize = 7;

/// A length takes two choices, then 3 bits from one of two trees for each position, or 8 bits.
const SHORT_LENGTHS: usize = 2;
const LONG_LENGTHS: usize = SHORT_LENGTHS + 2 * 8 * POSITIONS;
const LENGTH_MODEL: usize = LONG_LENGTHS + 256;
const LITERAL_MODEL: usize = 3 * 256;
/// Distance slots from here on have bits that are not modelled.
const FIRST_FAR_SLOT: usize = 14;

// Where each kind of decision keeps its probabilities.
const IS_MATCH: usize = 0;
const IS_LONG_REPEAT: usize = IS_MATCH + STATES * POSITIONS;
/// Four in a row for each state: is it a repeat, and of which of the last distances?
const IS_REPEAT: usize = IS_LONG_REPEAT + STATES * POSITIONS;
const SLOT: usize = IS_REPEAT + STATES * 4;
const NEAR_DISTANCE: usize = SLOT + 4 * 64;
const FAR_DISTANCE: usize = NEAR_DISTANCE + 128;
const MATCH_LENGTH: usize = FAR_DISTANCE + 16;
const REPEAT_LENGTH: usize = MATCH_LENGTH + LENGTH_MODEL;
const LITERAL: usize = REPEAT_LENGTH + LENGTH_MODEL;
const PROBABILITIES: usize = LITERAL + LITERAL_MODEL * POSITIONS;

const PROBABILITY_BITS: u32 = 11;
const LEARNING_SHIFT: u32 = 5;

/// Fills `code` from `packed`, all but its first `known` bytes: other code, which the stream borrows from.
/// The stream has no checksum: the image that holds it has.
pub fn thumb_code(packed: &[u8], code: &mut [u8], known: usize) -> Result<(), Error> {
    let Some((&[0, first @ ..], input)) = packed.split_first_chunk::<5>() else { return Err(Error::Damaged) };
    let coder = Coder { range: u32::MAX, value: u32::from_be_bytes(first), input };
    let mut decoder = Decoder { coder, odds: [1 << (PROBABILITY_BITS - 1); _] };
    decoder.fill(code, known).ok_or(Error::Damaged)?;
    restore_calls(&mut code[known..]);
    Ok(())
}

/// A range decoder. Its hot loops work on a copy, which stays in registers.
#[derive(Clone, Copy)]
struct Coder<'a> {
    range: u32,
    value: u32,
    input: &'a [u8],
}

impl Coder<'_> {
    /// One decision, whose chance of being 0 is `odds` and is learnt as it goes.
    #[inline(always)]
    fn bit(&mut self, odds: &mut u16) -> usize {
        let chance = *odds as u32;
        let bound = (self.range >> PROBABILITY_BITS) * chance;
        let set = self.value >= bound;
        if set {
            (self.range, self.value) = (self.range - bound, self.value - bound);
            *odds = (chance - (chance >> LEARNING_SHIFT)) as u16;
        } else {
            self.range = bound;
            *odds = (chance + (((1 << PROBABILITY_BITS) - chance) >> LEARNING_SHIFT)) as u16;
        }
        self.refill();
        set as usize
    }

    #[inline(always)]
    fn refill(&mut self) {
        if self.range < 1 << 24 {
            (self.range, self.value) = (self.range << 8, self.value << 8);
            if let [byte, rest @ ..] = self.input {
                (self.value, self.input) = (self.value | *byte as u32, rest);
            }
        }
    }
}

#[repr(C)]
struct Decoder<'a> {
    coder: Coder<'a>,
    odds: [u16; PROBABILITIES],
}

impl Decoder<'_> {
    fn fill(&mut self, output: &mut [u8], mut filled: usize) -> Option<()> {
        let (mut state, mut distances) = (0, [0; 4]);
        loop {
            filled = self.literals(output, filled, &mut state, distances[0]);
            if filled == output.len() {
                return Some(());
            }
            let (position, after_match) = (filled % POSITIONS, state >= MATCH_STATES);
            let choices = IS_REPEAT + state * 4;
            let length;
            if self.bits(choices, 0) == 0 {
                length = self.length(MATCH_LENGTH, position);
                distances = [self.distance(length), distances[0], distances[1], distances[2]];
                state = if after_match { 10 } else { 7 };
            } else {
                let mut age = 0;
                while age < 3 && self.bits(choices + 1 + age, 0) != 0 {
                    age += 1;
                    distances.swap(0, age);
                }
                let single = age == 0 && self.bits(IS_LONG_REPEAT + state * POSITIONS + position, 0) == 0;
                length = if single { 1 } else { self.length(REPEAT_LENGTH, position) };
                state = if after_match { 11 } else { 8 + usize::from(single) };
            }
            let from = filled.checked_sub(distances[0])?.checked_sub(1)?;
            let span = output.get_mut(from..filled + length)?;
            for index in 0..length {
                span[filled - from + index] = span[index];
            }
            filled += length;
        }
    }

    /// Takes literals until a match comes or the output is full, and returns how much is then filled.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32))]
    fn literals(
        &mut self,
        output: &mut [u8],
        mut filled: usize,
        state: &mut usize,
        distance: usize,
    ) -> usize {
        let mut coder = self.coder;
        while filled < output.len()
            && coder.bit(&mut self.odds[IS_MATCH + *state * POSITIONS + filled % POSITIONS]) == 0
        {
            let (model, mut node) = (LITERAL + filled % POSITIONS * LITERAL_MODEL, 1);
            if *state >= MATCH_STATES {
                // The byte that would have continued the last match picks the odds until the two differ.
                let mut expected = output[filled - 1 - distance] as usize;
                loop {
                    expected *= 2;
                    let bit = coder.bit(&mut self.odds[model + 256 + (expected & 256) + node]);
                    node = 2 * node + bit;
                    if node >= 256 || bit != expected >> 8 & 1 {
                        break;
                    }
                }
            }
            while node < 256 {
                node = 2 * node + coder.bit(&mut self.odds[model + node]);
            }
            output[filled] = node as u8;
            filled += 1;
            *state -= if *state < 4 {
                *state
            } else if *state < 10 {
                3
            } else {
                6
            };
        }
        self.coder = coder;
        filled
    }

    fn length(&mut self, model: usize, position: usize) -> usize {
        for choice in 0..2 {
            if self.bits(model + choice, 0) == 0 {
                return 2
                    + 8 * choice
                    + self.bits(model + SHORT_LENGTHS + 8 * (choice * POSITIONS + position), 3);
            }
        }
        18 + self.bits(model + LONG_LENGTHS, 8)
    }

    /// One less than how far back a match starts. A slot gives its two highest bits and its width.
    fn distance(&mut self, length: usize) -> usize {
        let slot = self.bits(SLOT + 64 * (length - 2).min(3), 6);
        if slot < 4 {
            return slot;
        }
        let mut width = slot / 2 - 1;
        let mut distance = 2 | slot & 1;
        let model =
            if slot < FIRST_FAR_SLOT { NEAR_DISTANCE + (distance << width) - slot } else { FAR_DISTANCE };
        while slot >= FIRST_FAR_SLOT && width > 4 {
            let coder = &mut self.coder;
            coder.range /= 2;
            let set = coder.value >= coder.range;
            coder.value -= if set { coder.range } else { 0 };
            coder.refill();
            distance = 2 * distance + usize::from(set);
            width -= 1;
        }
        // The modelled bits come lowest first.
        let low = self.bits(model, width as u32);
        (0..width).fold(distance, |distance, bit| 2 * distance + (low >> bit & 1))
    }

    /// A number of `count` bits from the tree at `model`, or with 0 the one decision at `model` itself.
    #[inline(always)]
    fn bits(&mut self, model: usize, count: u32) -> usize {
        if count == 0 { self.walk(model, 0, 0) } else { self.walk(model, 1, 1 << count) - (1 << count) }
    }

    /// Goes down a binary tree from `node`, for one step and then until it reaches `leaves`.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32))]
    fn walk(&mut self, model: usize, mut node: usize, leaves: usize) -> usize {
        let mut coder = self.coder;
        loop {
            node = 2 * node + coder.bit(&mut self.odds[model + node]);
            if node >= leaves {
                self.coder = coder;
                return node;
            }
        }
    }
}

/// Every call to one function looked the same in the stream. This makes each `BL` pair relative again.
fn restore_calls(code: &mut [u8]) {
    const KIND: u16 = 0xF800;
    const HIGH_HALF: u16 = 0xF000;
    let mut rest = code.as_chunks_mut().0;
    // In halfwords, and ahead by the pipeline's two.
    let mut counter = 1u32;
    while let [first, later @ ..] = rest {
        counter += 1;
        let high = u16::from_le_bytes(*first);
        if high & KIND == HIGH_HALF
            && let [second, ..] = later
            && let low @ KIND.. = u16::from_le_bytes(*second)
        {
            let offset = (u32::from(high & !KIND) << 11 | u32::from(low & !KIND)).wrapping_sub(counter);
            *first = (HIGH_HALF | (offset >> 11) as u16 & !KIND).to_le_bytes();
            *second = (KIND | offset as u16).to_le_bytes();
        }
        rest = later;
    }
}
