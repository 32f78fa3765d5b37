//! The numbers that describe an ext volume.

use crate::Error;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Where it is in the volume.
pub const SECTOR: u32 = 2;
const MAGIC: u16 = 0xef53;

/// Among the incompatible features: the volume was not unmounted, and its journal holds the last changes.
const NEEDS_RECOVERY: u32 = 1 << 2;
/// Likewise: the groups' descriptors have the length that is given here.
const IS_64_BIT: u32 = 1 << 7;
/// Likewise: the checksums' seed is given here, and does not follow from the UUID.
const HAS_SEED: u32 = 1 << 13;
/// Among the features that a reader may ignore.
const HAS_CHECKSUMS: u32 = 1 << 10;

/// A block has 1024 bytes, shifted left by at most this. Linux mounts no larger ones on this processor.
const LARGEST_BLOCK_SHIFT: u32 = 2;
/// With 4 KiB blocks that is 256 GiB.
const MOST_GROUPS: u32 = 2048;
/// So that a sector's number has 32 bits.
const MOST_BLOCKS: u32 = 1 << 29;
const LONGEST_GROUP_DESCRIPTOR: u16 = 1024;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Superblock {
    _inodes: u32,
    pub blocks: u32,
    _counts: [u8; 16],
    block_shift: u32,
    _cluster_shift: u32,
    blocks_per_group: u32,
    _clusters_per_group: u32,
    pub inodes_per_group: u32,
    _times: [u8; 12],
    magic: u16,
    _state: [u8; 30],
    pub inode_length: u16,
    _group: [u8; 6],
    incompatible: u32,
    read_only_compatible: u32,
    uuid: [u8; 16],
    _names: [u8; 104],
    pub journal_inode: u32,
    _hashing: [u8; 26],
    descriptor_length: u16,
    _options: [u8; 80],
    blocks_high: u32,
    _statistics: [u8; 284],
    seed: u32,
    _rest: [u8; 392],
    checksum: u32,
}

impl Superblock {
    pub fn is_ext(&self) -> bool {
        self.magic == MAGIC
    }

    pub fn check_limits(&self) -> Result<(), Error> {
        let is_within = self.block_shift <= LARGEST_BLOCK_SHIFT
            && self.blocks_high == 0
            && self.blocks.div_ceil(MOST_GROUPS) <= self.blocks_per_group
            && self.blocks < MOST_BLOCKS
            && self.descriptor_length <= LONGEST_GROUP_DESCRIPTOR;
        if is_within { Ok(()) } else { Err(Error::Unsupported) }
    }

    pub fn needs_recovery(&self) -> bool {
        self.incompatible & NEEDS_RECOVERY != 0
    }

    /// A block has 1 shifted left by this many bytes.
    pub fn shift(&self) -> u32 {
        10 + self.block_shift
    }

    /// The block where the groups' descriptors start, and how many bytes on this group's is.
    pub fn descriptor(&self, group: u32) -> (u32, u32) {
        let length = if self.incompatible & IS_64_BIT != 0 { self.descriptor_length } else { 32 };
        (if self.block_shift == 0 { 2 } else { 1 }, group.min(MOST_GROUPS) * u32::from(length))
    }

    /// What the volume's checksums start from, if it has any.
    pub fn seed(&self) -> Option<u32> {
        (self.read_only_compatible & HAS_CHECKSUMS != 0)
            .then(|| if self.incompatible & HAS_SEED != 0 { self.seed } else { checksum(!0, &self.uuid) })
    }

    /// Clears [`NEEDS_RECOVERY`]. The checksum changes to match, so it is right only if it was before.
    pub fn hide_journal(&mut self) {
        let sum = |block: &Self| checksum(0, &block.as_bytes()[..core::mem::offset_of!(Self, checksum)]);
        let before = sum(self);
        self.incompatible &= !NEEDS_RECOVERY;
        self.checksum ^= before ^ sum(self);
    }
}

/// Carries a CRC-32C on over `bytes`. Ext inverts it at neither end.
pub fn checksum(so_far: u32, bytes: &[u8]) -> u32 {
    static CRC32C: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISCSI);
    let mut digest = CRC32C.digest_with_initial(so_far.reverse_bits());
    digest.update(bytes);
    !digest.finalize()
}
