//! The one way that data leaves flash: bad blocks skipped, flipped bits repaired.

use crate::blank::is_blank;
use crate::ecc::{self, Order};
use crate::survey::{self, Protection, Survey};
use crate::{Block, Chip, Error, Geometry, Page, PageBuffer, Route, Walk};
use core::ops::Range;
use stepstone_io::source::{self, Source};
use zerocopy::IntoBytes;

/// How far to look ahead for data that tells the ECC order.
const SURVEY_PAGES: u32 = 64;
/// A cell that was only half programmed reads differently each time, so a page gets this many more chances.
pub const REREADS: u32 = 4;

/// Reads a range of flash as one stream of bytes; take them through [`Source`].
///
/// It always has the chip fetching the next page, so checking this one, and whatever the caller does
/// with it, happens in time that would be spent waiting.
#[repr(C)] // What every page needs is first, so that Thumb code reaches it in one instruction.
pub struct Reader<'a> {
    geometry: Geometry,
    protection: Option<Protection>,
    slow_caller: bool,
    /// Whether the chip was asked for the page after `fetching` while the caller still worked.
    made_way: bool,
    chip: &'a mut dyn Chip,
    range: Range<u32>,
    /// The page that the chip is fetching.
    fetching: Option<Page>,
    /// The page in `buffer`, and the part of it not yet consumed.
    page: Page,
    unread: Range<usize>,
    walk: Walk<'a>,
    survey: Survey,
    likely: Option<Order>,
    rereads: u32,
    repaired: u32,
    on_repair: Option<&'a mut dyn FnMut(Block, u32)>,
    buffer: PageBuffer,
}

impl<'a> Reader<'a> {
    /// A reader of the data within `range`, in bytes from the start of the chip.
    pub fn new(chip: &'a mut dyn Chip, range: Range<u32>) -> Self {
        Self::along(chip, range, Route::default())
    }

    /// A reader that takes another route than the usual one.
    #[inline(never)]
    pub fn along(chip: &'a mut dyn Chip, range: Range<u32>, route: Route<'a>) -> Self {
        let geometry = chip.geometry();
        Self {
            walk: Walk::new(chip, range.clone(), route),
            chip,
            geometry,
            range: range.start..range.end.min(geometry.size()),
            fetching: None,
            page: geometry.page_at(range.start),
            unread: 0..0,
            protection: None,
            survey: Survey::new(geometry),
            likely: None,
            rereads: REREADS,
            repaired: 0,
            on_repair: None,
            slow_caller: false,
            made_way: false,
            buffer: PageBuffer::erased(),
        }
    }

    /// Skips the search for the ECC order, for a caller that knows it, such as one that just wrote.
    pub fn expect(&mut self, protection: Protection) {
        self.protection = Some(protection);
    }

    /// Gives a page that is beyond repair this many more chances, in place of [`REREADS`].
    pub fn limit_rereads(&mut self, count: u32) {
        self.rereads = count;
    }

    /// Gives the order to repair in if the data leaves several possible.
    pub fn prefer(&mut self, order: Order) {
        self.likely = Some(order);
    }

    /// Has `listener` told the block and the number of flipped bits, for each page that is repaired.
    pub(crate) fn on_repair(&mut self, listener: &'a mut dyn FnMut(Block, u32)) {
        self.on_repair = Some(listener);
    }

    /// What guards the data, once a page has shown it.
    pub fn protection(&self) -> Option<Protection> {
        self.protection
    }

    /// Flipped bits met so far, all repaired.
    pub fn repaired_bits(&self) -> u32 {
        self.repaired
    }

    /// Blocks stepped over so far.
    pub fn skipped_blocks(&self) -> u32 {
        self.walk.skipped
    }

    /// Doubtful blocks met so far, whether they were read or stepped over.
    pub fn doubtful_blocks(&self) -> u32 {
        self.walk.doubtful
    }

    /// The block that the latest page came from.
    pub(crate) fn block(&self) -> Block {
        self.geometry.block_at(self.geometry.page_offset(self.page))
    }

    /// Moves to the next page, and returns it repaired. After an error it goes on with the page after.
    pub fn next_page(&mut self) -> Result<Option<(Page, &PageBuffer)>, Error> {
        self.unread = 0..0;
        if self.fetching.is_none() {
            self.fetch_next()?;
        }
        let Some(page) = self.fetching.take() else { return Ok(None) };
        self.page = page;
        let next = self.walk.next_in_block();
        self.chip.read_on(&mut self.buffer, next)?;
        self.fetching = next;
        if next.is_none() {
            self.fetch_next()?;
        }
        // The repair fills the time that the chip takes to fetch, unless the caller has filled it.
        let has_fetched = core::mem::take(&mut self.made_way);
        if has_fetched {
            self.read_ahead()?;
        }
        match self.repair()? {
            Some(0) => {}
            flipped => self.take_note(flipped)?,
        }
        if !has_fetched {
            self.read_ahead()?;
        }
        Ok(Some((page, &self.buffer)))
    }

