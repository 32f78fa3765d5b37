//! The NAND chip, as the loader holds it.

use stepstone_hal::dma::Dma;
use stepstone_hal::nand::{Ahead, Landing, Nand};
use stepstone_hal::peripherals::{DmaUnit, NandUnit};
use stepstone_nand::{Block, Chip, Error, Geometry, Page, PageBuffer};

/// The NAND chip, or why there is none. A board started from NOR or RAM works without it.
pub struct Flash(Result<Driver, Error>);

impl Flash {
    /// Identifies the chip.
    pub fn probe(_nand: NandUnit, _dma0: DmaUnit) -> Self {
        let mut flash = Self(Err(Error::NeverReady));
        flash.restart();
        flash
    }

    /// Sets the controller up afresh, as is needed after another program has run.
    #[inline(never)]
    pub fn restart(&mut self) {
        static mut LANDING: Landing = Landing::EMPTY;
        let landing = &raw mut LANDING;
        // SAFETY: `probe` took both tokens, and the driver that this replaces is not used again.
        self.0 = unsafe {
            let ahead = Ahead::new(Dma::new(DmaUnit::steal(0)), &mut *landing);
            Nand::probe().map(|nand| Driver {
                nand,
                ahead,
                dma: DmaUse::NotYet,
                has_landed: false,
                page: Page(0),
            })
        };
    }

    /// The chip, or why there is none.
    pub fn chip(&mut self) -> Result<&mut Driver, Error> {
        self.0.as_mut().map_err(|error| *error)
    }

    /// The chip's shape, or that of the commonest one if there is none: default settings need some shape.
    #[inline(never)]
    pub fn geometry(&self) -> Geometry {
        self.0.as_ref().map_or(Geometry::K9F1G08, Driver::geometry)
    }
}

/// The HAL's driver with DMA, and behind real calls. The stage needs its reads inlined, which here would copy
/// them into every command.
pub struct Driver {
    nand: Nand,
    ahead: Ahead,
    dma: DmaUse,
    /// Whether `ahead` holds a page that nobody has taken yet.
    has_landed: bool,
    /// The page last asked for.
    page: Page,
}

/// No board is known to have read NAND by DMA at our timing, so nothing may depend on it.
#[derive(Clone, Copy, PartialEq)]
enum DmaUse {
    NotYet,
    Used,
    /// The core does all the reading.
    GivenUp,
}

impl Driver {
    /// The chip's first four ID bytes.
    pub fn id(&self) -> [u8; 4] {
        self.nand.id()
    }

    /// Leaves DMA off from now on, and says whether it has brought any page. If so, a read that has failed is
    /// worth another try. ECC cannot be the judge, since it takes half of all garbled bytes for one flipped bit.
    pub fn give_up_dma(&mut self) -> bool {
        let was_used = self.dma == DmaUse::Used;
        if was_used {
            self.dma = DmaUse::GivenUp;
        }
        was_used
    }

    /// The chip, once DMA has left it alone.
    fn idle(&mut self) -> &mut Nand {
        if self.ahead.is_started() {
            // A transfer that hangs is stopped, and nobody wants its data.
            _ = self.ahead.finish(&mut self.nand);
        }
        self.has_landed = false;
        &mut self.nand
    }

    #[inline(never)]
    fn ask_for(&mut self, page: Option<Page>) -> Result<(), Error> {
        let Some(page) = page else { return Ok(()) };
        self.page = page;
        self.nand.start_read(page)
    }
}

impl Chip for Driver {
    fn geometry(&self) -> Geometry {
        self.nand.geometry()
    }

    #[inline(never)]
    fn start_read(&mut self, page: Page) -> Result<(), Error> {
        self.idle();
        self.ask_for(Some(page))
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), Error> {
        self.read_on(buffer, None)
    }

    #[inline(never)]
    fn read_on(&mut self, buffer: &mut PageBuffer, next: Option<Page>) -> Result<(), Error> {
        self.land(next)?;
        if core::mem::take(&mut self.has_landed) {
            self.ahead.copy(&self.nand, buffer);
            return Ok(());
        }
        self.nand.finish_read(buffer)?;
        self.ask_for(next)
    }

    #[inline(never)]
    fn land(&mut self, next: Option<Page>) -> Result<(), Error> {
        if !self.ahead.is_started() {
            return Ok(());
        }
        self.has_landed = self.ahead.finish(&mut self.nand).is_ok();
        if self.has_landed {
            return self.ask_for(next);
        }
        // The chip is somewhere in the middle of the page.
        self.dma = DmaUse::GivenUp;
        self.ask_for(Some(self.page))
    }

    fn read_ahead(&mut self) -> Result<(), Error> {
        if self.dma == DmaUse::GivenUp {
            return Ok(());
        }
        self.dma = DmaUse::Used;
        self.ahead.start(&mut self.nand)
    }

    #[inline(never)]
    fn read_marker(&mut self, page: Page) -> Result<u8, Error> {
        self.idle().read_marker(page)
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
        self.idle().program_while(page, buffer, meanwhile)
    }

    fn erase(&mut self, block: Block) -> Result<(), Error> {
        self.idle().erase(block)
    }
}
