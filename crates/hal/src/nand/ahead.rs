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
use stepstone_nand::{Error, MAX_PAGE};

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
    /// How many words are on their way.
    words: usize,
}

impl Ahead {
    /// Nothing is on its way yet.
    pub fn new(dma: Dma, landing: &'static mut MaybeUninit<Landing>) -> Self {
        let address = landing.as_mut_ptr().expose_provenance();
        crate::cpu::flush_range(address, size_of::<Landing>());
        let landing =
            core::ptr::with_exposed_provenance_mut(address - memory::SDRAM + memory::SDRAM_UNCACHED);
        Self { dma, landing, words: 0 }
    }

    /// Waits for the chip to fetch the page last asked for, and sets its data moving.
    ///
    /// Nothing else may be asked of the chip before [`Ahead::finish`]. The spare bytes are left for the core, as
    /// a small-page chip must be deselected at once after its last byte.
    pub fn start(&mut self, nand: &mut Nand) -> Result<(), Error> {
        nand.bus.wait_ready()?;
        self.words = nand.geometry.page_size() / 4;
        let to = core::ptr::slice_from_raw_parts_mut(self.landing, self.words);
        // SAFETY: the landing is ours for good, holds the largest page, and is read only after the wait.
        unsafe { self.dma.start_reading_nand(to) };
        Ok(())
    }

    /// Whether [`Ahead::finish`] is due.
    #[inline(always)]
    pub fn is_started(&self) -> bool {
        self.words != 0
    }

    /// Waits for the data, and returns it. If it never comes, the page must be asked for again.
    #[inline(never)]
    pub fn finish(&mut self) -> Result<&[u32], TimedOut> {
        let words = core::mem::take(&mut self.words);
        self.dma.wait(words)?;
        // SAFETY: DMA has filled these words, and starts again only when they are no longer borrowed.
        Ok(unsafe { core::slice::from_raw_parts(self.landing, words) })
    }
}
