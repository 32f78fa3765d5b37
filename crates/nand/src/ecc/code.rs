//! The arithmetic of the code.
//!
//! Number the bits of a step, and write each number in binary. For each binary digit, the code holds a pair of
//! parities: one of the data bits whose number has a 1 there, and one of those that have a 0. A data bit that
//! flips changes exactly one parity of every pair, and so spells out its own number. With eight data bits:
//!
//! | Digit | Parity "1" covers | Parity "0" covers | If bit 5 flips, this one changes |
//! |---|---|---|---|
//! | fours | 4, 5, 6, 7 | 0, 1, 2, 3 | 1 |
//! | twos | 2, 3, 6, 7 | 0, 1, 4, 5 | 0 |
//! | ones | 1, 3, 5, 7 | 0, 2, 4, 6 | 1 |
//!
//! Two flips change both parities of a pair, or neither. A flip in the stored code changes just one parity.

/// A step has up to 4096 bits, so their numbers have this many digits.
const DIGITS: u32 = 12;
/// The lowest digits say which bit of a byte is meant, and the others which byte.
const BIT_DIGITS: u32 = 3;
const BYTE_DIGITS: u32 = DIGITS - BIT_DIGITS;

/// Parity "0" of every pair. Parity "1" is the bit above it.
pub(super) const PAIRS: u32 = 0x55_5555;
/// Parity "0" of the highest digit, which tells the two halves of 512 bytes apart.
pub(super) const HALF_PAIR: u32 = 1 << (2 * (BYTE_DIGITS - 1));

/// Twelve pairs of parities, in the S3C2440's order: nine for the byte's number, then three for the bit's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub(super) u32);

impl Code {
    /// The code of up to 512 bytes.
    ///
    /// All the parities "1" come at once, by XORing the numbers of the data bits that are set. Seen as a table
    /// with a word in each row, a bit's number is its row and its column, and only odd rows and columns count.
    #[inline(always)]
    pub fn of(words: &[u32]) -> Self {
        let (mut ones, mut odd_columns) = (0, 0);
        let mut row = 0;
        while row < words.len() {
            if is_odd(words[row]) {
                ones ^= row as u32 * u32::BITS;
            }
            odd_columns ^= words[row];
            row += 1;
        }
        let (mut column, mut whole) = (0, 0);
        while column < u32::BITS {
            if odd_columns >> column & 1 == 1 {
                ones ^= column;
                whole ^= 1;
            }
            column += 1;
        }

        let (mut code, mut pair) = (0, 0);
        while pair < DIGITS {
            // The two parities of a pair add up to that of the whole step.
            let one = ones >> digit_of(pair) & 1;
            code |= (one << 1 | one ^ whole) << (2 * pair);
            pair += 1;
        }
        Self(code)
    }

    /// The code of 512 bytes, from those of its halves. In the upper half the highest digit is 1, not 0.
    #[inline(always)]
    pub(super) fn join(self, upper: Self) -> Self {
        Self(self.0 ^ upper.0 ^ ((upper.0 & HALF_PAIR) * 0b11))
    }
}

/// Whether an odd number of the word's bits are set.
#[inline(always)]
fn is_odd(word: u32) -> bool {
    word.count_ones() % 2 == 1
}

/// The digit that a pair stands for.
#[inline(always)]
fn digit_of(pair: u32) -> u32 {
    if pair < BYTE_DIGITS { pair + BIT_DIGITS } else { pair - BYTE_DIGITS }
}

/// What comparing the stored code with the computed one shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// They agree.
    Clean,
    /// One bit of the stored code has flipped; the data is right.
    CodeBit,
    /// The data bit of this number has flipped.
    DataBit(u32),
    /// More than one bit has flipped.
    Uncorrectable,
}

impl Verdict {
    /// What it means that these parities have `changed`. `pairs` has parity "0" of each pair in use.
    #[inline(always)]
    pub(super) fn of(changed: u32, pairs: u32) -> Self {
        let one_of_every_pair = (changed ^ changed >> 1) & pairs == pairs;
        if one_of_every_pair {
            let (mut number, mut pair) = (0, 0);
            while pair < DIGITS {
                number |= (changed >> (2 * pair + 1) & 1) << digit_of(pair);
                pair += 1;
            }
            return Self::DataBit(number);
        }
        match changed.count_ones() {
            0 => Self::Clean,
            1 => Self::CodeBit,
            _ => Self::Uncorrectable,
        }
    }
}
