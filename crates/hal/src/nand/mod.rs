//! The NAND chip behind the S3C2440's controller.
//!
//! Each page gets its own command and full address. That is all these parts offer, as they have no
//! cache read, and it is what both outside emulators understand.
//!
//! The 4 KB stage shares everything that reads, so those parts are always inlined.

mod ahead;
mod controller;

pub use ahead::{Ahead, Landing};

use controller::{Controller, Timing};
use stepstone_nand::{Block, Chip, Error, Geometry, Page, PageBuffer};

const READ: u8 = 0x00;
const READ_CONFIRM: u8 = 0x30;
/// Small pages only. It stays in force until the next `READ`.
const READ_SPARE: u8 = 0x50;
const PROGRAM: u8 = 0x80;
const PROGRAM_CONFIRM: u8 = 0x10;
const ERASE: u8 = 0x60;
const ERASE_CONFIRM: u8 = 0xD0;
const READ_STATUS: u8 = 0x70;
const READ_ID: u8 = 0x90;
const RESET: u8 = 0xFF;

const STATUS_FAILED: u8 = 1 << 0;
const STATUS_WRITABLE: u8 = 1 << 7;

/// The chip, identified and ready. It leaves the controller on, as Linux needs it.
pub struct Nand {
    bus: Controller,
    geometry: Geometry,
    id: [u8; 4],
}

impl Nand {
    /// Resets the chip, reads its ID and picks its timing, for an HCLK of at most about 100 MHz.
    ///
    /// # Safety
    /// Nothing else may use the NAND controller while this value lives.
    #[inline(always)]
    pub unsafe fn probe() -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        let mut bus = unsafe { Controller::new() };
        bus.set_timing(Timing::ANY_CHIP);
        bus.select();
        // After a warm reset the chip may be busy, or still pointing at the spare bytes.
        bus.command(RESET);
        bus.pause();
        bus.wait_ready()?;
        bus.command(READ_ID);
        bus.address(0);
        bus.pause();
        let id = [bus.read_byte(), bus.read_byte(), bus.read_byte(), bus.read_byte()];
        bus.deselect();
        let Some(geometry) = Geometry::from_id(id) else { return Err(Error::UnknownChip(id)) };
        if geometry.has_large_pages() {
            bus.set_timing(Timing::LARGE_PAGES);
        }
        Ok(Self { bus, geometry, id })
    }

    /// The chip's first four ID bytes.
    pub fn id(&self) -> [u8; 4] {
        self.id
    }

    /// Takes the page last asked for into `data` and `spare`, which must have exactly its sizes.
    /// `UNROLLED` is a little faster, and too large for the stage.
    #[inline(always)]
    pub fn finish_read_into<const UNROLLED: bool>(
        &mut self,
        data: &mut [u32],
        spare: &mut [u32],
    ) -> Result<(), Error> {
        self.bus.wait_ready()?;
        self.bus.read_words::<UNROLLED>(data);
        self.bus.read_words::<false>(spare);
        // A small-page chip would now go on to fetch the next page by itself.
        self.bus.deselect();
        Ok(())
    }

    /// Sends a command, once the chip has finished with the last.
    #[inline(always)]
    fn begin(&mut self, command: u8) -> Result<(), Error> {
        self.bus.pause();
        self.bus.wait_ready()?;
        self.bus.select();
        self.bus.command(command);
        Ok(())
    }

    /// Has the chip fetch a page, to be read from its start or from its bad-block marker.
    #[inline(always)]
    fn fetch(&mut self, page: Page, from_marker: bool) -> Result<(), Error> {
        let large = self.geometry.has_large_pages();
        self.begin(if from_marker && !large { READ_SPARE } else { READ })?;
        let marker = self.geometry.page_size() + self.geometry.marker_offset();
        self.send_address(if from_marker { marker as u32 } else { 0 }, page);
        if large {
            self.bus.command(READ_CONFIRM);
        }
        self.bus.wait_busy();
        Ok(())
    }

    #[inline(always)]
    fn send_address(&mut self, column: u32, page: Page) {
        self.bus.address(column);
        if self.geometry.has_large_pages() {
            self.bus.address(column >> 8);
        }
        self.send_row(page);
    }

    #[inline(always)]
    fn send_row(&mut self, page: Page) {
        self.bus.address(page.0);
        self.bus.address(page.0 >> 8);
        if self.geometry.pages() > 1 << 16 {
            self.bus.address(page.0 >> 16);
        }
    }

    /// Waits for a program or erase, and asks how it went.
    fn outcome(&mut self, failure: Error) -> Result<(), Error> {
        self.begin(READ_STATUS)?;
        self.bus.pause();
        let status = self.bus.read_byte();
        self.bus.deselect();
        match (status & STATUS_WRITABLE, status & STATUS_FAILED) {
            (0, _) => Err(Error::WriteProtected),
            (_, 0) => Ok(()),
            _ => Err(failure),
        }
    }

    // These two loops are ARM code, where a word costs one load and one store.

    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    fn receive(&mut self, data: &mut [u32], spare: &mut [u32]) -> Result<(), Error> {
        self.finish_read_into::<true>(data, spare)
    }

    #[inline(never)]
    #[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
    fn send(&mut self, words: &[u32]) {
        self.bus.write_words(words);
    }
}

impl Chip for Nand {
    #[inline(always)]
    fn geometry(&self) -> Geometry {
        self.geometry
    }

    #[inline(always)]
    fn start_read(&mut self, page: Page) -> Result<(), Error> {
        self.fetch(page, false)
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), Error> {
        let (data, spare) = (self.geometry.page_size() / 4, self.geometry.spare_size() / 4);
        self.receive(&mut buffer.data_words[..data], &mut buffer.spare_words[..spare])
    }

    #[inline(always)]
    fn read_marker(&mut self, page: Page) -> Result<u8, Error> {
        self.fetch(page, true)?;
        self.bus.wait_ready()?;
        let marker = self.bus.read_byte();
        self.bus.deselect();
        Ok(marker)
    }

    fn program(&mut self, page: Page, buffer: &PageBuffer) -> Result<(), Error> {
        self.program_while(page, buffer, &mut || ())
    }

    fn program_while(
        &mut self,
        page: Page,
        buffer: &PageBuffer,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        if self.geometry.has_large_pages() {
            self.begin(PROGRAM)?;
        } else {
            self.begin(READ)?;
            self.bus.command(PROGRAM);
        }
        self.send_address(0, page);
        self.bus.pause();
        self.send(&buffer.data_words[..self.geometry.page_size() / 4]);
        self.send(&buffer.spare_words[..self.geometry.spare_size() / 4]);
        self.bus.command(PROGRAM_CONFIRM);
        meanwhile();
        self.outcome(Error::ProgramFailed(self.geometry.page_offset(page)))
    }

    fn erase(&mut self, block: Block) -> Result<(), Error> {
        self.begin(ERASE)?;
        self.send_row(self.geometry.first_page(block));
        self.bus.command(ERASE_CONFIRM);
        self.outcome(Error::EraseFailed(self.geometry.block_offset(block)))
    }
}
