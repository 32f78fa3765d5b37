//! The interrupt controller's registers (manual chapter 14), and the rules for clearing them.

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, registers};
use crate::wires::interrupts::{Interrupts, Latch};

registers! {
    SRCPND = 0x00, INTMOD = 0x04, INTMSK = 0x08, PRIORITY = 0x0C, INTPND = 0x10, INTOFFSET = 0x14,
    SUBSRCPND = 0x18, INTSUBMSK = 0x1C,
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
