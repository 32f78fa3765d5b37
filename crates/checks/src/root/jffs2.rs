//! JFFS2: a row of nodes, each with checksums, of which none crosses the end of an erase block.

use super::{Doubt, Fault, Room, Root, Top, is_erased, is_padding};
use crate::half;
use stepstone_fast::crc::Crc32;
use stepstone_formats::image::file_system::JFFS2_MAGIC as MAGIC;
use stepstone_formats::image::little_endian;
use stepstone_nand::Geometry;

pub const BIG_ENDIAN_MAGIC: &[u8] = b"\x19\x85";

/// Every node opens with the magic number, its type, its length and a CRC of those.
const TYPE: usize = 2;
const LENGTH: usize = 4;
const HEADER_CRC: usize = 8;
const HEADER_SIZE: usize = 12;

/// Linux clears this bit of the type to cancel a node on NOR flash.
const VALID: u16 = 0x2000;
const NAME_NODE: u16 = 0xE001;
const DATA_NODE: u16 = 0xE002;
const CLEANMARKER: u16 = 0x2003;

/// A node that gives a file its name in a folder.
mod name {
    pub const FOLDER: usize = 12;
    pub const INODE: usize = 20;
    pub const NODE_CRC: usize = 32;
    pub const TEXT_CRC: usize = 36;
    pub const TEXT: usize = 40;
}

/// A node that holds part of a file.
mod data {
    pub const INODE: usize = 12;
    pub const FILE_SIZE: usize = 28;
    pub const OFFSET: usize = 44;
    pub const STORED_SIZE: usize = 48;
    pub const UNPACKED_SIZE: usize = 52;
    pub const BYTES_CRC: usize = 60;
    pub const NODE_CRC: usize = 64;
    pub const BYTES: usize = 68;
}

const TOP_FOLDER: u32 = 1;
/// Linux mounts no smaller partition.
const FEWEST_BLOCKS: u32 = 5;
/// `mkfs.jffs2` knows no smaller erase block.
const SMALLEST_BLOCK: usize = 8 << 10;
const MEMORY_PAGE: u32 = 4096;

/// What the nodes so far have shown.
#[derive(Clone, Debug)]
pub struct Nodes {
    geometry: Geometry,
    top: Top,
    has_cleanmarkers: bool,
    /// The highest inode that a name leads to, and the highest that has data.
    named: u32,
    stored: u32,
    /// Whether the last node stopped before the end of its file.
    is_within_file: bool,
    /// Linux has written to it, so its nodes are in no order. This is a dump.
    was_mounted: bool,
}

impl Nodes {
    pub fn new(room: Room) -> Result<Self, Fault> {
        if room.good_blocks < FEWEST_BLOCKS {
            return Err(Fault::TooFewBlocks(FEWEST_BLOCKS, room.good_blocks));
        }
        Ok(Self {
            geometry: room.geometry,
            top: Top::default(),
            has_cleanmarkers: false,
            named: 0,
            stored: 0,
            is_within_file: false,
            was_mounted: false,
        })
    }

    /// Walks the block at `offset`, and returns its length without a transfer's padding.
    pub fn block(&mut self, block: &[u8], offset: u32, is_last: bool) -> Result<usize, Fault> {
        let (mut at, mut after_gap) = (0, false);
        while let Some(rest @ [_, ..]) = block.get(at..) {
            let (damaged, to_page_end) = (
                Fault::Damaged(offset + at as u32),
                self.geometry.page_size() - at % self.geometry.page_size(),
            );
            if is_erased(&rest[..rest.len().min(4)]) {
                (at, after_gap) = (at + 4, true);
            } else if is_last && is_padding(rest) {
                return Ok(at);
            } else if to_page_end <= HEADER_SIZE && rest.starts_with(&[0; 4]) {
                // Linux fills up a page with zeros where a padding node would not fit.
                at += to_page_end;
            } else if after_gap && at.is_multiple_of(SMALLEST_BLOCK) && rest.starts_with(MAGIC) {
                return Err(Fault::OtherGeometry(self.geometry));
            } else {
                let length =
                    if rest.len() < HEADER_SIZE { HEADER_SIZE } else { length(rest).ok_or(damaged)? };
                let Some(node) = rest.get(..length) else {
                    let crosses = at + length > self.geometry.block_size() as usize;
                    return Err(if crosses { Fault::OtherGeometry(self.geometry) } else { Fault::CutShort });
                };
                self.node(node).ok_or(damaged)??;
                (at, after_gap) = (at + length.next_multiple_of(4), false);
            }
        }
        Ok(block.len())
    }

    /// Gives `None` if the node fails a checksum.
    fn node(&mut self, node: &[u8]) -> Option<Result<(), Fault>> {
        let word = |at| little_endian(node, at);
        let confirm = |bytes: &[u8], at| (word(at)? == crc(bytes)).then_some(());
        match half(node, TYPE)? {
            NAME_NODE => {
                let text = node.get(name::TEXT..)?;
                confirm(&node[..name::NODE_CRC], name::NODE_CRC).and(confirm(text, name::TEXT_CRC))?;
                if word(name::FOLDER)? == TOP_FOLDER {
                    self.top.add(text);
                }
                self.named = self.named.max(word(name::INODE)?);
                self.is_within_file = false;
            }
            DATA_NODE => {
                let bytes = node.get(data::BYTES..)?.get(..word(data::STORED_SIZE)? as usize)?;
                confirm(&node[..data::BYTES_CRC], data::NODE_CRC).and(confirm(bytes, data::BYTES_CRC))?;
                let (inode, size) = (word(data::INODE)?, word(data::UNPACKED_SIZE)?);
                if size > MEMORY_PAGE && !bytes.is_empty() {
                    return Some(Err(Fault::LargeNodes));
                }
                self.was_mounted |= inode < self.stored;
                self.stored = self.stored.max(inode);
                self.is_within_file = word(data::OFFSET)?.saturating_add(size) < word(data::FILE_SIZE)?;
            }
            CLEANMARKER => self.has_cleanmarkers = true,
            _ => {}
        }
        Some(Ok(()))
    }

    pub fn describe(&self, is_whole: bool, root: &mut Root) -> Result<(), Fault> {
        if is_whole && !self.was_mounted && (self.named > self.stored || self.is_within_file) {
            return Err(Fault::CutShort);
        }
        root.top = is_whole.then_some(self.top);
        root.doubt = self.has_cleanmarkers.then_some(Doubt::Cleanmarkers);
        Ok(())
    }
}

/// The length of the node that `bytes` start with, if its header is sound.
fn length(bytes: &[u8]) -> Option<usize> {
    let mut header = *bytes.first_chunk::<HEADER_CRC>()?;
    header[TYPE..LENGTH].copy_from_slice(&(half(bytes, TYPE)? | VALID).to_le_bytes());
    let is_sound = header.starts_with(MAGIC) && little_endian(bytes, HEADER_CRC)? == crc(&header);
    Some(little_endian(bytes, LENGTH)? as usize).filter(|&length| is_sound && length >= HEADER_SIZE)
}

/// JFFS2's CRC-32 starts from zero and is not inverted. Four bytes of 0xFF bring the usual one to that start.
fn crc(bytes: &[u8]) -> u32 {
    let mut crc = Crc32::new();
    crc.update(&[0xFF; 4]);
    crc.update(bytes);
    !crc.value()
}
