//! Root file system images: which kind a file is, and whether it suits the chip.

use super::Error;
use crate::partitions::Area;
pub use stepstone_formats::image::FileSystem;
use stepstone_formats::image::{
    self,
    file_system::{JFFS2_MAGIC, UBI_MAGIC},
};
use stepstone_nand::{self as nand, Chip, Geometry, YAFFS2_CHUNK};

/// Where a UBI erase-counter header says, big-endian, at which offset of a block the data starts.
const UBI_DATA_OFFSET: usize = 20;
const SMALL_BLOCK: usize = Geometry::K9F1208.block_size() as usize;

/// Files that are taken for a root image by a slip.
const NOT_FOR_NAND: [(&[u8], &str); 4] = [
    (b"\x31\x18\x10\x06", "a bare UBIFS, which needs ubinize"),
    (b"\x1f\x8b\x08", "gzip-packed"),
    (b"\xfd7zXZ", "xz-packed"),
    (b"0707", "a cpio archive"),
];

/// Refuses a file that cannot be this chip's root.
pub(super) fn check(file: &[u8], geometry: Geometry) -> Result<FileSystem, Error> {
    let kind = image::Kind::of(file);
    if !matches!(kind, image::Kind::Unknown | image::Kind::Blank) {
        return Err(Error::NotARoot(kind.name()));
    }
    if let Some((_, name)) = NOT_FOR_NAND.iter().find(|(magic, _)| file.starts_with(magic)) {
        return Err(Error::NotARoot(name));
    }
    if file.get(257..262) == Some(b"ustar") {
        return Err(Error::NotARoot("a tar archive"));
    }
    let system = FileSystem::of(file);
    let block_size = geometry.block_size() as usize;
    let mut blocks = file.chunks_exact(block_size);
    let suits = match system {
        FileSystem::Jffs2 => {
            blocks.all(|block| block.starts_with(JFFS2_MAGIC) || block.starts_with(&[0xFF; 4]))
        }
        FileSystem::Ubi => {
            let data = image::big_endian(file, UBI_DATA_OFFSET).unwrap_or(1) as usize;
            let made_for_small_blocks =
                file.get(SMALL_BLOCK..).is_some_and(|rest| rest.starts_with(UBI_MAGIC));
            blocks.all(|block| block.starts_with(UBI_MAGIC))
                && data & (geometry.page_size() - 1) == 0
                && !(made_for_small_blocks && geometry.has_large_pages())
        }
        _ => true,
    };
    if suits { Ok(system) } else { Err(Error::OtherGeometry(system, geometry)) }
}

/// The length of a YAFFS2 image without the padding that XMODEM adds.
pub(super) fn yaffs2_length(file: &[u8], total: u32) -> u32 {
    let whole = total - total % YAFFS2_CHUNK as u32;
    match file.get(whole as usize..) {
        Some(rest) if rest.iter().all(|&byte| byte == stepstone_transfer::modem::PADDING) => whole,
        _ => total,
    }
}

/// Whether any good block of an area has been written to.
pub fn holds_data(chip: &mut dyn Chip, area: Area) -> Result<bool, nand::Error> {
    let geometry = chip.geometry();
    for block in nand::blocks(chip, area.range()) {
        if !chip.is_bad(block)? && !nand::is_erased(chip, geometry.first_page(block))? {
            return Ok(true);
        }
    }
    Ok(false)
}
