//! The four Samsung parts that were fitted to the board.

use crate::{Error, timing::nand};
use std::{fmt, str::FromStr};

/// A NAND chip's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NandPart {
    /// 64 MiB in pages of 512 bytes.
    K9F1208,
    /// 128 MiB in pages of 2 KiB.
    K9F1G08,
    /// 256 MiB in pages of 2 KiB.
    K9F2G08,
    /// 1 GiB in pages of 2 KiB.
    K9K8G08,
}

impl NandPart {
    /// Every part, smallest first.
    pub const ALL: [NandPart; 4] = [Self::K9F1208, Self::K9F1G08, Self::K9F2G08, Self::K9K8G08];

    pub(crate) const fn has_small_pages(self) -> bool {
        matches!(self, Self::K9F1208)
    }

    /// The data bytes in a page.
    pub const fn page_size(self) -> usize {
        if self.has_small_pages() { 512 } else { 2048 }
    }

    /// The bytes in a page together with its spare area.
    pub const fn raw_page_size(self) -> usize {
        self.page_size() + self.page_size() / 32
    }

    /// The pages in an erase block.
    pub const fn pages_per_block(self) -> u32 {
        if self.has_small_pages() { 32 } else { 64 }
    }

    /// The erase blocks in the chip.
    pub const fn blocks(self) -> u32 {
        [4096, 1024, 2048, 8192][self as usize]
    }

    /// The pages in the chip.
    pub const fn pages(self) -> u32 {
        self.blocks() * self.pages_per_block()
    }

    /// The size of the chip's image file.
    pub const fn image_size(self) -> u64 {
        self.pages() as u64 * self.raw_page_size() as u64
    }

    /// Where in a block's first two pages the bad-block marker is.
    pub(crate) const fn marker(self) -> usize {
        self.page_size() + if self.has_small_pages() { 5 } else { 0 }
    }

    pub(crate) const fn id(self) -> &'static [u8] {
        match self {
            Self::K9F1208 => &[0xEC, 0x76, 0xA5, 0xC0],
            Self::K9F1G08 => &[0xEC, 0xF1, 0x00, 0x95, 0x40],
            Self::K9F2G08 => &[0xEC, 0xDA, 0x10, 0x95, 0x44],
            Self::K9K8G08 => &[0xEC, 0xD3, 0x51, 0x95, 0x58],
        }
    }

    pub(crate) const fn column_cycles(self) -> usize {
        if self.has_small_pages() { 1 } else { 2 }
    }

    pub(crate) const fn row_cycles(self) -> usize {
        if matches!(self, Self::K9F1G08) { 2 } else { 3 }
    }

    /// Bits 3:0 of NFCONF on a board that is built for this part.
    pub(crate) const fn straps(self) -> u32 {
        [0x6, 0xC, 0xE, 0xE][self as usize]
    }

    pub(crate) const fn figures(self) -> &'static nand::Figures {
        match self {
            Self::K9F1208 => &nand::SMALL_PAGE,
            Self::K9F2G08 => &nand::K9F2G08,
            Self::K9F1G08 | Self::K9K8G08 => &nand::LARGE_PAGE,
        }
    }
}

impl fmt::Display for NandPart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl FromStr for NandPart {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Error::find_part(&Self::ALL, name)
    }
}
