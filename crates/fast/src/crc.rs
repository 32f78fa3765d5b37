//! The CRC-32 of zlib, which guards uImages, settings and gzip streams.
//!
//! A page's CRC has to fit, beside its ECC, in the time that the chip needs to fetch the next. Tables are
//! too slow for that and crowd the cache, so this folds the data instead, as Sam Russell's "Chorba" does.
//!
//! A CRC is the remainder of a division, so it stays the same when a multiple of the divisor is taken from
//! the data. x^300 + x^155 + x^117 + x^89 + 1 is such a multiple, and remains one if x stands for a shift by
//! a whole word. Taking it away clears one word and XORs it into four later ones. When all words have been
//! cleared in turn but the last 300, only those are left to divide.

use crate::instruction_order::{in_turn, together};
use core::hint::cold_path;
use core::ops::Range;
use zerocopy::{FromBytes, IntoBytes};

const POLYNOMIAL: u32 = 0xEDB8_8320;

const SPAN: usize = 300;
/// How many words later a cleared word turns up, besides `SPAN`.
const LAGS: [usize; 3] = [SPAN - 155, SPAN - 117, SPAN - 89];

/// Words that are folded in one turn of the loop.
const BLOCK: usize = 16;
type Block = [u32; BLOCK];
const RING: usize = SPAN.next_multiple_of(BLOCK);

/// A CRC in progress.
#[derive(Clone)]
#[repr(C)]
pub struct Crc32 {
    /// The latest words, as they were when cleared. The first block is there again after the last, so that
    /// a block's worth can be read from anywhere without wrapping.
    ring: [u32; RING + BLOCK],
    /// Where in `ring` the next block goes.
    next: usize,
    /// How many words have been folded, up to `SPAN`.
    folded: usize,
    /// The CRC of the bytes before them.
    head: u32,
}

impl Crc32 {
    /// The CRC of nothing.
    #[inline(never)]
    pub const fn new() -> Self {
        Self { head: u32::MAX, folded: 0, next: 0, ring: [0; _] }
    }

    /// Takes in more bytes. Pieces should be long, or else word-aligned multiples of 64 bytes, as pages are:
    /// odd bytes have to wait for the division of all that was folded before them.
    #[inline(never)]
    pub fn update(&mut self, bytes: &[u8]) {
        // SAFETY: any bytes are valid words.
        let (before, blocks, after) = unsafe { bytes.align_to() };
        self.add_odd_bytes(before);
        self.add_blocks(blocks, None);
        self.add_odd_bytes(after);
    }

    /// Takes in as many of the bytes as leave no odd ones at the end, and returns how many.
    pub fn update_some(&mut self, bytes: &[u8]) -> usize {
        let count = bytes.len().saturating_sub(bytes.as_ptr_range().end.addr() % size_of::<Block>());
        self.update(&bytes[..count]);
        count
    }

    /// [`Crc32::update`] that also fills `copy`, of the same length. That costs little more, as the write
    /// buffer carries each block to SDRAM while the core folds it.
    pub fn update_copying(&mut self, bytes: &[u8], copy: &mut [u8]) {
        match (<[Block]>::ref_from_bytes(bytes), <[Block]>::mut_from_bytes(&mut copy[..bytes.len()])) {
            (Ok(blocks), Ok(copy)) => self.add_blocks(blocks, Some(copy)),
            _ => {
                self.update(bytes);
                copy.copy_from_slice(bytes);
            }
        }
    }

    /// The CRC of all bytes so far.
    #[inline(never)]
    pub fn value(&self) -> u32 {
        let mut crc = self.head;
        for age in (1..=self.folded).rev() {
            // These words are not to be cleared after all, so they give back what they gave each other.
            let mut word = self.ring[back(self.next, age)];
            for lag in &LAGS {
                if age + lag <= self.folded {
                    word ^= self.ring[back(self.next, age + lag)];
                }
            }
            crc = divide(crc, word.as_bytes());
        }
        !crc
    }

