//! Which blocks hold a file's bytes.

use super::blocks::Blocks;
use super::superblock::checksum;
use crate::Error;
use alloc::vec;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

const ROOT: u32 = 2;
/// Where a group's descriptor names the first block of its inodes.
const INODE_TABLE: u32 = 8;
/// A directory's entry has its inode, its length and its name's length before the name.
const ENTRY_HEAD: u32 = 8;
/// Among an inode's flags: it has a tree of extents, not pointers to single blocks.
const HAS_EXTENTS: u32 = 1 << 19;
const EXTENT_MAGIC: u32 = 0xf30a;
/// This is added to the length of an extent that is set aside but not written. Its blocks hold old data.
const UNWRITTEN: u32 = 1 << 15;
const DIRECT_POINTERS: u32 = 12;

#[derive(FromZeros)]
pub struct Inode {
    /// The run that was last looked up.
    run: Run,
    number: u32,
    stored: Stored,
}

/// How an inode starts on the card.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Stored {
    _owner: u32,
    /// The low 32 bits of it.
    size: u32,
    _times: [u32; 6],
    flags: u32,
    _version: u32,
    /// The top of the tree of extents, or the pointers.
    map: [u32; 15],
    generation: u32,
}

/// Blocks that follow each other both in a file and on the volume.
#[derive(Clone, Copy, FromZeros)]
struct Run {
    /// The first one's number in the file.
    first: u32,
    count: u32,
    /// The first one's number on the volume, or 0 if they read as zeros.
    start: u32,
}

impl Inode {
    /// Becomes the inode with this number.
    pub fn load(&mut self, blocks: &Blocks, number: u32) -> Result<(), Error> {
        let (superblock, mut table) = (&blocks.superblock, 0_u32);
        let (index, per_group) = (number.wrapping_sub(1), superblock.inodes_per_group);
        let group = index.checked_div(per_group).ok_or(Error::Damaged)?;
        let (descriptors, skip) = superblock.descriptor(group);
        blocks.read_from(descriptors, skip + INODE_TABLE, table.as_mut_bytes())?;
        let skip = (index % per_group).saturating_mul(superblock.inode_length.into());
        (self.number, self.run.count) = (number, 0);
        blocks.read_from(table, skip, self.stored.as_mut_bytes())
    }

