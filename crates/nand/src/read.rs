//! The one way that data leaves flash: bad blocks skipped, flipped bits repaired.

use super::survey::{self, Protection, Survey};
use super::{Chip, Error, Geometry, Page, PageBuffer};
use core::ops::Range;
use stepstone_io::source::{self, Source};
use zerocopy::IntoBytes;

/// How far to look ahead for clean data that tells the ECC order.
const SURVEY_PAGES: u32 = 64;

/// Walks the pages of a range of flash, stepping over bad blocks.
#[derive(Clone)]
struct Walk {
    pages: Range<u32>,
    /// Pages below this one are in a block known to be good.
    good_until: u32,
    skipped: u32,
}

impl Walk {
    /// The next page, if the chip need not be asked about its block.
    #[inline(always)]
    fn next_in_block(&mut self) -> Option<Page> {
        if self.pages.start < self.good_until { self.pages.next().map(Page) } else { None }
    }

    fn next(&mut self, chip: &mut dyn Chip) -> Result<Option<Page>, Error> {
        let geometry = chip.geometry();
        while self.pages.start >= self.good_until && !self.pages.is_empty() {
            let block = geometry.block_at(geometry.page_offset(Page(self.pages.start)));
            let end = geometry.first_page(block).0 + geometry.pages_per_block();
            if chip.is_bad(block)? {
                self.skipped += 1;
                self.pages.start = end;
            } else {
                self.good_until = end;
            }
        }
        Ok(self.next_in_block())
    }
}

/// Reads a range of flash as one stream of bytes; take them through [`Source`].
///
/// It always has the chip fetching the next page, so checking this one, and whatever the caller does
/// with it, happens in time that would be spent waiting.
#[repr(C)] // The buffer is last, so that Thumb code reaches the rest in one instruction.
pub struct Reader<'a> {
    geometry: Geometry,
    protection: Option<Protection>,
    slow_caller: bool,
    chip: &'a mut dyn Chip,
    range: Range<u32>,
    walk: Walk,
    /// The page that the chip is fetching.
    fetching: Option<Page>,
    /// The page in `buffer`, and the part of it not yet consumed.
    page: Page,
    unread: Range<usize>,
    repaired: u32,
    buffer: PageBuffer,
}

impl<'a> Reader<'a> {
    /// A reader of the good blocks within `range`, in bytes from the start of the chip.
    pub fn new(chip: &'a mut dyn Chip, range: Range<u32>) -> Self {
        let geometry = chip.geometry();
        let range = range.start..range.end.min(geometry.size());
        let end = if range.is_empty() { 0 } else { geometry.page_at(range.end - 1).0 + 1 };
        Self {
            chip,
            geometry,
            walk: Walk { pages: geometry.page_at(range.start).0..end, good_until: 0, skipped: 0 },
            range,
            fetching: None,
            page: Page(0),
            unread: 0..0,
            protection: None,
            repaired: 0,
            slow_caller: false,
            buffer: PageBuffer::erased(),
        }
    }

    /// Skips the search for the ECC order, for a caller that knows it, such as one that just wrote.
    pub fn expect(&mut self, protection: Protection) {
        self.protection = Some(protection);
    }

    /// What guards the data, once a page has shown it.
    pub fn protection(&self) -> Option<Protection> {
        self.protection
    }

    /// Flipped bits met so far, all repaired.
    pub fn repaired_bits(&self) -> u32 {
        self.repaired
    }

    /// Bad blocks stepped over so far.
    pub fn skipped_blocks(&self) -> u32 {
        self.walk.skipped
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
        self.repaired +=
            self.repair()?.ok_or_else(|| Error::Uncorrectable(self.geometry.page_offset(page)))?;
        if self.slow_caller && self.fetching.is_some() {
            self.chip.read_ahead()?;
        }
        Ok(Some((page, &self.buffer)))
    }

    fn fetch_next(&mut self) -> Result<(), Error> {
        self.fetching = self.walk.next(self.chip)?;
        self.fetching.map_or(Ok(()), |page| self.chip.start_read(page))
    }

    /// Repairs the page, and returns how many bits had flipped, or `None` if it is beyond repair.
    fn repair(&mut self) -> Result<Option<u32>, Error> {
        match self.protection {
            Some(Protection::Ecc(order)) => Ok(survey::repair(&mut self.buffer, self.geometry, order)),
            _ => self.repair_in_unknown_order(),
        }
    }

    #[inline(never)]
    fn repair_in_unknown_order(&mut self) -> Result<Option<u32>, Error> {
        let geometry = self.geometry;
        let is_blank = survey::has_blank_spare(&self.buffer, geometry);
        if is_blank && self.protection.is_some() {
            return Ok(Some(0));
        }
        self.protection = None;
        if survey::is_clean_either_way(&self.buffer, geometry) {
            return Ok(Some(0));
        }
        self.protection = self.survey()?;
        let as_it_is = is_blank.then_some(0);
        Ok(match self.protection {
            Some(Protection::Ecc(order)) => survey::repair(&mut self.buffer, geometry, order),
            Some(Protection::Blank) => as_it_is,
            None => survey::repair_either_way(&mut self.buffer, geometry).or(as_it_is),
        })
    }

    /// Lets this page vote and, if that settles nothing, the pages after it.
    fn survey(&mut self) -> Result<Option<Protection>, Error> {
        let mut survey = Survey::default();
        survey.add(&self.buffer, self.geometry);
        if let (false, Some(fetching)) = (survey.is_settled(), self.fetching) {
            let mut walk = Walk { pages: fetching.0..self.walk.pages.end, ..self.walk };
            let mut ahead = PageBuffer::erased();
            for _ in 0..SURVEY_PAGES {
                let Some(page) = walk.next(self.chip)? else { break };
                self.chip.read_raw(page, &mut ahead)?;
                survey.add(&ahead, self.geometry);
                if survey.is_settled() {
                    break;
                }
            }
            self.chip.start_read(fetching)?;
        }
        Ok(survey.result())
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
        if let (true, Some(page)) = (core::mem::replace(&mut self.slow_caller, slow), self.fetching) {
            // Asking anew ends the transfer, which must not outlive the reader.
            self.chip.start_read(page)?;
        }
        Ok(())
    }
}