    #[inline(never)]
    fn add_odd_bytes(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            let head = divide(!self.value(), bytes);
            *self = Self::new();
            self.head = head;
        }
    }

    /// `copy`, if it is given, must be as long as `blocks`.
    #[inline(never)]
    fn add_blocks(&mut self, blocks: &[Block], copy: Option<&mut [Block]>) {
        if !blocks.is_empty() {
            // The head belongs in the first word, which alone reads this place in the empty ring.
            self.ring[RING - SPAN] ^= core::mem::take(&mut self.head).to_le();
            self.folded = SPAN.min(self.folded + blocks.len() * BLOCK);
            let copy = copy.map_or(core::ptr::null_mut(), |copy| copy[..blocks.len()].as_mut_ptr());
            // SAFETY: there is a block, and the copy has room.
            unsafe { self.fold(blocks.as_ptr_range(), copy) };
        }
    }

    /// Puts blocks into the ring, each word with what earlier ones give it.
    ///
    /// # Safety
    /// `blocks` must be readable and not empty, and `copy` null or have room for them.
    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    unsafe fn fold(&mut self, blocks: Range<*const Block>, mut copy: *mut Block) {
        let (mut next, mut block) = (self.next, blocks.start);
        // SAFETY: the caller's promise. `place` is the ring's block at `next`, and a block's worth follows any
        // other word of the ring.
        unsafe {
            let mut place = self.ring.as_mut_ptr().add(next);
            loop {
                if !copy.is_null() {
                    copy.copy_from_nonoverlapping(block, 1);
                    copy = copy.add(1);
                }
                let to = place;
                together!(to);
                let lap_on = to.add(RING);
                let a = if next < LAGS[0] { lap_on } else { to };
                let b = if next < LAGS[1] { lap_on } else { to };
                let c = if next < LAGS[2] { lap_on } else { to };
                together!(a, b, c);
                xor(to, [block.cast(), a.sub(LAGS[0]), b.sub(LAGS[1]), c.sub(LAGS[2]), lap_on.sub(SPAN)]);
                if next == 0 {
                    cold_path();
                    lap_on.copy_from_nonoverlapping(to, BLOCK);
                }
                (next, place, block) = (next + BLOCK, to.add(BLOCK), block.add(1));
                if next == RING {
                    cold_path();
                    (next, place) = (0, place.sub(RING));
                }
                if block == blocks.end {
                    break;
                }
            }
        }
        self.next = next;
    }
}

/// Sets a block to the XOR of five others.
///
/// # Safety
/// Each pointer must have a block.
#[inline(always)]
unsafe fn xor(to: *mut u32, [a, b, c, d, e]: [*const u32; 5]) {
    macro_rules! unrolled {
        ($($at:literal)*) => {$(
            // SAFETY: the caller's promise.
            unsafe {
                let (a, b, c) = (in_turn(&*a.add($at)), in_turn(&*b.add($at)), in_turn(&*c.add($at)));
                together!(a, b, c);
                let (sum, d, e) = (a ^ b ^ c, in_turn(&*d.add($at)), in_turn(&*e.add($at)));
                together!(sum, d, e);
                *to.add($at) = sum ^ d ^ e;
            }
        )*};
    }
    unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

impl Default for Crc32 {
    fn default() -> Self {
        Self::new()
    }
}

/// The CRC-32 of `bytes`.
#[inline(never)]
pub fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = Crc32::new();
    crc.update(bytes);
    crc.value()
}

/// Which one of a message's `bits` must have flipped, for its CRC to change by `difference`.
///
/// A flip changes the CRC by the remainder of that bit alone, and each bit's follows from that of the next.
pub fn flipped_bit(difference: u32, bits: u32) -> Option<u32> {
    let (mut remainder, mut bit) = (1, bits);
    while remainder != difference || bit == bits {
        bit = bit.checked_sub(1)?;
        remainder = remainder >> 1 ^ ((remainder & 1) * POLYNOMIAL);
    }
    Some(bit)
}

/// The place in the ring that is `words` before `place`.
#[inline(always)]
const fn back(place: usize, words: usize) -> usize {
    if place < words { place + RING - words } else { place - words }
}

/// Plain long division, half a byte at a time.
#[inline(never)]
fn divide(mut crc: u32, bytes: &[u8]) -> u32 {
    static REMAINDERS: [u32; 16] = {
        let (mut table, mut step) = ([0; 16], 0);
        while step < 4 * 16 {
            let crc = if step < 16 { step as u32 } else { table[step % 16] };
            table[step % 16] = crc >> 1 ^ ((crc & 1) * POLYNOMIAL);
            step += 1;
        }
        table
    };
    for &byte in bytes {
        crc ^= u32::from(byte);
        crc = crc >> 4 ^ REMAINDERS[crc as usize % 16];
        crc = crc >> 4 ^ REMAINDERS[crc as usize % 16];
    }
    crc
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_value_is_zlibs() {
        assert_eq!(crc32(b"123456789"), 0xCBF4_3926);
        assert_eq!(crc32(b"The quick brown fox jumps over the lazy dog"), 0x414F_A339);
    }

    #[test]
    fn folding_agrees_with_division_at_every_length() {
        let bytes: Vec<u8> = std::iter::repeat_with({
            let mut random = fastrand::Rng::with_seed(1);
            move || random.u8(..)
        })
        .take(3 * 4 * RING)
        .collect();
        for length in 0..bytes.len() - 4 {
            let bytes = &bytes[length / 4 % 4..][..length];
            assert_eq!(crc32(bytes), !divide(u32::MAX, bytes), "{length}");
        }
    }

    #[test]
    fn alignment_pieces_and_copying_make_no_difference() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut bytes, mut copy) = (vec![0; 9000], vec![0; 9000]);
        for round in 0..500 {
            random.fill(&mut bytes);
            let (bytes, copy) = (&bytes[random.usize(..4)..][..8990], &mut copy[random.usize(..4)..][..8990]);
            let (mut crc, mut done) = (Crc32::new(), 0);
            while done < bytes.len() {
                let end = bytes.len().min(done + [1, 4, 64][round % 3] * random.usize(..100));
                crc.update_copying(&bytes[done..end], &mut copy[done..end]);
                done = end;
            }
            assert_eq!(crc.value(), !divide(u32::MAX, bytes));
            assert_eq!(copy, bytes);
        }
    }
}
