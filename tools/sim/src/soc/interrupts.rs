//! The interrupt controller (manual chapter 14), with the external interrupts' second level from chapter 9.
//!
//! Not modelled: the rotating arbiter. Among simultaneous requests the lowest number wins.

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, flag, registers};

registers! {
    SRCPND = 0x00, INTMOD = 0x04, INTMSK = 0x08, PRIORITY = 0x0C, INTPND = 0x10, INTOFFSET = 0x14,
    SUBSRCPND = 0x18, INTSUBMSK = 0x1C,
}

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
    raised: u32,
}

impl Latch {
    const RESET: Latch = Latch { pending: 0, mask: u32::MAX, raised: 0 };

    fn active(&self) -> u32 {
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
    main: Latch,
    sub: Latch,
    pub external: Latch,
    fast: u32,
    priority: u32,
    /// INTPND.
    serving: u32,
    /// What has been cleared since the interrupt being served won.
    cleared_source: bool,
    cleared_sub_source: bool,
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

    fn driven_by_sub_sources(&self) -> u32 {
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

/// The registers. Their state is in [`Context::interrupts`].
#[derive(Clone)]
pub(crate) struct InterruptController;

impl InterruptController {
    fn clear_sources(bits: u32, cx: &mut Context) {
        let state = &cx.interrupts;
        let served = bits & state.serving & state.main.active();
        let others = bits & state.main.active() & !state.serving & !state.fast;
        let number = served.trailing_zeros();
        if served & state.driven_by_sub_sources() != 0 && !state.cleared_sub_source {
            cx.broke(Rule::InterruptClearOrder, || {
                format!("SRCPND bit {number} was cleared before its sub-source")
            });
        }
        // Writing all ones is a deliberate fresh start.
        if served != 0 && others != 0 && bits != u32::MAX {
            cx.broke(Rule::InterruptLost, || {
                format!("serving interrupt {number} also cleared {others:#010x}")
            });
        }
        let state = &mut cx.interrupts;
        state.cleared_source |= bits & state.serving != 0;
        state.main.pending &= !bits;
    }

    fn end_service(bits: u32, cx: &mut Context) {
        let state = &cx.interrupts;
        if bits & state.serving & state.main.active() != 0 && !state.cleared_source {
            let number = state.serving.trailing_zeros();
            cx.broke(Rule::InterruptClearOrder, || {
                format!("INTPND bit {number} was cleared before SRCPND's")
            });
        }
        cx.interrupts.serving &= !bits;
    }
}

impl Device for InterruptController {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        if offset == INTOFFSET {
            cx.broke(Rule::InterruptOffset, || "INTOFFSET may hold the OR of two sources' numbers".into());
        }
        let state = &cx.interrupts;
        match offset {
            SRCPND => state.main.pending,
            INTMOD => state.fast,
            INTMSK => state.main.mask,
            PRIORITY => state.priority,
            INTPND => state.serving,
            INTOFFSET => state.serving.trailing_zeros() % 32,
            SUBSRCPND => state.sub.pending,
            _ => state.sub.mask,
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        let state = &mut cx.interrupts;
        match offset {
            SRCPND => Self::clear_sources(value, cx),
            INTMOD => state.fast = value,
            INTMSK => state.main.mask = value,
            PRIORITY => state.priority = value,
            INTPND => Self::end_service(value, cx),
            SUBSRCPND => {
                state.sub.pending &= !value;
                state.cleared_sub_source = true;
            }
            INTSUBMSK => state.sub.mask = value & 0xFFFF,
            _ => {}
        }
        cx.interrupts.arbitrate();
    }

    fn reset(&mut self, cx: &mut Context) {
        let external = cx.interrupts.external;
        cx.interrupts = Interrupts::new();
        // EINTMASK and EINTPEND stay powered in sleep, but a masked pin leaves no trace there.
        if cx.reset_cause == crate::ResetCause::WakeUp {
            cx.interrupts.external = Latch { pending: external.active(), ..external };
        }
    }
}
