//! The I2C controller as the only master, polled, at just under 100 kHz (manual, chapter 20).

use crate::clock::Clocks;
use crate::gpio::{self, Function, Port};
use crate::peripherals::I2cUnit;
use crate::register::{Register, block};
use crate::time;
use bitflags::bitflags;
use embedded_hal::i2c::{self, ErrorKind, NoAcknowledgeSource, Operation};

const BASE: usize = 0x5400_0000;
/// The clock and the data: GPE14 and GPE15.
const PINS: u16 = 0b11 << 14;

/// SMBus's limit on holding the clock low, which is the only one there is.
const TIMEOUT_US: u32 = 35_000;
const BUS_HZ: u32 = 100_000;
/// The manual wants the glitch filter on whenever SDA is an input. SDA also changes 5 PCLKs after the clock.
const IICLC_FILTER_AND_DELAY: u32 = 1 << 2 | 1;

bitflags! {
    #[derive(Clone, Copy)]
    struct Iiccon: u32 {
        /// A byte is done, and the clock is held low. Writing 0 goes on to the next.
        const PENDING = 1 << 4;
        /// Without this `PENDING` does not work, even for polling.
        const INTERRUPT = 1 << 5;
        const PCLK_BY_512 = 1 << 6;
        const ACKNOWLEDGE = 1 << 7;
    }

    #[derive(Clone, Copy, PartialEq)]
    struct Iicstat: u32 {
        const NOT_ACKNOWLEDGED = 1 << 0;
        /// The data line was low when we sent a 1. That also sets `PENDING`, and looks like an acknowledgement.
        const ARBITRATION_LOST = 1 << 3;
        const OUTPUT = 1 << 4;
        /// Written: start rather than stop. Read: the bus is busy.
        const START = 1 << 5;
        const RECEIVE = 2 << 6;
        const TRANSMIT = 3 << 6;
    }
}

#[repr(C)]
struct Registers {
    iiccon: Register,
    iicstat: Register,
    iicadd: Register,
    iicds: Register,
    iiclc: Register,
}

/// The I2C bus. It serves any driver written for `embedded-hal`.
pub struct I2c {
    registers: &'static Registers,
    /// IICCON, without the two bits that change with each byte.
    control: u32,
}

impl I2c {
    /// Sets up the controller and its pins.
    pub fn new(_: I2cUnit) -> Self {
        // SAFETY: the layout is the manual's, and the token stands for the block.
        let registers: &Registers = unsafe { block(BASE) };
        // SAFETY: these pins come with the token.
        unsafe { gpio::connect_pins(Port::E, PINS, Function::Peripheral) };
        let divider = Clocks::read().pclk.div_ceil(512 * BUS_HZ);
        let control = (Iiccon::INTERRUPT | Iiccon::PCLK_BY_512).bits() | (divider - 1);
        registers.iiclc.write(IICLC_FILTER_AND_DELAY);
        registers.iiccon.write(control);
        registers.iicstat.write(Iicstat::OUTPUT.bits());
        Self { registers, control }
    }

    /// Lets go of the clock. `acknowledge` is our answer to a byte that we receive.
    fn resume(&mut self, acknowledge: bool) {
        self.registers.iiccon.write(self.control | if acknowledge { Iiccon::ACKNOWLEDGE.bits() } else { 0 });
    }

    fn wait_for_byte(&mut self) -> Result<(), ErrorKind> {
        time::wait_until(TIMEOUT_US, || self.registers.iiccon.any(Iiccon::PENDING.bits()))
            .or(Err(ErrorKind::Bus))
    }

    fn wait_for_answer(&mut self, to: NoAcknowledgeSource) -> Result<(), ErrorKind> {
        self.wait_for_byte()?;
        answer(Iicstat::from_bits_retain(self.registers.iicstat.read()), to)
    }

