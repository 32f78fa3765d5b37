//! The fields of a word.

use crate::Width;

/// Bits `high` down to `low` of `word`.
#[inline]
pub const fn bits(word: u32, high: u32, low: u32) -> u32 {
    (word >> low) & (u32::MAX >> (31 - (high - low)))
}

/// Whether bit `index` of `word` is set.
#[inline]
pub const fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 != 0
}

/// The low `width` bits of `word` as a signed number.
pub const fn signed(word: u32, width: u32) -> u32 {
    ((word << (32 - width)) as i32 >> (32 - width)) as u32
}

/// The part of `word` that an access of `width` at `address` covers.
pub fn part_of(word: u32, address: u32, width: Width) -> u32 {
    word >> (8 * (address & 3)) & width.mask()
}
