//! Pages that leave the chip while the core does something else.
//!
//! The core stands still during each read of the controller, so work can otherwise hide only in the chip's
//! fetch. DMA is no faster, and what it brings is not in the cache, so it pays only when there is much to
//! do with each page, such as unpacking it.

use super::Nand;
use super::controller::NFDATA;
use crate::dma::Dma;
use crate::memory;
use crate::time::TimedOut;
use stepstone_nand::{Error, PageBuffer};

/// Where DMA puts a page. It has its cache lines to itself, and they are never loaded.
#[repr(C, align(32))]
pub struct Landing(PageBuffer);

impl Landing {
    /// All zeros, so that a static one costs no flash.
    pub const EMPTY: Self = Self(PageBuffer { data_words: [0; _], spare_words: [0; _] });
}

/// Takes a page's data from the chip by DMA.
pub struct Ahead {
    dma: Dma,
    /// Uncached.
    landing: *mut PageBuffer,
    is_started: bool,
}

impl Ahead {
    /// Nothing is on its way yet.
    pub fn new(dma: Dma, landing: &'static mut Landing) -> Self {
        let address = core::ptr::from_mut(landing).expose_provenance();
        crate::cpu::flush_range(address, size_of::<Landing>());
        let landing =
            core::ptr::with_exposed_provenance_mut(address - memory::SDRAM + memory::SDRAM_UNCACHED);
        Self { dma, landing, is_started: false }
    }

    /// Waits for the chip to fetch the page last asked for, and sets its data moving.
    ///
    /// Nothing else may be asked of the chip before [`Ahead::finish`]. The spare bytes are left for the core, as
    /// a small-page chip must be deselected at once after its last byte.
    pub fn start(&mut self, nand: &mut Nand) -> Result<(), Error> {
        nand.bus.wait_ready()?;
        self.is_started = true;
        let to = core::ptr::slice_from_raw_parts_mut(self.landing.cast(), nand.geometry.page_size() / 4);
        // SAFETY: the landing is ours for good, holds the largest page, and is read only after the wait.
        unsafe { self.dma.start_reading_nand(NFDATA, to) };
        Ok(())
    }

    /// Whether [`Ahead::finish`] is due.
    #[inline(always)]
    pub fn is_started(&self) -> bool {
        self.is_started
    }

    /// Waits for the data, and takes the spare bytes. If the data never comes, the page must be asked for again.
    #[inline(never)]
    pub fn finish(&mut self, nand: &mut Nand) -> Result<(), TimedOut> {
        self.is_started = false;
        self.dma.wait(nand.geometry.page_size() / 4)?;
        // SAFETY: the landing is ours, and DMA has stopped.
        let spare = unsafe { &mut (*self.landing).spare_words };
        nand.receive(&mut [], &mut spare[..nand.geometry.spare_size() / 4]).or(Err(TimedOut))
    }

    /// Copies the page that [`Ahead::finish`] has last waited for.
    #[inline(always)]
    pub fn copy(&self, nand: &Nand, to: &mut PageBuffer) {
        assert!(!self.is_started);
        // SAFETY: the landing is ours, and DMA has stopped.
        let page = unsafe { &*self.landing };
        let words = nand.geometry.page_size() / 4;
        to.data_words[..words].copy_from_slice(&page.data_words[..words]);
        to.spare_words = page.spare_words;
    }
}