    #[inline(always)]
    fn read_ahead(&mut self) -> Result<(), Error> {
        if self.slow_caller && self.fetching.is_some() { self.chip.read_ahead() } else { Ok(()) }
    }

    fn fetch_next(&mut self) -> Result<(), Error> {
        self.fetching = self.walk.next_page(self.chip)?;
        self.resume()
    }

    /// Has the chip fetch the next page, also after it was used for something else.
    fn resume(&mut self) -> Result<(), Error> {
        self.fetching.map_or(Ok(()), |page| self.chip.start_read(page))
    }

    /// Counts a page's flipped bits. If it is beyond repair, it is first read again.
    #[inline(never)]
    fn take_note(&mut self, mut flipped: Option<u32>) -> Result<(), Error> {
        for _ in 0..self.rereads {
            if flipped.is_none() {
                self.chip.read_raw(self.page, &mut self.buffer)?;
                self.resume()?;
                flipped = self.repair()?;
            }
        }
        let flipped = flipped.ok_or(Error::Uncorrectable(self.geometry.page_offset(self.page)))?;
        self.repaired += flipped;
        let block = self.block();
        if let (1.., Some(listener)) = (flipped, &mut self.on_repair) {
            listener(block, flipped);
        }
        Ok(())
    }

    /// Repairs the page, and returns how many bits had flipped, or `None` if it is beyond repair.
    #[inline(always)]
    fn repair(&mut self) -> Result<Option<u32>, Error> {
        match self.protection {
            Some(Protection::Ecc(order)) => Ok(ecc::repair(&mut self.buffer, self.geometry, order)),
            _ => self.repair_in_unknown_order(),
        }
    }

    #[inline(never)]
    fn repair_in_unknown_order(&mut self) -> Result<Option<u32>, Error> {
        let geometry = self.geometry;
        if self.undo_known_flip() {
            return Ok(Some(1));
        }
        let has_blank_spare = survey::has_blank_spare(&self.buffer, geometry);
        if has_blank_spare && self.protection.is_some() {
            return Ok(Some(0));
        }
        self.protection = None;
        if survey::is_clean_either_way(&self.buffer, geometry) {
            return Ok(Some(0));
        }
        self.survey.restart();
        self.survey.add(&self.buffer);
        // Whatever follows an erased page, it is repaired alike.
        if !is_blank(&self.buffer, geometry, 1) {
            self.look_ahead()?;
            self.protection = self.survey.result();
        }
        Ok(match self.protection {
            Some(Protection::Ecc(order)) => ecc::repair(&mut self.buffer, geometry, order),
            Some(Protection::Blank) => has_blank_spare.then_some(0),
            None => self.survey.repair_without_result(&mut self.buffer, self.likely),
        })
    }

    /// Undoes [`Route::flipped_bit`] if it is in this page, and otherwise counts the page's bits off it.
    fn undo_known_flip(&mut self) -> bool {
        let Some(bit) = self.walk.route.flipped_bit else { return false };
        self.walk.route.flipped_bit = bit.checked_sub(self.geometry.page_size() as u32 * 8);
        let is_here = self.walk.route.flipped_bit.is_none();
        if is_here {
            self.buffer.data_words[(bit / u32::BITS) as usize] ^= 1 << (bit % u32::BITS);
        }
        is_here
    }

    /// Adds the pages after this one to the survey, until it is settled.
    fn look_ahead(&mut self) -> Result<(), Error> {
        if self.survey.is_settled() {
            return Ok(());
        }
        let (mut walk, mut next, mut ahead) = (self.walk.clone(), self.fetching, PageBuffer::erased());
        for _ in 0..SURVEY_PAGES {
            let Some(page) = next else { break };
            self.chip.read_raw(page, &mut ahead)?;
            self.survey.add(&ahead);
            next = if self.survey.is_settled() { None } else { walk.next_page(self.chip)? };
        }
        self.resume()
    }
}

impl Source for Reader<'_> {
    fn peek(&mut self) -> Result<&[u8], source::Error> {
        if self.unread.is_empty() && self.next_page()?.is_some() {
            let offset = self.geometry.page_offset(self.page);
            let end = self.geometry.page_size().min((self.range.end - offset) as usize);
            self.unread = self.range.start.saturating_sub(offset) as usize..end;
        }
        Ok(&self.buffer.data_words.as_bytes()[self.unread.clone()])
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }

    fn expect_slow_use(&mut self, slow: bool) -> Result<(), source::Error> {
        if core::mem::replace(&mut self.slow_caller, slow) {
            // Asking anew ends the transfer, which must not outlive the reader.
            self.resume()?;
        }
        Ok(())
    }

    fn make_way(&mut self) -> Result<(), source::Error> {
        self.made_way = true;
        Ok(self.chip.land(self.walk.peek_in_block())?)
    }
}