    /// Becomes the inode at a path that has no symbolic links.
    pub fn find(&mut self, blocks: &Blocks, path: &[u8]) -> Result<(), Error> {
        self.load(blocks, ROOT)?;
        for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            let number = self.child(blocks, name)?;
            self.load(blocks, number)?;
        }
        Ok(())
    }

    /// Searches a directory from its start. A hash tree in it looks like deleted entries.
    #[inline(never)]
    fn child(&mut self, blocks: &Blocks, name: &[u8]) -> Result<u32, Error> {
        let mut position = 0;
        while position < self.stored.size {
            let (mut head, mut found) = ([0_u32; 2], [0; 255]);
            self.read_piece(blocks, position, head.as_mut_bytes())?;
            let (number, length, found) =
                (head[0], head[1] & 0xffff, &mut found[..(head[1] >> 16) as u8 as usize]);
            if length < ENTRY_HEAD {
                break;
            }
            self.read_piece(blocks, position.saturating_add(ENTRY_HEAD), found)?;
            if number != 0 && found == name {
                return Ok(number);
            }
            position = position.saturating_add(length);
        }
        Err(Error::Damaged)
    }

    /// Reads from `position` on, at least to the end of a block if `buffer` has room. Returns how much that was.
    pub fn read_piece(&mut self, blocks: &Blocks, position: u32, buffer: &mut [u8]) -> Result<usize, Error> {
        let shift = blocks.superblock.shift();
        let (index, skip) = (position >> shift, position & ((1 << shift) - 1));
        let block = self.block(blocks, index)?;
        let left = (self.run.count - (index - self.run.first)).min(UNWRITTEN) << shift;
        let length = buffer.len().min((left - skip) as usize);
        match block {
            0 => buffer[..length].fill(0),
            _ => blocks.read_from(block, skip, &mut buffer[..length])?,
        }
        Ok(length)
    }

    /// Where the file's block with this number is on the volume, or 0 if it reads as zeros.
    pub fn block(&mut self, blocks: &Blocks, index: u32) -> Result<u32, Error> {
        if !self.run.has(index) {
            self.run = if self.stored.flags & HAS_EXTENTS != 0 {
                self.extent(blocks, index)
            } else {
                self.pointed_to(blocks, index)
            }?;
        }
        Ok(if self.run.start == 0 { 0 } else { self.run.start.saturating_add(index - self.run.first) })
    }

    /// Each node of the tree is a list of entries of three words, after a head with the magic number, their count,
    /// the node's room and its depth. An entry has a file's first block, and then either the node below, or a
    /// run's length and start.
    #[inline(never)]
    fn extent(&self, blocks: &Blocks, index: u32) -> Result<Run, Error> {
        let below = &mut vec![0_u32; 1 << (blocks.superblock.shift() - 2)][..];
        let (mut node, mut depth) = (&self.stored.map[..], self.stored.map[1] >> 16);
        let mut hole = Run { first: index, count: u32::MAX - index, start: 0 };
        loop {
            let entries = node.as_chunks::<3>().0.get(1..1 + (node[0] >> 16) as usize);
            let entries = entries
                .filter(|_| node[0] & 0xffff == EXTENT_MAGIC && node[1] >> 16 == depth)
                .ok_or(Error::Damaged)?;
            let before = entries.iter().take_while(|entry| entry[0] <= index).count();
            if let Some(next) = entries.get(before) {
                hole.count = hole.count.min(next[0] - index);
            }
            let Some(&[first, second, third]) = entries[..before].last() else { return Ok(hole) };
            if depth == 0 {
                let run = Run { first, count: second & 0xffff, start: third };
                return Ok(if run.count <= UNWRITTEN && run.has(index) { run } else { hole });
            }
            blocks.read_from(second, 0, below.as_mut_bytes())?;
            (node, depth) = (&*below, depth - 1);
            if let Some(seed) = blocks.superblock.seed() {
                let seed = checksum(seed, [self.number, self.stored.generation].as_bytes());
                let end = 3 + 3 * (node[1] & 0xffff) as usize;
                if node.get(end).is_none_or(|&sum| sum != checksum(seed, node[..end].as_bytes())) {
                    return Err(Error::Damaged);
                }
            }
        }
    }

    /// After the direct pointers comes one to a block of pointers, then one to two levels of them, then three.
    fn pointed_to(&self, blocks: &Blocks, index: u32) -> Result<Run, Error> {
        let (mut slot, mut rest, mut bits) = (index, 0, 0);
        let step = blocks.superblock.shift() - 2;
        if index >= DIRECT_POINTERS {
            (slot, rest, bits) = (DIRECT_POINTERS, index - DIRECT_POINTERS, step);
            while slot < 15 && rest >> bits != 0 {
                (slot, rest, bits) = (slot + 1, rest - (1 << bits), bits + step);
            }
        }
        let (mut pointers, mut known) = ([0_u32; 32], 1);
        pointers[0] = *self.stored.map.get(slot as usize).ok_or(Error::Damaged)?;
        while bits != 0 && pointers[0] != 0 {
            bits -= step;
            let place = (rest >> bits) & ((1 << step) - 1);
            // A card is much faster for several blocks at once, so the last level is read ahead.
            known = if bits == 0 { pointers.len().min((1 << step) - place as usize) } else { 1 };
            blocks.read_from(pointers[0], 4 * place, pointers[..known].as_mut_bytes())?;
        }
        let start = pointers[0];
        let follow = (1..known).take_while(|&at| start != 0 && pointers[at].wrapping_sub(start) == at as u32);
        Ok(Run { first: index, count: 1 + follow.count() as u32, start })
    }
}

impl Run {
    fn has(self, index: u32) -> bool {
        index >= self.first && index - self.first < self.count
    }
}