    fn start(&mut self, address: u8, mode: Iicstat, repeated: bool) -> Result<(), ErrorKind> {
        if !repeated {
            self.resume(true);
        }
        self.registers.iicds.write(u32::from(address) << 1 | u32::from(mode == Iicstat::RECEIVE));
        self.registers.iicstat.write((mode | Iicstat::OUTPUT | Iicstat::START).bits());
        if repeated {
            self.resume(true);
        }
        self.wait_for_answer(NoAcknowledgeSource::Address)
    }

    fn send(&mut self, byte: u8) -> Result<(), ErrorKind> {
        self.registers.iicds.write(byte.into());
        // The first bit goes straight to the pin, and must settle before the clock rises.
        time::delay_us(1);
        self.resume(true);
        self.wait_for_answer(NoAcknowledgeSource::Data)
    }

    fn receive(&mut self, more: bool) -> Result<u8, ErrorKind> {
        self.resume(more);
        self.wait_for_byte()?;
        Ok(self.registers.iicds.read() as u8)
    }

    fn stop(&mut self, mode: Iicstat) -> Result<(), ErrorKind> {
        self.registers.iicstat.write((mode | Iicstat::OUTPUT).bits());
        self.resume(true);
        time::wait_until(TIMEOUT_US, || !self.registers.iicstat.any(Iicstat::START.bits()))
            .or(Err(ErrorKind::Bus))
    }

    /// Everything but the stop. `mode` is left at the direction last started.
    fn transfer(
        &mut self,
        address: u8,
        mut operations: &mut [Operation<'_>],
        mode: &mut Option<Iicstat>,
    ) -> Result<(), ErrorKind> {
        while let [operation, rest @ ..] = operations {
            let wanted =
                if matches!(operation, Operation::Read(_)) { Iicstat::RECEIVE } else { Iicstat::TRANSMIT };
            let before = mode.replace(wanted);
            if before != Some(wanted) {
                self.start(address, wanted, before.is_some())?;
            }
            match operation {
                Operation::Write(bytes) => bytes.iter().try_for_each(|&byte| self.send(byte))?,
                Operation::Read(bytes) => {
                    // Reads in a row are one read, and only its very last byte is not acknowledged.
                    let mut left = bytes.len() + usize::from(matches!(rest, [Operation::Read(_), ..]));
                    for byte in bytes.iter_mut() {
                        left -= 1;
                        *byte = self.receive(left > 0)?;
                    }
                }
            }
            operations = rest;
        }
        Ok(())
    }
}

/// What became of a byte that we sent.
fn answer(status: Iicstat, to: NoAcknowledgeSource) -> Result<(), ErrorKind> {
    if status.contains(Iicstat::ARBITRATION_LOST) {
        Err(ErrorKind::ArbitrationLoss)
    } else if status.contains(Iicstat::NOT_ACKNOWLEDGED) {
        Err(ErrorKind::NoAcknowledge(to))
    } else {
        Ok(())
    }
}

impl i2c::ErrorType for I2c {
    type Error = ErrorKind;
}

impl i2c::I2c for I2c {
    /// An address above 0x7F and a read of no bytes, which the bus cannot express, are `ErrorKind::Other`.
    fn transaction(&mut self, address: u8, operations: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
        if address > 0x7F || operations.iter().any(|operation| matches!(operation, Operation::Read([]))) {
            return Err(ErrorKind::Other);
        }
        let mut mode = None;
        let outcome = self.transfer(address, operations, &mut mode);
        outcome.and(mode.map_or(Ok(()), |mode| self.stop(mode)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_data_line_that_is_held_low_is_no_acknowledgement() {
        let to = NoAcknowledgeSource::Address;
        let answers = [0xF0, 0xF1, 0xF8].map(|status| answer(Iicstat::from_bits_retain(status), to));
        assert_eq!(answers, [Ok(()), Err(ErrorKind::NoAcknowledge(to)), Err(ErrorKind::ArbitrationLoss)]);
    }
}
