//! Pages that leave the chip while the core does something else.
//!
//! The core stands still during each read of the controller, so work can otherwise hide only in the chip's
//! fetch. DMA is no faster, and what it brings is not in the cache, so it pays only when there is much to
//! do with each page, such as unpacking it.

use super::Nand;
use crate::dma::Dma;
use crate::memory;
use crate::time::TimedOut;
use core::mem::MaybeUninit;
use stepstone_nand::{Error, MAX_PAGE, MAX_SPARE, PageBuffer};

/// Where DMA puts a page's data. It has its cache lines to itself, and they are never loaded.
#[repr(align(32))]
pub struct Landing {
    _words: [u32; MAX_PAGE / 4],
}

/// Takes a page's data from the chip by DMA.
pub struct Ahead {
    dma: Dma,
    /// Uncached.
    landing: *mut u32,
    is_started: bool,
    spare: [u32; MAX_SPARE / 4],
}

impl Ahead {
    /// Nothing is on its way yet.
    pub fn new(dma: Dma, landing: &'static mut MaybeUninit<Landing>) -> Self {
        let address = landing.as_mut_ptr().expose_provenance();
        crate::cpu::flush_range(address, size_of::<Landing>());
        let landing =
            core::ptr::with_exposed_provenance_mut(address - memory::SDRAM + memory::SDRAM_UNCACHED);
        Self { dma, landing, is_started: false, spare: [0; _] }
    }

    /// Waits for the chip to fetch the page last asked for, and sets its data moving.
    ///
    /// Nothing else may be asked of the chip before [`Ahead::finish`]. The spare bytes are left for the core, as
    /// a small-page chip must be deselected at once after its last byte.
    pub fn start(&mut self, nand: &mut Nand) -> Result<(), Error> {
        nand.bus.wait_ready()?;
        self.is_started = true;
        let to = core::ptr::slice_from_raw_parts_mut(self.landing, nand.geometry.page_size() / 4);
        // SAFETY: the landing is ours for good, holds the largest page, and is read only after the wait.
        unsafe { self.dma.start_reading_nand(to) };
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
        nand.receive(&mut [], &mut self.spare[..nand.geometry.spare_size() / 4]).or(Err(TimedOut))
    }

    /// Copies the page that [`Ahead::finish`] has last waited for.
    #[inline(always)]
    pub fn copy(&self, nand: &Nand, to: &mut PageBuffer) {
        let data = &mut to.data_words[..nand.geometry.page_size() / 4];
        // SAFETY: the landing holds the largest page, any bits are a `u32`, and no reference to it is made.
        unsafe { self.landing.copy_to_nonoverlapping(data.as_mut_ptr(), data.len()) };
        to.spare_words = self.spare;
    }
}
