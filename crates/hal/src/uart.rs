//! The three UARTs, at 8N1 with their 64-byte FIFOs on (manual, chapter 11).

use crate::clock::Clocks;
use crate::gpio::{Function, Pin, PinId, Port};
use crate::peripherals::UartUnit;
use crate::register::{ReadOnly, Register, block};
use crate::time;
use core::convert::Infallible;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Bytes in each FIFO.
pub const FIFO_BYTES: usize = 64;

const ULCON_8N1: u32 = 3;
/// Both directions on. Level interrupts and the receive timeout serve programs that unmask them.
const UCON_ON: u32 = 0x5 | 1 << 7 | 3 << 8;
const UCON_CLOCK: u32 = 3 << 10;
const UCON_FCLK_DIVIDER: u32 = 0xF << 12;
const UCON2_FCLK_ON: u32 = 1 << 15;
const UFCON_FIFO_ON: u32 = 1;
const UTRSTAT_RECEIVED: u32 = 1 << 0;
const UTRSTAT_ALL_SENT: u32 = 1 << 2;
const UFSTAT_TRANSMIT_FULL: u32 = 1 << 14;
const UERSTAT_OVERRUN: u32 = 1 << 0;

/// FCLK/9 gives every standard rate up to 921600 within 0.5 % at 400 MHz, and stays below PCLK.
const FCLK_DIVIDER: u32 = 9;

#[repr(C)]
struct Registers {
    ulcon: Register,
    ucon: Register,
    ufcon: Register,
    umcon: Register,
    utrstat: ReadOnly,
    uerstat: ReadOnly,
    ufstat: ReadOnly,
    umstat: ReadOnly,
    utxh: Register<u8>,
    _gap: [u8; 3],
    urxh: ReadOnly<u8>,
    ubrdiv: Register,
}

#[inline(always)]
fn registers(unit: u8) -> &'static Registers {
    // SAFETY: the layout is the manual's, and `unit` comes from a token.
    unsafe { block(0x5000_0000 + 0x4000 * usize::from(unit)) }
}

/// A baud rate that the clocks cannot give closely enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnreachableBaud(pub u32);

impl uDisplay for UnreachableBaud {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "cannot make {} baud; try 115200, 230400, 460800 or 921600", self.0)
    }
}

/// The value of UBRDIV that makes `baud` from `clock` within the manual's 1.87 %.
pub const fn divisor(clock: u32, baud: u32) -> Option<u16> {
    if baud == 0 || baud > clock / 32 {
        return None;
    }
    let steps = (clock / 16 + baud / 2) / baud;
    let close = (clock / 16 / steps).abs_diff(baud) <= baud / 54;
    if close && steps <= 0x1_0000 { Some((steps - 1) as u16) } else { None }
}

/// A checked baud rate: a clock and a divisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Baud {
    from_fclk: bool,
    divisor: u16,
}

impl Baud {
    /// Makes `rate` from PCLK if that can, and otherwise from FCLK/n.
    pub fn new(rate: u32) -> Result<Self, UnreachableBaud> {
        let clocks = Clocks::read();
        let from = |clock, from_fclk| Some(Self { from_fclk, divisor: divisor(clock, rate)? });
        from(clocks.pclk, false).or(from(clocks.fclk / FCLK_DIVIDER, true)).ok_or(UnreachableBaud(rate))
    }
}

/// A UART.
pub struct Uart {
    unit: u8,
}

impl Uart {
    /// Sets up a UART and its pins.
    pub fn new(unit: UartUnit, baud: u32) -> Result<Self, UnreachableBaud> {
        let baud = Baud::new(baud)?;
        let mut uart = Self::attach(unit);
        // SAFETY: interrupts are masked.
        critical_section::with(|_| unsafe { uart.start(baud.divisor) });
        uart.set_baud(baud);
        Ok(uart)
    }

    /// Uses a UART as it is, such as the console that the stage has set up.
    #[inline(always)]
    pub const fn attach(unit: UartUnit) -> Self {
        Self { unit: unit.unit }
    }

    /// Sets up the UART and its pins to run from PCLK. Bytes already received are kept.
    ///
    /// # Safety
    /// Interrupts must be masked.
    #[inline(always)]
    pub unsafe fn start(&mut self, divisor: u16) {
        let uart = registers(self.unit);
        self.flush();
        // The pins come first, so that the receiver never listens to a line that is not connected.
        let transmit = 2 + 2 * self.unit;
        PinId::new(Port::H, transmit).connect(Function::Peripheral);
        PinId::new(Port::H, transmit + 1).connect(Function::Peripheral);
        uart.ulcon.write(ULCON_8N1);
        uart.ufcon.write(UFCON_FIFO_ON);
        uart.umcon.write(0);
        uart.ubrdiv.write(divisor.into());
        // The divider's bits serve all three ports.
        uart.ucon.update(!UCON_FCLK_DIVIDER, UCON_ON);
    }

