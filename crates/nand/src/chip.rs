//! What a NAND chip can do, whether it is on a board or in an image file.

use super::{Block, Error, Geometry, Page};
use zerocopy::IntoBytes;

/// Data bytes in the largest page.
pub const MAX_PAGE: usize = 2048;
/// Spare bytes in the largest page.
pub const MAX_SPARE: usize = 64;
/// The SoC loads this many bytes from the start of the chip by itself, without ECC.
pub const UNCHECKED_BYTES: u32 = 4096;

/// What a block's two markers say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Both are 0xFF.
    Good,
    /// A marker has one bit that is 0. That may be wear, or the maker may have meant it. The block is never
    /// erased or written, but may hold data.
    Doubtful,
    /// A marker has several.
    Bad,
}

/// One page and its spare bytes. Small pages use the start of each part.
///
/// It is kept as words, because the controller and the ECC both work a word at a time.
#[derive(Clone)]
#[repr(C)]
pub struct PageBuffer {
    /// The data, first byte lowest.
    pub data_words: [u32; MAX_PAGE / 4],
    /// The spare bytes, first byte lowest.
    pub spare_words: [u32; MAX_SPARE / 4],
}

impl PageBuffer {
    /// A page as it is after an erase.
    #[inline(always)]
    pub const fn erased() -> Self {
        Self { data_words: [u32::MAX; MAX_PAGE / 4], spare_words: [u32::MAX; MAX_SPARE / 4] }
    }

    /// The page's data.
    pub fn data(&self, geometry: Geometry) -> &[u8] {
        &self.data_words.as_bytes()[..geometry.page_size()]
    }

    /// The page's data, to change.
    pub fn data_mut(&mut self, geometry: Geometry) -> &mut [u8] {
        &mut self.data_words.as_mut_bytes()[..geometry.page_size()]
    }

    /// The page's spare bytes.
    pub fn spare(&self, geometry: Geometry) -> &[u8] {
        &self.spare_words.as_bytes()[..geometry.spare_size()]
    }

    /// The page's spare bytes, to change.
    pub fn spare_mut(&mut self, geometry: Geometry) -> &mut [u8] {
        &mut self.spare_words.as_mut_bytes()[..geometry.spare_size()]
    }
}

/// Raw operations: no ECC, and bad blocks are not skipped.
pub trait Chip {
    /// The chip's shape.
    fn geometry(&self) -> Geometry;

    /// Asks for a page and returns at once, so that the caller can work while the chip fetches it.
    /// Any operation other than the next four abandons the read.
    fn start_read(&mut self, page: Page) -> Result<(), Error>;

    /// Takes the page last asked for, with its spare bytes.
    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), Error>;

    /// [`Chip::finish_read`], and [`Chip::start_read`] of `next`, if there is one, as early as can be.
    fn read_on(&mut self, buffer: &mut PageBuffer, next: Option<Page>) -> Result<(), Error> {
        self.finish_read(buffer)?;
        next.map_or(Ok(()), |page| self.start_read(page))
    }

    /// Lets the page last asked for also leave the chip while the caller works, if that can be done.
    fn read_ahead(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Waits for the page of a [`Chip::read_ahead`], and asks for `next` at once. The page is kept for the
    /// [`Chip::read_on`] that follows, which must name the same `next`.
    fn land(&mut self, _next: Option<Page>) -> Result<(), Error> {
        Ok(())
    }

    /// Reads a page's spare byte at [`Geometry::marker_offset`].
    fn read_marker(&mut self, page: Page) -> Result<u8, Error>;

    /// Programs a page and its spare bytes in one operation.
    fn program(&mut self, page: Page, buffer: &PageBuffer) -> Result<(), Error>;

    /// [`Chip::program`], calling `meanwhile` once, if it can while the chip is busy.
    fn program_while(
        &mut self,
        page: Page,
        buffer: &PageBuffer,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        meanwhile();
        self.program(page, buffer)
    }

    /// Erases a block, and with it any bad-block marker.
    fn erase(&mut self, block: Block) -> Result<(), Error>;

    /// Reads a page and its spare bytes as they are.
    fn read_raw(&mut self, page: Page, buffer: &mut PageBuffer) -> Result<(), Error> {
        self.start_read(page)?;
        self.finish_read(buffer)
    }

    /// What the markers in a block's first two pages say. Block 0 is always good: the SoC boots from it regardless.
    #[inline(always)]
    fn condition(&mut self, block: Block) -> Result<Condition, Error> {
        let first = self.geometry().first_page(block).0;
        let (mut page, mut condition) = (first, Condition::Good);
        while block.0 != 0 && page < first + 2 {
            let zeros = !self.read_marker(Page(page))?;
            if zeros != 0 {
                if zeros & (zeros - 1) != 0 {
                    return Ok(Condition::Bad);
                }
                condition = Condition::Doubtful;
            }
            page += 1;
        }
        Ok(condition)
    }

    /// Whether a block must not be erased or written, because it is bad or doubtful.
    fn is_bad(&mut self, block: Block) -> Result<bool, Error> {
        Ok(self.condition(block)? != Condition::Good)
    }
}
