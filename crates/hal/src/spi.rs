//! The two SPI controllers as polled masters of 8-bit words, the top bit first (manual, chapter 22).
//!
//! A chip select is any output pin. `embedded-hal-bus` joins one to the bus, for drivers that want a `SpiDevice`.

use crate::clock::Clocks;
use crate::gpio::{self, Function, Port};
use crate::peripherals::SpiUnit;
use crate::register::{ReadOnly, Register, block};
use crate::time;
use embedded_hal::spi::{ErrorKind, ErrorType, Mode, Phase, Polarity, SpiBus};

#[repr(C)]
struct Registers {
    spcon: Register,
    spsta: ReadOnly,
    sppin: Register,
    sppre: Register,
    sptdat: Register,
    sprdat: ReadOnly,
}

const BASE: usize = 0x5900_0000;
const UNIT_SPAN: usize = 0x20;

const CON_SECOND_EDGE: u32 = 1 << 1;
const CON_IDLE_HIGH: u32 = 1 << 2;
const CON_MASTER: u32 = 1 << 3;
const CON_CLOCK: u32 = 1 << 4;
const STA_READY: u32 = 1 << 0;
/// MOSI keeps its level between bytes, rather than floating.
const PIN_KEEP: u32 = 1 << 0;

/// Each unit's MISO pin, which MOSI and the clock follow, and their function.
const PINS: [(Port, u8, Function); 2] =
    [(Port::E, 11, Function::Peripheral), (Port::G, 5, Function::Alternate)];

/// The clock must stay below this.
const LIMIT_HZ: u32 = 25_000_000;
/// What goes out while we only listen. SD cards need it to be all ones.
const FILLER: u8 = 0xFF;
/// Ten times a byte at the slowest clock.
const TIMEOUT_US: u32 = 1000;

/// The clock cannot be made that slow: the least is a 512th of PCLK, 98 kHz.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooSlow;

/// An SPI bus.
pub struct Spi {
    registers: &'static Registers,
}

impl Spi {
    /// Sets up a unit and its pins, with a clock of `hertz` or the next rate below. The fastest is 12.5 MHz.
    pub fn new(unit: SpiUnit, mode: Mode, hertz: u32) -> Result<Self, TooSlow> {
        let unit = usize::from(unit.unit & 1);
        // SAFETY: the layout is the manual's, and the token stands for the block.
        let registers: &Registers = unsafe { block(BASE + UNIT_SPAN * unit) };
        registers.sppre.write(prescaler(Clocks::read().pclk, hertz).ok_or(TooSlow)?.into());
        registers.sppin.write(PIN_KEEP);
        let polarity = if mode.polarity == Polarity::IdleHigh { CON_IDLE_HIGH } else { 0 };
        let phase = if mode.phase == Phase::CaptureOnSecondTransition { CON_SECOND_EDGE } else { 0 };
        registers.spcon.write(CON_MASTER | CON_CLOCK | polarity | phase);
        let (port, first, function) = PINS[unit];
        // SAFETY: these pins come with the token.
        unsafe { gpio::connect_pins(port, 0b111 << first, function) };
        Ok(Self { registers })
    }

    fn exchange(&mut self, byte: u8) -> Result<u8, ErrorKind> {
        /// More than a byte takes at the fastest rates, where reading the clock would slow the bus down.
        const EAGER_POLLS: usize = 32;
        let is_ready = || self.registers.spsta.read() & STA_READY != 0;
        self.registers.sptdat.write(byte.into());
        if !(0..EAGER_POLLS).any(|_| is_ready()) {
            time::wait_until(TIMEOUT_US, is_ready).or(Err(ErrorKind::Other))?;
        }
        Ok(self.registers.sprdat.read() as u8)
    }
}

/// The clock is PCLK / 2 / (prescaler + 1).
fn prescaler(pclk: u32, hertz: u32) -> Option<u8> {
    u8::try_from(pclk.div_ceil(2 * hertz.clamp(1, LIMIT_HZ - 1)) - 1).ok()
}

impl ErrorType for Spi {
    type Error = ErrorKind;
}

impl SpiBus for Spi {
    fn read(&mut self, bytes: &mut [u8]) -> Result<(), ErrorKind> {
        self.transfer(bytes, &[])
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), ErrorKind> {
        self.transfer(&mut [], bytes)
    }

    fn transfer(&mut self, read: &mut [u8], write: &[u8]) -> Result<(), ErrorKind> {
        for index in 0..read.len().max(write.len()) {
            let heard = self.exchange(write.get(index).copied().unwrap_or(FILLER))?;
            if let Some(byte) = read.get_mut(index) {
                *byte = heard;
            }
        }
        Ok(())
    }

    fn transfer_in_place(&mut self, bytes: &mut [u8]) -> Result<(), ErrorKind> {
        bytes.iter_mut().try_for_each(|byte| self.exchange(*byte).map(|heard| *byte = heard))
    }

    /// Each byte has already ended when its call returns.
    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_is_never_faster_than_was_asked_or_than_the_manual_allows() {
        let rates = [u32::MAX, 12_500_000, 12_499_999, 1_000_000, 97_657, 97_656, 0];
        let expected = [Some(1), Some(1), Some(2), Some(24), Some(255), None, None];
        assert_eq!(rates.map(|hertz| prescaler(50_000_000, hertz)), expected);
    }
}
