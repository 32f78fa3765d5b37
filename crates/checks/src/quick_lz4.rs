//! Standard LZ4, packed for the shortest boot rather than the smallest file.
//!
//! No repeat reaches further back than [`NEAR`], so the board unpacks it all within its cache. No LZ4 library
//! takes such a limit once it is compiled.

use alloc::vec;
use alloc::vec::Vec;
use stepstone_fast::lz4::{MAGIC, NEAR, SHORTEST_MATCH, STORED, TAIL};
use stepstone_fast::pack::Output;

const BLOCK: usize = 4 << 20;
/// Independent blocks, because U-Boot reads no others, and no checksums, because the uImage
/// has its own; 4 MiB blocks; and the check byte of those two.
const DESCRIPTOR: [u8; 3] = [0x60, 0x70, 0x73];

const END_MARK: [u8; 4] = [0; 4];

/// How many places are remembered: more than [`NEAR`].
const REMEMBERED: usize = 8 << 10;
const NOWHERE: u32 = u32::MAX;
const HASH_BITS: u32 = 15;
/// How many earlier places are tried for each repeat. More gain next to nothing.
const TRIES: usize = 64;

/// Writes `bytes` as an LZ4 frame at the start of `room` and returns its length, or `None` if that is too small.
pub fn frame(bytes: &[u8], room: &mut [u8]) -> Option<usize> {
    let (magic, rest) = room.split_first_chunk_mut()?;
    let (descriptor, _) = rest.split_first_chunk_mut()?;
    (*magic, *descriptor) = (MAGIC.to_le_bytes(), DESCRIPTOR);
    let mut used = size_of_val(&MAGIC) + DESCRIPTOR.len();
    for bytes in bytes.chunks(BLOCK) {
        let (size, rest) = room[used..].split_first_chunk_mut()?;
        let contents = rest.get_mut(..bytes.len())?;
        let packed = block(bytes, Output::new(contents));
        if packed.is_none() {
            contents.copy_from_slice(bytes);
        }
        *size = packed.map_or(bytes.len() as u32 | STORED, |length| length as u32).to_le_bytes();
        used += size.len() + packed.unwrap_or(bytes.len());
    }
    *room[used..].first_chunk_mut()? = END_MARK;
    Some(used + END_MARK.len())
}

/// Takes the longest repeat at each place, unless the next place has a longer one.
fn block(bytes: &[u8], mut output: Output) -> Option<usize> {
    let mut history = History::new(&bytes[..bytes.len().saturating_sub(TAIL)]);
    let (mut written, mut at) = (0, 0);
    let mut repeat = history.longest(at);
    while at < history.bytes.len() {
        let next = history.longest(at + 1);
        if repeat.length >= SHORTEST_MATCH.max(next.length) {
            output.sequence(&bytes[written..at], repeat.distance, repeat.length)?;
            at += repeat.length;
            (written, repeat) = (at, history.longest(at));
        } else {
            (at, repeat) = (at + 1, next);
        }
    }
    output.finish(&bytes[written..])
}

#[derive(Clone, Copy, Default)]
struct Repeat {
    distance: u16,
    length: usize,
}

/// For each recent place, the last one before it whose first bytes hash alike.
struct History<'a> {
    bytes: &'a [u8],
    /// The places before this one have been noted.
    noted: usize,
    latest: Vec<u32>,
    before: Vec<u32>,
}

impl<'a> History<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, noted: 0, latest: vec![NOWHERE; 1 << HASH_BITS], before: vec![NOWHERE; REMEMBERED] }
    }

    /// The longest repeat at `at`, and of those the nearest.
    fn longest(&mut self, at: usize) -> Repeat {
        let mut best = Repeat::default();
        while self.noted <= at {
            let Some(start) = self.bytes[self.noted..].first_chunk() else { return best };
            let hash = u32::from_le_bytes(*start).wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS);
            self.before[self.noted % REMEMBERED] =
                core::mem::replace(&mut self.latest[hash as usize], self.noted as u32);
            self.noted += 1;
        }
        let (new, mut place) = (&self.bytes[at..], at);
        for _ in 0..TRIES {
            place = self.before[place % REMEMBERED] as usize;
            if place > at || at - place > NEAR {
                break;
            }
            let old = &self.bytes[place..];
            if old.get(best.length) == new.get(best.length) {
                let mut length = 0;
                while length < new.len() && old[length] == new[length] {
                    length += 1;
                }
                if length > best.length {
                    best = Repeat { distance: (at - place) as u16, length };
                }
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Read;

    fn frame(bytes: &[u8]) -> Vec<u8> {
        let mut room = vec![0; bytes.len() + 100];
        let length = super::frame(bytes, &mut room).unwrap();
        room[..length].to_vec()
    }

    #[test]
    fn liblz4_gets_the_bytes_back_at_every_kind_of_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..40).chain([5000, BLOCK, BLOCK + 1]) {
            for kinds in [0, 1, u8::MAX].into_iter().filter(|&kinds| length < BLOCK || kinds != 1) {
                let bytes: Vec<u8> = (0..length).map(|_| random.u8(..=kinds)).collect();
                let mut back = Vec::new();
                lz4::Decoder::new(&frame(&bytes)[..]).unwrap().read_to_end(&mut back).unwrap();
                assert!(back == bytes, "{length} bytes of {kinds} kinds");
            }
        }
    }

    #[test]
    fn a_repeat_is_used_only_if_it_is_near() {
        let mut noise = vec![0; NEAR + 1];
        fastrand::Rng::with_seed(2).fill(&mut noise);
        assert!(frame(&noise[..NEAR].repeat(10)).len() < 2 * NEAR);
        assert!(frame(&noise.repeat(10)).len() > 10 * NEAR);
    }
}
