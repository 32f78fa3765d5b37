//! The I/O ports' registers (manual chapter 9). The pins' state is in [`Context::pins`].
//!
//! Not modelled: pull-ups (an undriven input reads high), interrupt filters, drive strengths and clock outputs.

use crate::context::Context;
use crate::device::{Device, Width, registers};
use crate::wires::pins::{Function, PORT_A_FUNCTIONS, Pin, Port};
use crate::{ResetCause, Rule};
use std::collections::BTreeMap;

registers! {
    GPACON = 0x00, GPADAT = 0x04,
    GPBCON = 0x10, GPBDAT = 0x14, GPBUP = 0x18, GPCCON = 0x20, GPCDAT = 0x24, GPCUP = 0x28,
    GPDCON = 0x30, GPDDAT = 0x34, GPDUP = 0x38, GPECON = 0x40, GPEDAT = 0x44, GPEUP = 0x48,
    GPFCON = 0x50, GPFDAT = 0x54, GPFUP = 0x58, GPGCON = 0x60, GPGDAT = 0x64, GPGUP = 0x68,
    GPHCON = 0x70, GPHDAT = 0x74, GPHUP = 0x78, GPJCON = 0xD0, GPJDAT = 0xD4, GPJUP = 0xD8,
    MISCCR = 0x80, DCLKCON = 0x84, EXTINT0 = 0x88, EXTINT1 = 0x8C, EXTINT2 = 0x90,
    EINTFLT0 = 0x94, EINTFLT1 = 0x98, EINTFLT2 = 0x9C, EINTFLT3 = 0xA0, EINTMASK = 0xA4, EINTPEND = 0xA8,
    GSTATUS0 = 0xAC, GSTATUS1 = 0xB0, GSTATUS2 = 0xB4, GSTATUS3 = 0xB8, GSTATUS4 = 0xBC,
    DSC0 = 0xC4, DSC1 = 0xC8, MSLCON = 0xCC,
}

/// Offsets within a port's registers.
const CON: u32 = 0;
const DAT: u32 = 4;
const CHIP_ID: u32 = 0x3244_0001;
/// nBATT_FLT, RnB and nWAIT are high.
const GSTATUS0_IDLE: u32 = 0b1011;
const GSTATUS2_POWER_ON: u32 = 1 << 0;
const GSTATUS2_WAKE_UP: u32 = 1 << 1;
const GSTATUS2_WATCHDOG: u32 = 1 << 2;
const PULL_UPS_OFF_AT_RESET: [(u32, u32); 2] = [(GPDUP, 0xF000), (GPGUP, 0xFC00)];
/// The pins of port A that this board's memories need: ADDR16-20, 24 and 25, nGCS4 and the NAND's five signals.
const PORT_A_IN_USE: u32 = 0b1_1111 << 1 | 0b11 << 9 | 1 << 15 | 0b1111 << 17 | 1 << 22;
const NAND_STRAPS: [u32; 3] = [13, 14, 15];

#[derive(Clone, Default)]
pub(crate) struct Gpio {
    gstatus2: u32,
    /// Registers that only keep what is written.
    plain: BTreeMap<u32, u32>,
}

/// The port that a register belongs to, and its offset there.
fn port_register(offset: u32) -> Option<(Port, u32)> {
    match offset {
        ..MISCCR => Some((Port::ALL[offset as usize / 16], offset % 16)),
        GPJCON.. => Some((Port::J, offset % 16)),
        _ => None,
    }
}

fn check_wiring(cx: &mut Context) {
    let disconnected = PORT_A_IN_USE & PORT_A_FUNCTIONS & !cx.pins.control[Port::A as usize];
    if disconnected != 0 {
        cx.broke(Rule::GpioBusPins, || format!("GPA{} was made an output", disconnected.trailing_zeros()));
    }
    if let Some(pin) =
        NAND_STRAPS.into_iter().find(|&pin| cx.pins.function(Pin(Port::G, pin)) == Function::Output)
    {
        cx.broke(Rule::GpioStraps, || format!("GPG{pin} was made an output"));
    }
    if cx.model.wiring().buzzer.is_some_and(|pin| cx.pins.output(pin) == Some(true)) {
        cx.broke(Rule::Buzzer, || "the buzzer is sounding".into());
    }
}

impl Device for Gpio {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        match (offset, port_register(offset)) {
            (_, Some((port, CON))) => cx.pins.control[port as usize],
            (_, Some((port, DAT))) => cx.pins.levels(port),
            (MISCCR, _) => cx.pins.misccr,
            (EXTINT0..=EXTINT2, _) => cx.pins.triggers[(offset - EXTINT0) as usize / 4],
            (EINTMASK, _) => cx.interrupts.external.mask,
            (EINTPEND, _) => cx.interrupts.external.pending,
            (GSTATUS0, _) => GSTATUS0_IDLE,
            (GSTATUS1, _) => CHIP_ID,
            (GSTATUS2, _) => {
                cx.waking = false;
                self.gstatus2
            }
            _ => self.plain.get(&offset).copied().unwrap_or(0),
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        match (offset, port_register(offset)) {
            (_, Some((port, CON))) => cx.pins.control[port as usize] = value,
            (_, Some((port, DAT))) => cx.pins.data[port as usize] = value,
            (MISCCR, _) => cx.pins.misccr = value,
            (EXTINT0..=EXTINT2, _) => cx.pins.triggers[(offset - EXTINT0) as usize / 4] = value,
            (EINTMASK, _) => {
                cx.interrupts.external.mask = value;
                return cx.interrupts.arbitrate();
            }
            (EINTPEND, _) => return cx.interrupts.clear_external(value),
            (GSTATUS2, _) => return self.gstatus2 &= !value,
            _ => {
                self.plain.insert(offset, value);
                return;
            }
        }
        check_wiring(cx);
        cx.rewire = true;
    }

    fn reset(&mut self, cx: &mut Context) {
        // Only nRESET clears the status registers. A flag stays until the program writes 1 to it.
        match cx.reset_cause {
            ResetCause::PowerOn | ResetCause::Button => {
                self.gstatus2 = GSTATUS2_POWER_ON;
                self.plain.clear();
            }
            // The ports stay powered in sleep.
            ResetCause::WakeUp => return self.gstatus2 |= GSTATUS2_WAKE_UP,
            ResetCause::Watchdog => {
                self.gstatus2 |= GSTATUS2_WATCHDOG;
                self.plain.retain(|&offset, _| matches!(offset, GSTATUS3 | GSTATUS4));
            }
        }
        self.plain.extend(PULL_UPS_OFF_AT_RESET);
        cx.pins.reset();
    }

    fn rewired(&mut self, cx: &mut Context) {
        cx.pins.signal_levels(&mut cx.interrupts);
    }
}
