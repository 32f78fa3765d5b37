//! The map of the flash: fixed areas for the loader and the settings, then whatever `mtdparts` says.
//!
//! | Area | 2 KiB pages | 512 B pages |
//! |---|---|---|
//! | Loader | 0 to 0x20000 | 0 to 0x40000 |
//! | Settings, two copies | 0x20000 and 0x40000 | 0x40000 and 0x50000 |
//! | The rest | from 0x60000 | from 0x60000 |

mod describe;
mod mtdparts;
mod slot;
mod table;

pub use describe::{Text, describe};
pub use slot::Slot;
pub use table::{Area, MOST, Partition, Role, Table};

use core::ops::Range;
use stepstone_nand::Geometry;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Where the fixed areas end, and the factory's kernel starts.
pub const FIXED_END: u32 = 0x6_0000;

/// The size of the factory's kernel partition, and of each slot's.
pub(crate) const KERNEL_SIZE: u32 = 5 << 20;

/// The loader's area. With 2 KiB pages it is block 0, which the maker guarantees good.
pub fn loader_area(geometry: Geometry) -> Range<u32> {
    0..if geometry.has_large_pages() { 0x2_0000 } else { 0x4_0000 }
}

/// The areas of the two settings copies. Each copy is in the first good block of its area.
pub fn settings_areas(geometry: Geometry) -> [Range<u32>; 2] {
    let start = loader_area(geometry).end;
    let middle = start.midpoint(FIXED_END);
    [start..middle, middle..FIXED_END]
}

/// The partitions of a board that has saved none. As on a factory board, the root is mtdblock3.
pub fn default_mtdparts(geometry: Geometry) -> &'static str {
    if geometry.has_large_pages() {
        "mtdparts=nand:128k(loader),256k(settings),5m(kernel),-(root)"
    } else {
        "mtdparts=nand:256k(loader),128k(settings),5m(kernel),-(root)"
    }
}

/// The default partitions up to [`FIXED_END`].
pub(crate) fn fixed_mtdparts(geometry: Geometry) -> &'static str {
    default_mtdparts(geometry).strip_suffix("5m(kernel),-(root)").unwrap_or_default()
}

/// Why `mtdparts` is refused, or a partition is not found. Partitions are counted from 0, as Linux does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// This partition is not of the form `SIZE[@OFFSET][(NAME)][ro]`.
    Syntax(usize),
    /// This partition is empty or leaves the chip.
    OffChip(usize),
    /// This partition starts or ends inside an erase block.
    Unaligned(usize),
    /// This partition overlaps an earlier one.
    Overlap(usize),
    /// This partition has the name of an earlier one, or another name for the same thing.
    SameName(usize),
    /// This partition's name holds a space, at which Linux would split its command line.
    SpaceInName(usize),
    /// This partition is in use, but starts where the loader and the settings are.
    FixedArea(usize),
    /// This partition keeps a device tree among the settings, and there is nowhere to move it.
    NoPlaceForTree(usize),
    /// The partition of that name lies where the loader and the settings are.
    Covered,
    /// There are more than [`MOST`].
    TooMany,
    /// No partition has that name.
    Unknown,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let (index, fault) = match *self {
            Self::Unknown => return f.write_str("no such partition; see mtdparts"),
            Self::Covered => {
                return f.write_str("the loader or its settings have that place now");
            }
            Self::TooMany => (MOST, "is one too many"),
            Self::Syntax(index) => (index, "is not of the form nand:SIZE[@OFFSET](NAME),..."),
            Self::OffChip(index) => (index, "is empty or past the end of the chip"),
            Self::Unaligned(index) => (index, "is not made of whole erase blocks"),
            Self::Overlap(index) => (index, "overlaps another"),
            Self::SameName(index) => (index, "repeats a name"),
            Self::SpaceInName(index) => (index, "has a space or a quote in its name"),
            Self::FixedArea(index) => (index, "starts below 0x60000, where the loader and its settings are"),
            Self::NoPlaceForTree(index) => (index, "keeps a device tree where the settings are"),
        };
        uwrite!(f, "mtdparts: partition {} {}", index, fault)
    }
}

#[cfg(test)]
mod tests;
