//! Standard LZ4, packed for the shortest boot rather than the smallest file.
//!
//! No repeat reaches further back than [`NEAR`], so the board unpacks it all within its cache. No LZ4 library
//! takes such a limit once it is compiled.

use stepstone_fast::lz4::{MAGIC, NEAR, SHORTEST_MATCH, STORED, TAIL};
use stepstone_fast::pack::Output;

const BLOCK: usize = 4 << 20;
/// Independent blocks, because U-Boot reads no others, and no checksums, because the uImage
/// has its own; 4 MiB blocks; and the check byte of those two.
const DESCRIPTOR: [u8; 3] = [0x60, 0x70, 0x73];

const HASH_BITS: u32 = 15;
/// How many earlier places are tried for each repeat. More gain next to nothing.
const TRIES: usize = 64;

/// `bytes` as an LZ4 frame.
pub fn frame(bytes: &[u8]) -> Vec<u8> {
    let mut frame = [&MAGIC.to_le_bytes()[..], &DESCRIPTOR].concat();
    for bytes in bytes.chunks(BLOCK) {
        let mut room = vec![0; bytes.len()];
        let (size, contents) = match block(bytes, Output::new(&mut room)) {
            Some(length) => (length as u32, &room[..length]),
            None => (bytes.len() as u32 | STORED, bytes),
        };
        frame.extend(size.to_le_bytes().iter().chain(contents));
    }
    frame.extend(0u32.to_le_bytes());
    frame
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

/// For each place so far, the last one before it whose first bytes hash alike.
struct History<'a> {
    bytes: &'a [u8],
    latest: Vec<Option<u32>>,
    before: Vec<Option<u32>>,
}

impl<'a> History<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, latest: vec![None; 1 << HASH_BITS], before: Vec::with_capacity(bytes.len()) }
    }

    /// The longest repeat at `at`, and of those the nearest.
    fn longest(&mut self, at: usize) -> Repeat {
        for (place, start) in (self.before.len()..=at).zip(self.bytes[self.before.len()..].array_windows()) {
            let hash = u32::from_le_bytes(*start).wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS);
            self.before.push(self.latest[hash as usize].replace(place as u32));
        }
        let before = |&place: &usize| self.before.get(place)?.map(|place| place as usize);
        let mut best = Repeat::default();
        for place in
            std::iter::successors(before(&at), before).take(TRIES).take_while(|place| at - place <= NEAR)
        {
            let (old, new) = (&self.bytes[place..], &self.bytes[at..]);
            if old.get(best.length) == new.get(best.length) {
                let length = old.iter().zip(new).take_while(|(old, new)| old == new).count();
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
