//! The journal of a volume that was not unmounted, which is how a board that loses power leaves its root.
//!
//! It is a ring of transactions. Each has descriptors that are followed by new copies of blocks, may revoke
//! earlier copies, and counts only if its commit block is there. Its numbers are big-endian.

use super::blocks::Blocks;
use super::inode::Inode;
use super::superblock::checksum;
use crate::Error;
use alloc::vec;
use alloc::vec::Vec;
use zerocopy::FromZeros;

/// How each of the journal's own blocks starts.
pub const MAGIC: [u8; 4] = [0xc0, 0x3b, 0x39, 0x98];
/// The places of its kind and of its transaction's number, which follow.
const KIND: usize = 4;
const SEQUENCE: usize = 8;
const HEADER: usize = 12;

// Places in the journal's superblock: the ends of the ring, and the oldest transaction in it.
const RING_END: usize = 16;
const RING_START: usize = 20;
const OLDEST_SEQUENCE: usize = 24;
const OLDEST_BLOCK: usize = 28;
const FEATURES: usize = 40;
const UUID: usize = 48;
const UUID_LENGTH: usize = 16;

// The kinds of block.
const DESCRIPTOR: u32 = 1;
const COMMIT: u32 = 2;
const SUPERBLOCK: u32 = 4;
const REVOCATION: u32 = 5;

// The features that we know.
const REVOKES: u32 = 1 << 0;
const IS_64_BIT: u32 = 1 << 1;
const CHECKSUM_2: u32 = 1 << 3;
const CHECKSUM_3: u32 = 1 << 4;

// Where a descriptor's tag has its flags, and what they say.
const TAG_FLAGS: usize = 7;
const ESCAPED: u8 = 1 << 0;
const LACKS_UUID: u8 = 1 << 1;
const LAST: u8 = 1 << 3;

/// The most blocks that the journal, and one transaction, may change. The heap sets this limit.
const MOST_CHANGES: usize = 4096;

/// A block that has a newer copy in the journal.
#[derive(Clone, Copy)]
pub struct Newer {
    home: u32,
    /// The copy's block on the volume. A revocation names `home` again.
    pub copy: u32,
    /// The block starts with [`MAGIC`], for which the copy has zeros.
    pub is_escaped: bool,
}

/// Where `home` is in a sorted list, or where it belongs.
pub fn search(list: &[Newer], home: u32) -> Result<usize, usize> {
    list.binary_search_by_key(&home, |newer| newer.home)
}

/// What the committed transactions change, in ascending order.
///
/// The copies' checksums are not tested, since that would mean reading them all. Where a journal has checksums
/// the inodes, directories and extents have their own, which are tested when they are used.
#[inline(never)]
pub fn read(blocks: &Blocks) -> Result<Vec<Newer>, Error> {
    let mut inode = Inode::new_zeroed();
    inode.load(blocks, blocks.superblock.journal_inode)?;
    let block = &mut vec![0; 1 << blocks.superblock.shift()][..];
    blocks.read_from(inode.block(blocks, 0)?, 0, block)?;
    let (end, first, features) = (word(block, RING_END), word(block, RING_START), word(block, FEATURES));
    let (mut sequence, mut index) = (word(block, OLDEST_SEQUENCE), word(block, OLDEST_BLOCK));
    if word(block, 0) != u32::from_be_bytes(MAGIC)
        || word(block, KIND) != SUPERBLOCK
        || features & !(REVOKES | IS_64_BIT | CHECKSUM_2 | CHECKSUM_3) != 0
    {
        return Err(Error::Journal);
    }
    let (mut changes, mut pending, mut is_damaged) = (Vec::new(), Vec::<Newer>::new(), false);
    if index == 0 {
        return Ok(changes);
    }
    let has = |feature| usize::from(features & feature != 0);
    let (seed, tail) =
        (checksum(!0, &block[UUID..UUID + UUID_LENGTH]), block.len() - 4 * has(CHECKSUM_2 | CHECKSUM_3));
    let number_length = 4 + 4 * has(IS_64_BIT);
    let tag_length = if has(CHECKSUM_3) != 0 { 16 } else { number_length + 4 + 2 * has(CHECKSUM_2) };

    let mut once_round = first.saturating_sub(1)..end;
    let mut next = || {
        once_round.next().filter(|_| index < end).ok_or(Error::Journal)?;
        let place = inode.block(blocks, index);
        index = if index + 1 == end { first } else { index + 1 };
        place
    };
    loop {
        blocks.read_from(next()?, 0, block)?;
        if word(block, 0) != u32::from_be_bytes(MAGIC) || word(block, SEQUENCE) != sequence {
            return Ok(changes);
        }
        let kind = word(block, KIND);
        if kind != COMMIT && tail < block.len() {
            // A transaction may be torn as long as it is not committed.
            let sum = word(block, tail);
            block[tail..].fill(0);
            is_damaged |= sum != checksum(seed, block);
        }
        match kind {
            DESCRIPTOR => {
                let mut at = HEADER;
                while at + tag_length <= tail {
                    let (home, flags) = (word(block, at), block[at + TAG_FLAGS]);
                    note(&mut pending, Newer { home, copy: next()?, is_escaped: flags & ESCAPED != 0 })?;
                    if flags & LAST != 0 {
                        break;
                    }
                    at += tag_length + if flags & LACKS_UUID != 0 { 0 } else { UUID_LENGTH };
                }
            }
            REVOCATION => {
                let mut at = HEADER + 4 + number_length;
                while at <= tail.min(word(block, HEADER) as usize) {
                    let home = word(block, at - 4);
                    note(&mut pending, Newer { home, copy: home, is_escaped: false })?;
                    at += number_length;
                }
            }
            COMMIT if !is_damaged => {
                while let Some(change) = pending.pop() {
                    if let Ok(place) = search(&changes, change.home) {
                        changes[place] = change;
                    } else if change.copy != change.home {
                        note(&mut changes, change)?;
                    }
                }
                sequence = sequence.wrapping_add(1);
            }
            _ => return Err(Error::Journal),
        }
    }
}

/// Puts a change in a sorted list, unless that has the block's revocation.
fn note(list: &mut Vec<Newer>, change: Newer) -> Result<(), Error> {
    match search(list, change.home) {
        Ok(place) if list[place].copy == change.home => {}
        Ok(place) => list[place] = change,
        Err(_) if list.len() == MOST_CHANGES => return Err(Error::Journal),
        Err(place) => list.insert(place, change),
    }
    Ok(())
}

fn word(block: &[u8], at: usize) -> u32 {
    block[at..at + 4].iter().fold(0, |word, &byte| word << 8 | u32::from(byte))
}
