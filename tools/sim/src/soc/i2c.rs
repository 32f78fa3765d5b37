//! The I2C controller (manual chapter 20), with the EEPROM as the only device on its bus.
//!
//! Not modelled: slave modes and arbitration.

use crate::Rule;
use crate::chips::eeprom::Eeprom;
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, Time};
use crate::timing::i2c::SHORTEST_CLOCK;
use crate::wires::interrupts::Source;
use crate::wires::pins::{Function, Pin, Port};

registers! { IICCON = 0x00, IICSTAT = 0x04, IICADD = 0x08, IICDS = 0x0C, IICLC = 0x10 }

const INTERRUPT: Source = Source::Main(27);
const PINS: [Pin; 2] = [Pin(Port::E, 14), Pin(Port::E, 15)];
const CON_PENDING: u32 = 1 << 4;
const CON_INTERRUPT: u32 = 1 << 5;
const CON_SLOW: u32 = 1 << 6;
const CON_ACKNOWLEDGE: u32 = 1 << 7;
const STAT_NOT_ACKNOWLEDGED: u32 = 1 << 0;
const STAT_OUTPUT: u32 = 1 << 4;
const STAT_START: u32 = 1 << 5;
const STAT_TRANSMIT: u32 = 1 << 6;
const STAT_MASTER: u32 = 1 << 7;

/// What happens on the wires next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Move {
    Start,
    #[default]
    Byte,
    Stop,
}

#[derive(Clone, Default)]
pub(crate) struct I2c {
    pub eeprom: Eeprom,
    /// By offset, without the bits that the controller owns.
    registers: [u32; 5],
    /// The clock is held low until the program has dealt with the last byte.
    pending: bool,
    busy: bool,
    acknowledged: bool,
    next: Move,
    under_way: Option<Move>,
}

impl I2c {
    fn has(&self, offset: u32, bit: u32) -> bool {
        self.registers[offset as usize / 4] & bit != 0
    }

    fn clock(&self, cx: &Context) -> Time {
        let prescaler = if self.has(IICCON, CON_SLOW) { 512 } else { 16 };
        cx.clocks.pclk * prescaler * u64::from(field(self.registers[0], 3, 0) + 1)
    }

    fn go_on(&mut self, cx: &mut Context) {
        let next = std::mem::take(&mut self.next);
        if next == Move::Start {
            self.check_set_up(cx);
            self.busy = true;
        }
        if self.busy {
            self.under_way = Some(next);
            cx.wake_at(cx.now + self.clock(cx) * if next == Move::Stop { 1 } else { 9 });
        }
    }

    fn check_set_up(&self, cx: &mut Context) {
        let faults = [
            (!pins_connected(cx), "GPE14 and GPE15 are not set to I2C"),
            (
                !self.has(IICCON, CON_INTERRUPT),
                "IICCON bit 5 is clear, so the pending flag will never be set",
            ),
            (self.clock(cx) < SHORTEST_CLOCK, "SCL is faster than the EEPROM's 400 kHz"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(found, _)| *found) {
            cx.broke(Rule::I2cSetUp, || fault.into());
        }
    }
}

fn pins_connected(cx: &Context) -> bool {
    PINS.into_iter().all(|pin| cx.pins.function(pin) == Function::Peripheral)
}

impl Device for I2c {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, _: &mut Context) -> u32 {
        self.registers[offset as usize / 4]
            | match offset {
                IICCON => flag(self.pending, CON_PENDING),
                IICSTAT => flag(self.busy, STAT_START) | flag(!self.acknowledged, STAT_NOT_ACKNOWLEDGED),
                _ => 0,
            }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        let writable = match offset {
            IICCON => !CON_PENDING,
            IICSTAT => STAT_MASTER | STAT_TRANSMIT | STAT_OUTPUT,
            // IICDS can be written only while the output is on (manual, page 20-13).
            IICDS if !self.has(IICSTAT, STAT_OUTPUT) => return,
            _ => u32::MAX,
        };
        self.registers[offset as usize / 4] = value & writable & 0xFF;
        match offset {
            IICCON if self.pending && value & CON_PENDING == 0 => {
                self.pending = false;
                self.go_on(cx);
            }
            IICSTAT if value & STAT_OUTPUT == 0 => {
                (self.busy, self.under_way, self.next) = (false, None, Move::Byte);
                cx.wake_at(NEVER);
            }
            IICSTAT if value & STAT_MASTER != 0 => {
                self.next = if value & STAT_START != 0 { Move::Start } else { Move::Stop };
                if !self.pending && self.under_way.is_none() {
                    self.go_on(cx);
                }
            }
            _ => {}
        }
    }

    fn reset(&mut self, _: &mut Context) {
        *self = Self { eeprom: self.eeprom.clone(), acknowledged: true, ..Self::default() };
    }

    fn alarm(&mut self, cx: &mut Context) {
        let (now, transmit) = (cx.now, self.has(IICSTAT, STAT_TRANSMIT));
        let byte = self.registers[IICDS as usize / 4] as u8;
        self.acknowledged = match self.under_way.take() {
            // The mode, not the address byte, gives the direction bit.
            Some(Move::Start) => {
                pins_connected(cx) && self.eeprom.start(now, byte & !1 | u8::from(!transmit))
            }
            Some(Move::Byte) if transmit => self.eeprom.write(byte),
            Some(Move::Byte) => {
                let acknowledge = self.has(IICCON, CON_ACKNOWLEDGE);
                self.registers[IICDS as usize / 4] = self.eeprom.read(acknowledge).into();
                acknowledge
            }
            Some(Move::Stop) | None => {
                self.eeprom.stop(now);
                self.busy = false;
                return self.go_on(cx);
            }
        };
        self.pending = self.has(IICCON, CON_INTERRUPT);
        if self.pending {
            cx.interrupts.pulse(INTERRUPT);
        }
    }
}
