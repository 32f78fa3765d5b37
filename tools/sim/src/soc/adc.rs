//! The A/D converter and its touch screen interface (manual chapter 16), with an ideal four-wire panel.
//!
//! Not modelled: noise, the panel's margins and pressure, and waking from sleep by a touch.

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, SECOND, Time, megahertz};
use crate::timing::{adc::*, clock::CRYSTAL_HZ};
use crate::wires::interrupts::Source;

registers! { ADCCON = 0x00, ADCTSC = 0x04, ADCDLY = 0x08, ADCDAT0 = 0x0C, ADCDAT1 = 0x10, ADCUPDN = 0x14 }

/// The converter has ten bits.
pub const FULL_SCALE: u16 = 1023;

const TOUCHED: Source = Source::Sub(9);
const CONVERTED: Source = Source::Sub(10);
const CON_START: u32 = 1 << 0;
const CON_START_BY_READ: u32 = 1 << 1;
const CON_STANDBY: u32 = 1 << 2;
const CON_PRESCALE: u32 = 1 << 14;
const CON_FINISHED: u32 = 1 << 15;
const TSC_AUTOMATIC: u32 = 1 << 2;
const TSC_NO_PULL_UP: u32 = 1 << 3;
const TSC_YM_GROUNDED: u32 = 1 << 7;
const TSC_SENSE_UP: u32 = 1 << 8;
const MEASURE_X: u32 = 1;
const MEASURE_Y: u32 = 2;
const WAIT_FOR_PEN: u32 = 3;
const DAT_PEN_UP: u32 = 1 << 15;
const UPDN_DOWN: u32 = 1 << 0;
const UPDN_UP: u32 = 1 << 1;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Idle,
    /// ADCDLY is running out. ECFLG still speaks of the last conversion.
    Starting,
    Converting,
}

/// What the board gives the converter.
#[derive(Clone, Copy)]
pub(crate) struct Inputs {
    pub channels: [u16; 8],
    /// The voltages on the two plates, while the pen is down.
    pub pen: Option<[u16; 2]>,
}

impl Default for Inputs {
    fn default() -> Self {
        Self { channels: [FULL_SCALE.div_ceil(2); 8], pen: None }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Adc {
    pub inputs: Inputs,
    adccon: u32,
    adctsc: u32,
    adcdly: u32,
    adcupdn: u32,
    results: [u16; 2],
    phase: Phase,
    finished: bool,
    /// The pen was where the program waits for it to be, so the interrupt has been requested.
    sensed: bool,
}

impl Adc {
    fn clock(&self, cx: &Context) -> Time {
        let divider = if self.adccon & CON_PRESCALE != 0 { field(self.adccon, 13, 6) + 1 } else { 1 };
        cx.clocks.pclk * u64::from(divider)
    }

    fn mode(&self) -> u32 {
        field(self.adctsc, 1, 0)
    }

    fn axes(&self) -> u64 {
        if self.adctsc & TSC_AUTOMATIC != 0 { 2 } else { 1 }
    }

    fn start(&mut self, cx: &mut Context) {
        if self.adccon & CON_STANDBY != 0 {
            return cx.broke(Rule::AdcSetUp, || "a conversion was started in standby".into());
        }
        let clock = self.clock(cx);
        if clock < SHORTEST_CLOCK {
            cx.broke(Rule::AdcSetUp, || format!("the converter's clock is {}", megahertz(clock)));
        }
        // The touch screen's plates settle by the crystal's clock.
        let touch = self.axes() == 2 || matches!(self.mode(), MEASURE_X | MEASURE_Y);
        let tick = if touch { SECOND / CRYSTAL_HZ } else { cx.clocks.pclk };
        self.phase = Phase::Starting;
        cx.wake_at(cx.now + self.axes() * u64::from(self.adcdly) * tick);
    }

    fn finish(&mut self, cx: &mut Context) {
        // Without a pen nothing joins the plates, and they read as nothing.
        let [x, y] = self.inputs.pen.unwrap_or_default();
        match self.mode() {
            _ if self.axes() == 2 => self.results = [x, y],
            MEASURE_X => self.results[0] = x,
            MEASURE_Y => self.results[1] = y,
            _ => self.results[0] = self.inputs.channels[field(self.adccon, 5, 3) as usize],
        }
        (self.phase, self.finished) = (Phase::Idle, true);
        cx.interrupts.pulse(CONVERTED);
    }

    /// Whether the pen is up, if the switches are set to tell: it pulls XP low through YM.
    fn pen_is_up(&self) -> Option<bool> {
        let wired = self.adctsc & (TSC_NO_PULL_UP | TSC_YM_GROUNDED) == TSC_YM_GROUNDED;
        (self.mode() == WAIT_FOR_PEN && wired).then_some(self.inputs.pen.is_none())
    }

    fn sense_pen(&mut self, cx: &mut Context) {
        let awaits_up = self.adctsc & TSC_SENSE_UP != 0;
        let sensed = self.pen_is_up() == Some(awaits_up);
        if sensed && !self.sensed {
            self.adcupdn |= if awaits_up { UPDN_UP } else { UPDN_DOWN };
            cx.interrupts.pulse(TOUCHED);
        }
        self.sensed = sensed;
    }
}

impl Device for Adc {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        match offset {
            ADCCON => {
                self.adccon
                    | flag(self.phase == Phase::Starting, CON_START)
                    | flag(self.finished, CON_FINISHED)
            }
            ADCTSC => self.adctsc,
            ADCDLY => self.adcdly,
            ADCUPDN => self.adcupdn,
            _ => {
                if offset == ADCDAT0 && self.adccon & CON_START_BY_READ != 0 {
                    self.finished = false;
                    self.start(cx);
                }
                let result = u32::from(self.results[usize::from(offset == ADCDAT1)]);
                flag(self.pen_is_up() == Some(true), DAT_PEN_UP) | field(self.adctsc, 2, 0) << 12 | result
            }
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        match offset {
            ADCCON => {
                self.adccon = field(value, 14, 0) & !CON_START;
                if value & (CON_START | CON_START_BY_READ) == CON_START {
                    self.start(cx);
                } else if value & CON_STANDBY != 0 {
                    self.phase = Phase::Idle;
                    cx.wake_at(NEVER);
                }
            }
            ADCTSC => {
                self.sensed &= (self.adctsc ^ value) & TSC_SENSE_UP == 0;
                self.adctsc = field(value, 8, 0);
                self.sense_pen(cx);
            }
            ADCDLY => self.adcdly = field(value, 15, 0),
            ADCUPDN => self.adcupdn = field(value, 1, 0),
            _ => {}
        }
    }

    fn reset(&mut self, _: &mut Context) {
        *self = Self { inputs: self.inputs, adccon: 0x3FC4, adctsc: 0x58, adcdly: 0xFF, ..Self::default() };
    }

    fn alarm(&mut self, cx: &mut Context) {
        if self.phase == Phase::Converting {
            return self.finish(cx);
        }
        (self.phase, self.finished) = (Phase::Converting, false);
        cx.wake_at(cx.now + self.axes() * CONVERSION_CLOCKS * self.clock(cx));
    }

    fn rewired(&mut self, cx: &mut Context) {
        self.sense_pen(cx);
    }
}
