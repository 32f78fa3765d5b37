//! The arithmetic of the code.
//!
//! Number every bit of a step. For each bit of that number the code holds a pair of parities: of the
//! data bits whose number has it set, and of the others. One flipped data bit flips exactly one parity
//! of every pair, and so spells out its own number.

use crate::instruction_order::{in_turn, together};

/// Words in the smallest step.
pub const CHUNK_WORDS: usize = 64;
/// The same as four planes of four rows of four words.
pub type Chunk = [[[u32; 4]; 4]; 4];

/// The lower bit of each of the twelve pairs.
pub const PAIRS: u32 = 0x55_5555;
/// The pair for the ninth bit of a byte's number, which 256-byte steps do not need.
pub const NINTH_PAIR: u32 = 1 << 16;

/// `map` for four items. The iterator's own would be a call, which the stage cannot make.
macro_rules! map_four {
    ($unrolled:expr, $items:expr, |$item:ident| $word:expr) => {{
        let mut words = [0; 4];
        macro_rules! take {
            ($index:expr) => {
                let $item = &$items[$index];
                words = [words[1], words[2], words[3], $word];
            };
        }
        if $unrolled {
            take!(0);
            take!(1);
            take!(2);
            take!(3);
        } else {
            let mut index = 0;
            while index < 4 {
                take!(index);
                index += 1;
            }
        }
        words
    }};
}

#[inline(always)]
fn parity(mut word: u32) -> u32 {
    word ^= word << 16;
    word ^= word << 8;
    word ^= word << 4;
    word ^= word << 2;
    (word ^ word << 1) >> 31
}

/// Of all fours of words so far, the XOR of those at odd places, and of those in the upper half.
struct Sums(u32, u32);

impl Sums {
    /// Takes in four words, and returns the XOR of them all.
    #[inline(always)]
    fn add(&mut self, [a, b, c, d]: [u32; 4]) -> u32 {
        let (odd, upper, all) = (self.0 ^ b ^ d, self.1 ^ (c ^ d), a ^ b ^ (c ^ d));
        together!(odd, upper, all);
        *self = Self(odd, upper);
        all
    }

    /// [`Sums::add`] from memory. The word that is needed last is loaded last.
    #[inline(always)]
    fn load(&mut self, [a, b, c, d]: &[u32; 4]) -> u32 {
        let (b, c, d, a) = (in_turn(b), in_turn(c), in_turn(d), in_turn(a));
        together!(a, b, c, d);
        self.add([a, b, c, d])
    }

    /// The parity of each sum, spaced as pairs are.
    #[inline(always)]
    fn parities(&self) -> u32 {
        parity(self.1) << 2 | parity(self.0)
    }
}

/// Twelve pairs of parities, laid out as the S3C2440 does: nine for the byte's number, then three for the
/// bit's. Flash holds them inverted, so that an erased page is a valid one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub u32);

impl Code {
    /// The code of 256 bytes. XORing words first leaves only seven to count the bits of.
    /// `UNROLLED` is twice as fast, and too large for the stage.
    #[inline(always)]
    pub fn of<const UNROLLED: bool>(chunk: &Chunk) -> Self {
        let (mut words, mut rows, mut planes) = (Sums(0, 0), Sums(0, 0), Sums(0, 0));
        let all = planes.add(map_four!(UNROLLED, chunk, |plane| {
            rows.add(map_four!(UNROLLED, plane, |row| words.load(row)))
        }));
        // After these folds, bit N holds the parity of the bits whose number has all of N's bits set.
        let mut within = all ^ all >> 16;
        within ^= within >> 8 & 0x00FF_00FF;
        within ^= within >> 4 & 0x0F0F_0F0F;
        within ^= within >> 2 & 0x3333_3333;
        within ^= within >> 1 & 0x5555_5555;
        let bit = within & 1 << 4 | within & 1 << 2 | within >> 1 & 1;
        let byte = (within >> 16 & 1) << 2 | within >> 8 & 1;
        let word = planes.parities() << 8 | rows.parities() << 4 | words.parities();
        let set = bit << 18 | word << 4 | byte;
        // Each pair's two parities add up to that of the whole.
        Self(set << 1 | if within & 1 == 0 { set } else { set ^ PAIRS })
    }

    /// The code of 512 bytes, from those of its two halves. The upper half's bytes have their ninth bit set.
    #[inline(always)]
    pub fn join(self, upper: Self) -> Self {
        Self(self.0 ^ upper.0 ^ ((upper.0 & NINTH_PAIR) * 3))
    }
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
    /// What it means that two codes differ in these bits. `pairs` has the lower bit of each pair in use.
    #[inline(always)]
    pub fn of(differs: u32, pairs: u32) -> Self {
        if differs == 0 {
            Self::Clean
        } else if differs & (differs - 1) == 0 {
            Self::CodeBit
        } else if (differs ^ differs >> 1) & pairs == pairs {
            let (mut set, mut pair) = (0, 0);
            while pair < 12 {
                set |= (differs >> (2 * pair + 1) & 1) << pair;
                pair += 1;
            }
            Self::DataBit((set & 0x1FF) << 3 | set >> 9)
        } else {
            Self::Uncorrectable
        }
    }
}
