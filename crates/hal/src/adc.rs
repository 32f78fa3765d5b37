//! The 10-bit ADC, and the four-wire touch screen that it also reads (manual, chapter 16).

use crate::clock::Clocks;
use crate::peripherals::AdcUnit;
use crate::register::{ReadOnly, Register, block};
use crate::time::{self, TimedOut};
use embedded_hal_02::adc::{Channel, OneShot};

#[repr(C)]
struct Registers {
    adccon: Register,
    adctsc: Register,
    adcdly: Register,
    adcdat: [ReadOnly; 2],
}

const BASE: usize = 0x5800_0000;

/// It clears itself once the conversion has begun.
const CON_START: u32 = 1 << 0;
const CON_PRESCALER: u32 = 1 << 14;
const CON_DONE: u32 = 1 << 15;

/// ADCTSC as at reset: the screen's four wires float.
const TSC_RELEASED: u32 = 0x58;
/// XP is pulled up and YM grounded, so that a touch pulls XP down.
const TSC_AWAIT_TOUCH: u32 = 0xD3;
/// The controller drives each layer in turn, and converts X and then Y.
const TSC_MEASURE_BOTH: u32 = 0xDC;
/// Only valid under `TSC_AWAIT_TOUCH`.
const DAT_UNTOUCHED: u32 = 1 << 15;

/// The reading at 3.3 V.
pub const FULL_SCALE: u16 = 0x3FF;

/// The manual allows 2.5 MHz, and a fifth of PCLK.
const CLOCK_HZ: u32 = 1_000_000;
/// ADCDLY, the wait before a conversion. A screen's layers take far longer to settle than a pin does.
const PIN_DELAY: u32 = 0xFF;
const SCREEN_DELAY: u32 = 10_000;
/// For the pull-up to charge the screen.
const PULL_UP_US: u32 = 200;
/// The manual lets ADCDLY count a clock as slow as 3.68 MHz.
const TIMEOUT_US: u32 = 20_000;

/// The input pin AIN0, AIN1, AIN2 or AIN3. The Mini2440's knob is `Ain::<0>`.
#[derive(Clone, Copy)]
pub struct Ain<const N: u8>;

/// Where the screen is pressed, each way from 0 to [`FULL_SCALE`]. Which way the axes run, and where the picture's
/// edges lie on them, depends on the panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// From XM to XP.
    pub x: u16,
    /// From YM to YP.
    pub y: u16,
}

/// The converter.
pub struct Adc {
    registers: &'static Registers,
    /// ADCCON, awake but with no channel and not started.
    control: u32,
}

impl Adc {
    /// Wakes the converter.
    pub fn new(_: AdcUnit) -> Self {
        // SAFETY: the layout is the manual's, and the token stands for the block.
        let registers: &Registers = unsafe { block(BASE) };
        let control = CON_PRESCALER | (Clocks::read().pclk.div_ceil(CLOCK_HZ) - 1) << 6;
        registers.adccon.write(control);
        Self { registers, control }
    }

    /// The voltage on a pin, from 0 to [`FULL_SCALE`].
    pub fn sample<const N: u8>(&mut self, _: Ain<N>) -> Result<u16, TimedOut> {
        const { assert!(N < 4, "the inputs are AIN0 to AIN3") };
        self.registers.adctsc.write(TSC_RELEASED);
        Ok(self.convert(N, PIN_DELAY)?[0])
    }

    /// Whether anything presses the screen. Afterwards a new touch requests the interrupt `TOUCH`.
    pub fn is_touched(&mut self) -> bool {
        self.registers.adctsc.write(TSC_AWAIT_TOUCH);
        time::delay_us(PULL_UP_US);
        self.registers.adcdat[0].read() & DAT_UNTOUCHED == 0
    }

    /// Where the screen is pressed, if it is. This is the middle one of three readings, since they are noisy.
    pub fn touch(&mut self) -> Result<Option<Touch>, TimedOut> {
        if !self.is_touched() {
            return Ok(None);
        }
        self.registers.adctsc.write(TSC_MEASURE_BOTH);
        let mut measure = || self.convert(0, SCREEN_DELAY);
        let [a, b, c] = [measure()?, measure()?, measure()?];
        let middle = |axis: usize| c[axis].clamp(a[axis].min(b[axis]), a[axis].max(b[axis]));
        // A pen that lifted meanwhile has left the wires floating.
        Ok(self.is_touched().then(|| Touch { x: middle(0), y: middle(1) }))
    }

    fn convert(&mut self, channel: u8, delay: u32) -> Result<[u16; 2], TimedOut> {
        let Registers { adccon, adcdly, adcdat, .. } = self.registers;
        let control = self.control | u32::from(channel) << 3;
        adcdly.write(delay);
        adccon.write(control);
        adccon.write(control | CON_START);
        // Until the conversion has begun, `CON_DONE` still speaks of the one before.
        time::wait_until(TIMEOUT_US, || !adccon.any(CON_START))?;
        time::wait_until(TIMEOUT_US, || adccon.any(CON_DONE))?;
        Ok(adcdat.each_ref().map(|data| data.read() as u16 & FULL_SCALE))
    }
}

// Version 1 of `embedded-hal` has no trait for ADCs, so drivers still use those of 0.2.

impl<const N: u8> Channel<Adc> for Ain<N> {
    type ID = u8;

    fn channel() -> u8 {
        N
    }
}

impl<const N: u8> OneShot<Adc, u16, Ain<N>> for Adc {
    type Error = TimedOut;

    fn read(&mut self, pin: &mut Ain<N>) -> nb::Result<u16, TimedOut> {
        Ok(self.sample(*pin)?)
    }
}
