//! The kinds of file system image, and how to tell them apart.

use super::{big_endian, little_endian};

/// Every node of a JFFS2 starts so.
pub const JFFS2_MAGIC: &[u8] = b"\x85\x19";
/// Every block of a UBI image starts so.
pub const UBI_MAGIC: &[u8] = b"UBI#";

const CRAMFS_MAGIC: &[u8] = b"\x45\x3D\xCD\x28";
const CRAMFS_SIZE: usize = 4;

const SQUASHFS_MAGIC: &[u8] = b"hsqs";
const SQUASHFS_VERSION: usize = 28;
/// Where version 4 has its size, and where the older ones have it.
const SQUASHFS_SIZE: usize = 40;
const OLD_SQUASHFS_SIZE: usize = 63;

const ROMFS_MAGIC: &[u8] = b"-rom1fs-";
const ROMFS_SIZE: usize = 8;

const EXT2_MAGIC: &[u8] = b"\x53\xEF";
const EXT2_MAGIC_OFFSET: usize = 1080;
const EXT2_BLOCKS: usize = 1028;
/// A block has 1024 bytes, doubled this many times.
const EXT2_DOUBLINGS: usize = 1048;

/// A kind of file system image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSystem {
    /// From `mkfs.jffs2`.
    Jffs2,
    /// From `ubinize`.
    Ubi,
    /// From `mkyaffs2image`: each page is followed by its spare bytes.
    Yaffs2,
    /// From `mkfs.cramfs`.
    Cramfs,
    /// From `mksquashfs`.
    Squashfs,
    /// From `genromfs`.
    Romfs,
    /// From `mke2fs` or `genext2fs`.
    Ext2,
    /// Anything else.
    Other,
}

impl FileSystem {
    /// All that are known.
    pub const ALL: [Self; 7] =
        [Self::Jffs2, Self::Ubi, Self::Yaffs2, Self::Cramfs, Self::Squashfs, Self::Romfs, Self::Ext2];

    /// Judges an image, or a partition, by its first bytes.
    pub fn of(start: &[u8]) -> Self {
        if start.starts_with(JFFS2_MAGIC) {
            Self::Jffs2
        } else if start.starts_with(UBI_MAGIC) {
            Self::Ubi
        } else if is_yaffs2(start) {
            Self::Yaffs2
        } else {
            Self::with_size(start).map_or(Self::Other, |(system, _)| system)
        }
    }

    /// The file systems that were made for disks state their size in their first bytes.
    pub fn with_size(start: &[u8]) -> Option<(Self, u32)> {
        if start.starts_with(CRAMFS_MAGIC) {
            Some((Self::Cramfs, little_endian(start, CRAMFS_SIZE)?))
        } else if start.starts_with(SQUASHFS_MAGIC) {
            let at = if *start.get(SQUASHFS_VERSION)? < 4 { OLD_SQUASHFS_SIZE } else { SQUASHFS_SIZE };
            Some((Self::Squashfs, little_endian(start, at)?))
        } else if start.starts_with(ROMFS_MAGIC) {
            Some((Self::Romfs, big_endian(start, ROMFS_SIZE)?))
        } else if start.get(EXT2_MAGIC_OFFSET..)?.starts_with(EXT2_MAGIC) {
            let doublings = little_endian(start, EXT2_DOUBLINGS).filter(|&doublings| doublings <= 2)?;
            Some((Self::Ext2, little_endian(start, EXT2_BLOCKS)?.saturating_mul(1024 << doublings)))
        } else {
            None
        }
    }

    /// Its name in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Jffs2 => "JFFS2",
            Self::Ubi => "UBI",
            Self::Yaffs2 => "YAFFS2",
            Self::Other => "data",
            _ => self.linux_name(),
        }
    }

    /// Its name in `rootfstype=`.
    pub fn linux_name(self) -> &'static str {
        match self {
            Self::Jffs2 => "jffs2",
            Self::Ubi => "ubifs",
            Self::Yaffs2 => "yaffs2",
            Self::Cramfs => "cramfs",
            Self::Squashfs => "squashfs",
            Self::Romfs => "romfs",
            Self::Ext2 => "ext2",
            Self::Other => "",
        }
    }
}

/// A YAFFS image opens with an object's description: its type, the top folder as its parent, and two unused bytes.
fn is_yaffs2(start: &[u8]) -> bool {
    let object = matches!((little_endian(start, 0), little_endian(start, 4)), (Some(1..=5), Some(0 | 1)));
    object && start.get(8..10) == Some(&[0xFF; 2])
}
