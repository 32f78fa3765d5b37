//! The interrupt lines, and the latches and the arbiter behind them (manual chapters 14 and 9).
//!
//! Not modelled: the rotating arbiter. Among simultaneous requests the lowest number wins.

use crate::bits::flag;

/// A request line.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// This bit of SRCPND.
    Main(u32),
    /// This bit of SUBSRCPND.
    Sub(u32),
    /// This EINT.
    External(u32),
}

impl Source {
    pub const NAND: Source = Source::Main(24);
    pub const WATCHDOG: Source = Source::Sub(13);

    pub const fn timer(timer: u32) -> Source {
        Source::Main(10 + timer)
    }

    pub const fn dma(channel: u32) -> Source {
        Source::Main(17 + channel)
    }

    /// Receive, transmit and error.
    pub const fn uart(port: u32) -> [Source; 3] {
        [Source::Sub(3 * port), Source::Sub(3 * port + 1), Source::Sub(3 * port + 2)]
    }
}

/// Bits of SUBSRCPND, and the bit of SRCPND that they share.
const SUB_GROUPS: [(u32, u32); 6] =
    [(0x7, 28), (0x38, 23), (0x1C0, 15), (0x600, 31), (0x1800, 6), (0x6000, 9)];
/// The same for EINTPEND. EINT0-3 have a bit of SRCPND each.
const EXTERNAL_GROUPS: [(u32, u32); 2] = [(0xF0, 4), (0xFF_FF00, 5)];
const DIRECT_EXTERNALS: u32 = 4;
/// EINT0-15 and the RTC alarm can end sleep.
const WAKING_EXTERNALS: u32 = 0xFFFF;
const WAKING_SOURCES: u32 = 0xF | 1 << 30;

/// A register of latched requests.
#[derive(Clone, Copy)]
pub(crate) struct Latch {
    pub pending: u32,
    pub mask: u32,
    /// Lines that are still raised, and so latch again when cleared.
    pub raised: u32,
}

impl Latch {
    const RESET: Latch = Latch { pending: 0, mask: u32::MAX, raised: 0 };

    pub fn active(&self) -> u32 {
        self.pending & !self.mask
    }

    /// The bits of SRCPND that this latch drives.
    fn parents(&self, groups: &[(u32, u32)]) -> u32 {
        groups
            .iter()
            .fold(0, |bits, (members, parent)| bits | flag(self.active() & members != 0, 1 << parent))
    }
}

/// The controller's state, which every device can reach.
#[derive(Clone)]
pub(crate) struct Interrupts {
    pub main: Latch,
    pub sub: Latch,
    pub external: Latch,
    pub fast: u32,
    pub priority: u32,
    /// INTPND.
    pub serving: u32,
    /// What has been cleared since the interrupt being served won.
    pub cleared_source: bool,
    pub cleared_sub_source: bool,
    pub irq: bool,
    pub fiq: bool,
}

impl Interrupts {
    pub fn new() -> Self {
        Self {
            main: Latch::RESET,
            sub: Latch { mask: 0xFFFF, ..Latch::RESET },
            external: Latch { mask: 0xFF_FFF0, ..Latch::RESET },
            fast: 0,
            priority: 0x7F,
            serving: 0,
            cleared_source: false,
            cleared_sub_source: false,
            irq: false,
            fiq: false,
        }
    }

    fn line(&mut self, source: Source) -> (&mut Latch, u32) {
        match source {
            Source::Main(bit) | Source::External(bit @ ..DIRECT_EXTERNALS) => (&mut self.main, 1 << bit),
            Source::Sub(bit) => (&mut self.sub, 1 << bit),
            Source::External(bit) => (&mut self.external, 1 << bit),
        }
    }

    /// Requests an interrupt once.
    pub fn pulse(&mut self, source: Source) {
        let (latch, bit) = self.line(source);
        latch.pending |= bit;
        self.arbitrate();
    }

    /// Raises or lowers a line that goes on requesting while it is raised.
    pub fn level(&mut self, source: Source, raised: bool) {
        let (latch, bit) = self.line(source);
        if (latch.raised & bit != 0) != raised {
            latch.raised ^= bit;
            self.arbitrate();
        }
    }

    /// Handles a write to EINTPEND.
    pub fn clear_external(&mut self, bits: u32) {
        self.external.pending &= !bits;
        self.cleared_sub_source = true;
        self.arbitrate();
    }

    /// Whether both levels of masks let this EINT through.
    pub fn passes_external(&self, number: u32) -> bool {
        let unmasked = Latch { pending: 1 << number, ..self.external };
        let line = if number < DIRECT_EXTERNALS { 1 << number } else { unmasked.parents(&EXTERNAL_GROUPS) };
        line & !self.main.mask != 0
    }

    /// EINTMASK does not keep a pin from ending sleep (manual, page 7-15).
    pub fn wakes_the_board(&self) -> bool {
        self.external.pending & WAKING_EXTERNALS != 0 || self.main.pending & WAKING_SOURCES != 0
    }

    pub fn driven_by_sub_sources(&self) -> u32 {
        self.sub.parents(&SUB_GROUPS) | self.external.parents(&EXTERNAL_GROUPS)
    }

    pub fn arbitrate(&mut self) {
        self.sub.pending |= self.sub.raised;
        self.external.pending |= self.external.raised;
        self.main.pending |= self.main.raised | self.driven_by_sub_sources();
        let waiting = self.main.active() & !self.fast;
        if self.serving == 0 && waiting != 0 {
            self.serving = 1 << waiting.trailing_zeros();
            (self.cleared_source, self.cleared_sub_source) = (false, false);
        }
        self.irq = self.serving != 0;
        self.fiq = self.main.active() & self.fast != 0;
    }
}
