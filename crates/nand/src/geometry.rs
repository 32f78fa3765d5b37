//! The shape of a chip, worked out from its ID.
//!
//! The 4 KB stage uses these functions, so they are always inlined and only shift, never divide.

/// A page's number on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Page(pub u32);

/// An erase block's number on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

/// Page, block and chip size. All byte offsets count data bytes only, as Linux and U-Boot do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    page_shift: u8,
    block_shift: u8,
    size_shift: u8,
}

/// The fourth ID byte's page size, spare size, block size and bus width.
const ORGANISATION: u8 = 0x77;
/// 2 KiB pages with 64 spare bytes, 128 KiB blocks, 8 bits wide.
const LARGE_PAGES: u8 = 0x15;

impl Geometry {
    /// 64 MiB with 512-byte pages.
    pub const K9F1208: Self = Self::small(26);
    /// 128 MiB with 2 KiB pages.
    pub const K9F1G08: Self = Self::large(27);
    /// 256 MiB with 2 KiB pages.
    pub const K9F2G08: Self = Self::large(28);
    /// 512 MiB with 2 KiB pages.
    pub const K9F4G08: Self = Self::large(29);
    /// 1 GiB with 2 KiB pages.
    pub const K9K8G08: Self = Self::large(30);

    const fn small(size_shift: u8) -> Self {
        Self { page_shift: 9, block_shift: 14, size_shift }
    }

    const fn large(size_shift: u8) -> Self {
        Self { page_shift: 11, block_shift: 17, size_shift }
    }

    /// Decodes the first four ID bytes. The maker is ignored, since second sources keep the device
    /// byte; the organisation is not, since 4 KiB-page parts keep it too.
    #[inline(always)]
    pub const fn from_id([_maker, device, _cells, organisation]: [u8; 4]) -> Option<Self> {
        match device {
            0x76 => Some(Self::K9F1208),
            _ if organisation & ORGANISATION != LARGE_PAGES => None,
            0xF1 => Some(Self::K9F1G08),
            0xDA => Some(Self::K9F2G08),
            0xDC => Some(Self::K9F4G08),
            0xD3 => Some(Self::K9K8G08),
            _ => None,
        }
    }

    /// Whether pages hold 2 KiB rather than 512 bytes. The two kinds take different commands.
    #[inline(always)]
    pub const fn has_large_pages(self) -> bool {
        self.page_shift > Self::K9F1208.page_shift
    }

    /// Data bytes in a page.
    #[inline(always)]
    pub const fn page_size(self) -> usize {
        1 << self.page_shift
    }

    /// Spare bytes after each page: 16 for every 512.
    #[inline(always)]
    pub const fn spare_size(self) -> usize {
        self.page_size() / 32
    }

    /// How many times 512 data bytes a page has. The data sheets allow a wrong bit in each.
    #[inline(always)]
    pub const fn sectors_per_page(self) -> u32 {
        self.page_size() as u32 / 512
    }

    /// Data bytes in an erase block.
    #[inline(always)]
    pub const fn block_size(self) -> u32 {
        1 << self.block_shift
    }

    /// Data bytes on the chip.
    #[inline(always)]
    pub const fn size(self) -> u32 {
        1 << self.size_shift
    }

    /// Pages in an erase block.
    #[inline(always)]
    pub const fn pages_per_block(self) -> u32 {
        self.block_size() >> self.page_shift
    }

    /// Pages on the chip.
    #[inline(always)]
    pub const fn pages(self) -> u32 {
        self.size() >> self.page_shift
    }

    /// Erase blocks on the chip.
    #[inline(always)]
    pub const fn blocks(self) -> u32 {
        self.size() >> self.block_shift
    }

    /// The spare byte that is not 0xFF in the first or second page of a bad block.
    #[inline(always)]
    pub const fn marker_offset(self) -> usize {
        if self.has_large_pages() { 0 } else { 5 }
    }

    /// The page that holds a byte.
    #[inline(always)]
    pub const fn page_at(self, offset: u32) -> Page {
        Page(offset >> self.page_shift)
    }

    /// The block that holds a byte.
    #[inline(always)]
    pub const fn block_at(self, offset: u32) -> Block {
        Block(offset >> self.block_shift)
    }

    /// Where a page starts.
    #[inline(always)]
    pub const fn page_offset(self, page: Page) -> u32 {
        page.0 << self.page_shift
    }

    /// Where a block starts.
    #[inline(always)]
    pub const fn block_offset(self, block: Block) -> u32 {
        block.0 << self.block_shift
    }

    /// A block's first page.
    #[inline(always)]
    pub const fn first_page(self, block: Block) -> Page {
        self.page_at(self.block_offset(block))
    }

    /// A block's pages.
    pub fn pages_of(self, block: Block) -> impl Iterator<Item = Page> {
        (self.first_page(block).0..self.first_page(Block(block.0 + 1)).0).map(Page)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_boards_chips_are_known_by_their_ids() {
        let shape = |id| {
            Geometry::from_id(id).map(|g| (g.page_size(), g.spare_size(), g.pages_per_block(), g.blocks()))
        };
        assert_eq!(shape([0xEC, 0x76, 0xA5, 0xC0]), Some((512, 16, 32, 4096)));
        assert_eq!(shape([0xEC, 0xF1, 0x00, 0x95]), Some((2048, 64, 64, 1024)));
        assert_eq!(shape([0x01, 0xDA, 0x10, 0x15]), Some((2048, 64, 64, 2048)));
        assert_eq!(shape([0xEC, 0xD3, 0x51, 0x95]), Some((2048, 64, 64, 8192)));
    }

    #[test]
    fn four_kib_pages_and_an_empty_socket_are_refused() {
        assert_eq!(Geometry::from_id([0xEC, 0xD3, 0x10, 0xA6]), None);
        assert_eq!(Geometry::from_id([0xFF; 4]), None);
    }
}
