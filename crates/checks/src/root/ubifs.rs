//! UBIFS, the file system within a UBI volume: logical blocks that hold rows of nodes.

use super::{Fault, Top, ubi_crc};
use crate::until_nul;
use stepstone_formats::image::little_endian;

pub const MAGIC: &[u8] = b"\x31\x18\x10\x06";

/// In every node. The CRC covers all that follows it.
const CRC: usize = 4;
const CHECKED: usize = 8;
const LENGTH: usize = 16;
const TYPE: usize = 20;
const HEADER_SIZE: usize = 24;
const ALIGNMENT: usize = 8;

const NAME_NODE: u8 = 2;
const SUPERBLOCK: u8 = 6;

/// In a node that gives a file its name in a folder.
const FOLDER: usize = 24;
const NAME: usize = 56;
const TOP_FOLDER: u32 = 1;

/// In the superblock.
const PAGE_SIZE: usize = 32;
const BLOCK_SIZE: usize = 36;
const BLOCKS: usize = 40;
const MOST_BLOCKS: usize = 44;
const JOURNAL_SIZE: usize = 48;
/// The sizes of the log, the table of free space and the list of orphans, in blocks.
const AREAS: [usize; 3] = [56, 60, 64];

/// The superblock and two master blocks.
const FIXED_BLOCKS: u32 = 3;
const FEWEST_MAIN_BLOCKS: u32 = 9;

/// What a volume's blocks so far have shown.
#[derive(Clone, Debug, Default)]
pub struct Ubifs {
    sizes: Option<Sizes>,
    pub top: Top,
}

/// What the superblock says, all in blocks.
#[derive(Clone, Copy, Debug)]
struct Sizes {
    written: u32,
    most: u32,
    fewest: u32,
}

impl Ubifs {
    /// Walks the logical block with this number. Those that hold something else than nodes are passed over.
    pub fn block(&mut self, block: &[u8], number: u32, page_size: usize) -> Result<(), Fault> {
        let mut at = 0;
        while let Some(rest) = block.get(at..).filter(|rest| rest.starts_with(MAGIC)) {
            let node = little_endian(rest, LENGTH).and_then(|length| rest.get(..length as usize));
            let is_sound = |node: &&[u8]| {
                node.len() >= HEADER_SIZE && little_endian(node, CRC) == Some(ubi_crc(&node[CHECKED..]))
            };
            let node = node.filter(is_sound).ok_or(Fault::Damaged(at as u32))?;
            match node[TYPE] {
                SUPERBLOCK if number == 0 => {
                    self.sizes = Some(sizes(node, page_size as u32, block.len() as u32)?)
                }
                NAME_NODE if little_endian(node, FOLDER) == Some(TOP_FOLDER) => {
                    self.top.add(until_nul(node.get(NAME..).unwrap_or_default()));
                }
                _ => {}
            }
            at += node.len().next_multiple_of(ALIGNMENT);
        }
        Ok(())
    }

    /// Whether the volume holds a UBIFS at all.
    pub fn is_there(&self) -> bool {
        self.sizes.is_some()
    }

    /// How many blocks `mkfs.ubifs` wrote.
    pub fn blocks(&self) -> u32 {
        self.sizes.map_or(0, |sizes| sizes.written)
    }

    /// UBIFS grows to fill its volume of `blocks`, and must then have room for its journal.
    pub fn check_size(&self, blocks: u32) -> Result<(), Fault> {
        let fits = |sizes: Sizes| blocks.min(sizes.most) >= sizes.fewest.max(sizes.written);
        if self.sizes.is_none_or(fits) { Ok(()) } else { Err(Fault::SmallVolume) }
    }
}

fn sizes(superblock: &[u8], page_size: u32, block_size: u32) -> Result<Sizes, Fault> {
    let field = |at| little_endian(superblock, at).unwrap_or_default();
    if (field(PAGE_SIZE), field(BLOCK_SIZE)) != (page_size, block_size) {
        return Err(Fault::OtherLogicalBlock(page_size, block_size));
    }
    let main = field(JOURNAL_SIZE).div_ceil(block_size).max(FEWEST_MAIN_BLOCKS);
    let fewest = AREAS.into_iter().map(field).fold(FIXED_BLOCKS + main, u32::saturating_add);
    Ok(Sizes { written: field(BLOCKS), most: field(MOST_BLOCKS), fewest })
}
