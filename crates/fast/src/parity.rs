//! The parities of the NAND flash's Hamming code, quickly.
//!
//! The `nand` crate explains the code, computes it plainly, and tests that this gives the same.

use crate::instruction_order::{in_turn, together};

/// 256 bytes, as four planes of four rows of four words.
pub type Chunk = [[[u32; 4]; 4]; 4];

/// The lower bit of each of the twelve pairs.
const PAIRS: u32 = 0x55_5555;

/// `map` for four items, unrolled. In ARM code the array's own would be a call.
macro_rules! map_four {
    ($items:expr, |$item:ident| $word:expr) => {{
        let [a, b, c, d] = $items;
        [
            {
                let $item = a;
                $word
            },
            {
                let $item = b;
                $word
            },
            {
                let $item = c;
                $word
            },
            {
                let $item = d;
                $word
            },
        ]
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

/// The twelve pairs of parities of 256 bytes. XORing words first leaves only seven to count the bits of.
#[inline(always)]
pub fn pairs(chunk: &Chunk) -> u32 {
    let (mut words, mut rows, mut planes) = (Sums(0, 0), Sums(0, 0), Sums(0, 0));
    let all = planes.add(map_four!(chunk, |plane| rows.add(map_four!(plane, |row| words.load(row)))));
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
    set << 1 | if within & 1 == 0 { set } else { set ^ PAIRS }
}