    /// Changes the rate once all has been sent. Linux needs a rate from PCLK, such as 115200.
    pub fn set_baud(&mut self, baud: Baud) {
        let uart = registers(self.unit);
        self.flush();
        let was_from_fclk = uart.ucon.read() & UCON_CLOCK == UCON_CLOCK;
        critical_section::with(|_| {
            if baud.from_fclk {
                registers(0).ucon.update(UCON_FCLK_DIVIDER, (FCLK_DIVIDER - 6) << 12);
                // Each port has a part of the divider, and all but one must be 0.
                registers(1).ucon.update(UCON_FCLK_DIVIDER, 0);
                registers(2).ucon.update(UCON_FCLK_DIVIDER, UCON2_FCLK_ON);
            }
            uart.ucon.update(UCON_CLOCK, if baud.from_fclk { UCON_CLOCK } else { 0 });
            uart.ubrdiv.write(baud.divisor.into());
        });
        if was_from_fclk != baud.from_fclk {
            // An erratum: the new clock is taken only after the UEXTCLK pin has been an input for a while.
            // SAFETY: the pin is never driven, so its other use, sensing SD write protection, is unharmed.
            let mut pin = unsafe { Pin::steal(PinId::new(Port::H, 8)) };
            pin.set_function(Function::Input);
            time::delay_us(100);
            pin.set_function(Function::Peripheral);
        }
    }

    /// The next received byte, if there is one.
    #[inline(always)]
    pub fn try_read(&mut self) -> Option<u8> {
        if self.has_input() { Some(registers(self.unit).urxh.read()) } else { None }
    }

    /// Whether a byte has been received. The manual prefers UFSTAT's count, but this flag follows the FIFO too,
    /// and U-Boot polls it on real boards.
    #[inline(always)]
    pub fn has_input(&self) -> bool {
        registers(self.unit).utrstat.read() & UTRSTAT_RECEIVED != 0
    }

    /// Whether input was lost since the last call.
    pub fn take_overrun(&mut self) -> bool {
        registers(self.unit).uerstat.read() & UERSTAT_OVERRUN != 0
    }

    /// Whether the transmit FIFO can take a byte.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        registers(self.unit).ufstat.read() & UFSTAT_TRANSMIT_FULL == 0
    }

    /// Queues a byte, waiting for room. Without flow control, room always comes.
    #[inline(always)]
    pub fn write_byte(&mut self, byte: u8) {
        while !self.has_room() {}
        registers(self.unit).utxh.write(byte);
    }

    /// Whether the last bit has left the pin.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        registers(self.unit).utrstat.read() & UTRSTAT_ALL_SENT != 0
    }

    /// Waits until the last bit has left the pin.
    #[inline(always)]
    pub fn flush(&mut self) {
        while !self.is_idle() {}
    }
}

impl embedded_io::ErrorType for Uart {
    type Error = Infallible;
}

impl embedded_io::Read for Uart {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        while !buffer.is_empty() && !self.has_input() {}
        Ok(buffer.iter_mut().map_while(|slot| self.try_read().map(|byte| *slot = byte)).count())
    }
}

impl embedded_io::ReadReady for Uart {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(self.has_input())
    }
}

impl embedded_io::Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        let mut written = 0;
        for &byte in bytes {
            if written > 0 && !self.has_room() {
                break;
            }
            self.write_byte(byte);
            written += 1;
        }
        Ok(written)
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Uart::flush(self);
        Ok(())
    }
}

impl embedded_io::WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(self.has_room())
    }
}

impl core::fmt::Write for Uart {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        let Ok(()) = uWrite::write_str(self, text);
        Ok(())
    }
}

impl uWrite for Uart {
    type Error = Infallible;

    fn write_str(&mut self, text: &str) -> Result<(), Infallible> {
        text.bytes().for_each(|byte| self.write_byte(byte));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pclk_gives_115200_and_only_fclk_gives_the_faster_rates() {
        let rates = [115_200, 230_400, 460_800, 921_600];
        assert_eq!(rates.map(|rate| divisor(50_000_000, rate)), [Some(26), None, None, None]);
        assert_eq!(rates.map(|rate| divisor(400_000_000 / FCLK_DIVIDER, rate)), [23, 11, 5, 2].map(Some));
    }

    #[test]
    fn rates_beyond_the_divisors_range_are_refused() {
        assert_eq!([0, 1, 3_125_000, u32::MAX].map(|rate| divisor(50_000_000, rate)), [None; 4]);
    }
}
