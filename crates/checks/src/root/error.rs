//! Why a file cannot be a root, or may not be one.

use crate::Packing;
use stepstone_formats::image::FileSystem;
use stepstone_nand::Geometry;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why a file cannot be the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file is this, and no file system image.
    NotARoot(&'static str),
    /// The file must be unpacked first.
    Packed(Packing),
    /// It is an image of this kind, and Linux would not mount it.
    Image(FileSystem, Fault),
}

/// What is wrong with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its end is missing.
    CutShort,
    /// What is at this offset is no part of a sound image.
    Damaged(u32),
    /// It was made for other pages or blocks than this chip's.
    OtherGeometry(Geometry),
    /// JFFS2 nodes hold more than a page of Linux's memory.
    LargeNodes,
    /// It needs the first number of good blocks, and the partition has the second.
    TooFewBlocks(u32, u32),
    /// A UBIFS was made for other sizes than this page and this logical block.
    OtherLogicalBlock(u32, u32),
    /// A UBIFS's volume is too small for its journal and tables.
    SmallVolume,
    /// A file system that cannot step over bad blocks would lie on one.
    BadBlock,
}

/// Why an image may not boot, although nothing in it is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It is of no known kind, so nothing was checked.
    UnknownKind,
    /// Its top folder has none of the places where Linux looks for `init`.
    NoInit,
    /// It is a JFFS2 for NOR flash.
    Cleanmarkers,
    /// It is a UBI image in which no one volume is plainly the system.
    WhichVolume,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let (system, fault) = match *self {
            Self::NotARoot(what) => return uwrite!(f, "the file is {}, not a file system image", what),
            Self::Packed(packing) => {
                return uwrite!(f, "the file is packed with {}; unpack it first", packing.name());
            }
            Self::Image(system, fault) => (system, fault),
        };
        uwrite!(f, "the {} image ", system.name())?;
        match fault {
            Fault::CutShort => f.write_str("is cut short; get it again"),
            Fault::Damaged(at) => uwrite!(f, "is damaged at {:#x}; get it again", at),
            Fault::OtherGeometry(geometry) => {
                let (page, block) = (geometry.page_size(), geometry.block_size() >> 10);
                uwrite!(f, "was not made for this chip's {}-byte pages and {} KiB blocks; ", page, block)?;
                match system {
                    FileSystem::Jffs2 => uwrite!(f, "use mkfs.jffs2 -n -e {}KiB", block),
                    FileSystem::Ubi => uwrite!(f, "use ubinize -p {}KiB -m {}", block, page),
                    _ if geometry.has_large_pages() => f.write_str("it needs pages of 2048 + 64 bytes"),
                    _ => f.write_str("this chip takes JFFS2 or UBI"),
                }
            }
            Fault::LargeNodes => f.write_str("was made with -s above 4096, which Linux cannot read"),
            Fault::TooFewBlocks(needed, good) => {
                uwrite!(f, "is too big: it needs {} good blocks, and the partition has {}", needed, good)
            }
            Fault::OtherLogicalBlock(page, block) => {
                uwrite!(f, "holds a UBIFS that does not suit it; use mkfs.ubifs -m {} -e {}", page, block)
            }
            Fault::SmallVolume => f.write_str(
                "has a volume too small for its UBIFS; use vol_flags=autoresize, a larger vol_size or a smaller -j",
            ),
            Fault::BadBlock => f.write_str("cannot step over this partition's bad blocks; use JFFS2 or UBI"),
        }
    }
}

impl uDisplay for Doubt {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::UnknownKind => "the root is of no known kind, so nothing shows that Linux can mount it",
            Self::NoInit => {
                "the root has no /sbin, /bin, /etc or /linuxrc; was it made from the right folder?"
            }
            Self::Cleanmarkers => "the JFFS2 image was made without -n, so Linux will warn of every block",
            Self::WhichVolume => {
                "no one volume of the UBI image is a UBIFS with a system; name it in bootargs"
            }
        })
    }
}
