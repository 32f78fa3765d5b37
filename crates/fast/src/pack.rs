//! Packs LZ4, so that a board can send its flash without sending every erased byte.
//!
//! This is not `lz4_flex`, whose packer would take several times the room in the loader.

use crate::lz4::{LEGACY_MAGIC, LONG, SHORTEST_MATCH, TAIL};

/// The legacy format of `lz4 -l` is the simplest: blocks of this many bytes, each after its packed length.
const BLOCK: usize = 8 << 20;
const HASH_BITS: u32 = 11;

/// Packs `bytes` into the start of `room` and returns the length, or `None` if that is too small.
pub fn lz4(bytes: &[u8], room: &mut [u8]) -> Option<usize> {
    let mut output = Output::new(room);
    output.put(&LEGACY_MAGIC.to_le_bytes())?;
    for block in bytes.chunks(BLOCK) {
        output.put(&[0; 4])?;
        let start = output.used;
        sequences(block, &mut output)?;
        *output.room.get_mut(..start)?.last_chunk_mut()? = ((output.used - start) as u32).to_le_bytes();
    }
    Some(output.used)
}

fn sequences(block: &[u8], output: &mut Output) -> Option<()> {
    let searched = block.get(..block.len().saturating_sub(TAIL))?;
    // Where four bytes with each hash were last seen.
    let mut seen = [0; 1 << HASH_BITS];
    let (mut written, mut at) = (0, 0);
    while let Some(&next) = searched.get(at..)?.first_chunk() {
        let hash = u32::from_le_bytes(next).wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS);
        let earlier = core::mem::replace(&mut seen[hash as usize], at);
        let length = match at - earlier {
            1..=0xFFFF => {
                searched.get(at..)?.iter().zip(block.get(earlier..)?).take_while(|(a, b)| a == b).count()
            }
            _ => 0,
        };
        if length >= SHORTEST_MATCH {
            output.sequence(block.get(written..at)?, (at - earlier) as u16, length)?;
            at += length;
            written = at;
        } else {
            at += 1;
        }
    }
    output.finish(block.get(written..)?).map(drop)
}

/// Writes the sequences of an LZ4 block. Each call gives `None` if the room is used up.
pub struct Output<'a> {
    room: &'a mut [u8],
    used: usize,
}

impl<'a> Output<'a> {
    /// Writes from the start of `room`.
    pub fn new(room: &'a mut [u8]) -> Self {
        Self { room, used: 0 }
    }

    /// New bytes, then a repeat of at least four earlier ones.
    pub fn sequence(&mut self, literals: &[u8], distance: u16, length: usize) -> Option<()> {
        let extra = length.checked_sub(SHORTEST_MATCH)?;
        self.literals(literals, extra)?;
        self.put(&distance.to_le_bytes())?;
        self.rest_of_length(extra)
    }

    /// The new bytes that end a block. Returns how much of the room is used.
    pub fn finish(&mut self, literals: &[u8]) -> Option<usize> {
        self.literals(literals, 0).map(|()| self.used)
    }

    fn put(&mut self, bytes: &[u8]) -> Option<()> {
        self.room.get_mut(self.used..self.used + bytes.len())?.copy_from_slice(bytes);
        self.used += bytes.len();
        Some(())
    }

    /// Starts a sequence, whose first byte also holds the length of the match that follows.
    fn literals(&mut self, bytes: &[u8], match_length: usize) -> Option<()> {
        self.put(&[(bytes.len().min(LONG) << 4 | match_length.min(LONG)) as u8])?;
        self.rest_of_length(bytes.len())?;
        self.put(bytes)
    }

    fn rest_of_length(&mut self, length: usize) -> Option<()> {
        let mut rest = length.checked_sub(LONG);
        while let Some(left) = rest {
            self.put(&[left.min(0xFF) as u8])?;
            rest = left.checked_sub(0xFF);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_independent_decoder_gets_the_bytes_back() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let mut bytes = vec![1];
            for _ in 0..random.usize(..8) {
                let (length, kinds) = (random.usize(..600), random.choice([0, 1, 0xFF]).unwrap());
                bytes.extend((0..length).map(|_| !random.u8(..=kinds)));
            }
            let mut room = vec![0; 5000];
            let length = lz4(&bytes, &mut room).unwrap();
            assert_eq!(lz4_flex::block::decompress(&room[8..length], bytes.len()).unwrap(), bytes);
            assert_eq!(lz4(&bytes, &mut room[..length - 1]), None);
        }
    }

    #[test]
    fn erased_flash_all_but_vanishes() {
        let (erased, mut room) = (vec![0xFF; BLOCK + 100], vec![0; BLOCK / 250]);
        let length = lz4(&erased, &mut room).unwrap();
        let mut back = vec![0; erased.len()];
        assert_eq!(crate::unpack::lz4(&mut &room[..length], &mut back), Ok(erased.len()));
        assert!(back == erased);
    }
}
