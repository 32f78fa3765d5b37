//! A UART (manual chapter 11).
//!
//! Not modelled: infrared, breaks, DMA requests, the modem lines and an external clock.

use crate::Rule;
use crate::chips::serial_line::SerialLine;
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{Time, US};
use crate::timing::uart::{CLOCK_SWITCH, TIMEOUT_FRAMES};
use crate::wires::interrupts::Source;
use crate::wires::pins::{Function, Pin, Port};
use std::collections::VecDeque;

registers! {
    ULCON = 0x00, UCON = 0x04, UFCON = 0x08, UMCON = 0x0C, UTRSTAT = 0x10, UERSTAT = 0x14, UFSTAT = 0x18,
    UMSTAT = 0x1C, UTXH = 0x20, URXH = 0x24, UBRDIV = 0x28,
    // Only later SoCs have this one. Linux writes it here too, with no effect.
    UDIVSLOT = 0x2C,
}

const FIFO_SIZE: usize = 64;
const ULCON_TWO_STOP_BITS: u32 = 1 << 2;
const ULCON_PARITY: u32 = 1 << 5;
const UCON_LOOPBACK: u32 = 1 << 5;
const UCON_ERROR_INTERRUPT: u32 = 1 << 6;
const UCON_TIMEOUT: u32 = 1 << 7;
const UCON_RX_LEVEL: u32 = 1 << 8;
const UCON_TX_LEVEL: u32 = 1 << 9;
const CLOCK_EXTERNAL: u32 = 1;
const CLOCK_FCLK: u32 = 3;
/// In UCON2's share of the divider.
const DIVIDER_ON: u32 = 1 << 3;
const UFCON_ENABLE: u32 = 1 << 0;
const UFCON_RESET_RX: u32 = 1 << 1;
const UFCON_RESET_TX: u32 = 1 << 2;
const UTRSTAT_RX_READY: u32 = 1 << 0;
const UTRSTAT_TX_EMPTY: u32 = 1 << 1;
const UTRSTAT_TX_IDLE: u32 = 1 << 2;
const UERSTAT_OVERRUN: u32 = 1 << 0;
const UERSTAT_FRAMING: u32 = 1 << 2;
const UFSTAT_FULL: u32 = 1 << 6;
const UMSTAT_CTS: u32 = 1 << 0;
const UEXTCLK: Pin = Pin(Port::H, 8);

/// Progress through the erratum's steps after a change to or from FCLK/n.
#[derive(Clone, Copy, Default, PartialEq)]
enum ClockSwitch {
    #[default]
    Settled,
    Pending,
    PinInputSince(Time),
}

#[derive(Clone, Default)]
pub(crate) struct Uart {
    port: u32,
    pub line: SerialLine,
    ulcon: u32,
    ucon: u32,
    ufcon: u32,
    umcon: u32,
    ubrdiv: u32,
    errors: u32,
    /// How long a bit lasts, if the UART has a clock.
    bit: Option<Time>,
    clock_switch: ClockSwitch,
    to_send: VecDeque<u8>,
    /// The byte in the shifter, and when it will have left.
    sending: Option<(u8, Time)>,
    received: VecDeque<u8>,
    last_received: u8,
    /// When the first byte of the line's input will have arrived.
    arriving: Option<Time>,
    timeout_at: Time,
    /// Whether the receiver and the transmitter wanted attention last time, for pulse interrupts.
    wanted: [bool; 2],
    /// How many times in a row the program has looked at an idle UART, and when it last did.
    idle_polls: (u32, Time),
}

impl Uart {
    pub fn new(port: u32, line: SerialLine) -> Self {
        Self { port, line, ..Self::default() }
    }

    /// Whether the program seems to be doing nothing but wait for input.
    pub fn is_polled_in_vain(&self, now: Time) -> bool {
        self.idle_polls.0 > 1000 && now < self.idle_polls.1 + 100 * US
    }

    fn capacity(&self) -> usize {
        if self.ufcon & UFCON_ENABLE != 0 { FIFO_SIZE } else { 1 }
    }

    fn uses_fclk(&self) -> bool {
        field(self.ucon, 11, 10) == CLOCK_FCLK
    }

    fn bit_time(&self, cx: &Context) -> Option<Time> {
        let clock = match field(self.ucon, 11, 10) {
            CLOCK_EXTERNAL => return None,
            CLOCK_FCLK => {
                let [first, second, third] = cx.clocks.uart_dividers;
                let n = match (first, second, third ^ DIVIDER_ON) {
                    (1.., 0, 0) => first + 6,
                    (0, 1.., 0) => second + 21,
                    (0, 0, third @ 1..DIVIDER_ON) => third + 36,
                    (0, 0, 0) => 44,
                    _ => return None,
                };
                Some(cx.clocks.fclk * u64::from(n)).filter(|&clock| clock > cx.clocks.pclk)?
            }
            _ => cx.clocks.pclk,
        };
        Some(clock * 16 * u64::from(self.ubrdiv + 1))
    }

    fn frame(&self) -> Time {
        let extra = [ULCON_TWO_STOP_BITS, ULCON_PARITY].iter().filter(|&bit| self.ulcon & bit != 0).count();
        self.bit.unwrap_or(US) * (u64::from(field(self.ulcon, 1, 0)) + 7 + extra as u64)
    }

    fn has_pin(&self, receive: bool, cx: &Context) -> bool {
        cx.pins.function(Pin(Port::H, 2 + 2 * self.port + u32::from(receive))) == Function::Peripheral
    }

    /// Why a byte would be garbled between the UART and the terminal.
    fn objection(&self) -> Option<(Rule, String)> {
        let Some(bit) = self.bit else {
            let detail = "the UART has no usable clock: FCLK/n needs UCON2 bit 15, one divider field and a \
                          rate below PCLK, and nothing drives UEXTCLK";
            return Some((Rule::UartBaud, detail.into()));
        };
        if self.ubrdiv == 0 {
            Some((Rule::UartBaud, "UBRDIV is 0".into()))
        } else if field(self.ulcon, 1, 0) != 3 || self.ulcon & ULCON_PARITY != 0 {
            Some((Rule::UartBaud, format!("ULCON is {:#x}, not 8 data bits without parity", self.ulcon)))
        } else if self.clock_switch != ClockSwitch::Settled {
            Some((Rule::UartClockSwitch, "the UART was used without the GPH8 step".into()))
        } else {
            self.line.objection(bit)
        }
    }

    fn garble(byte: u8, cx: &mut Context) -> u8 {
        byte ^ cx.rng.u8(1..)
    }

    fn transmit(&mut self, cx: &mut Context) {
        if let Some((byte, _)) = self.sending.take_if(|(_, done)| *done <= cx.now) {
            if self.ucon & UCON_LOOPBACK != 0 {
                self.accept(byte, cx);
            } else if self.has_pin(false, cx) {
                self.line.deliver(byte, cx);
            }
        }
        if self.sending.is_some() || field(self.ucon, 3, 2) == 0 {
            return;
        }
        let Some(mut byte) = self.to_send.pop_front() else { return };
        if self.line.plugged && self.ucon & UCON_LOOPBACK == 0 {
            if !self.has_pin(false, cx) {
                cx.broke(Rule::UartPins, || "a byte was sent while GPH2 is not TXD0".into());
            } else if let Some((rule, detail)) = self.objection() {
                cx.broke(rule, || detail);
                byte = Self::garble(byte, cx);
            }
        }
        self.sending = Some((byte, cx.now + self.frame()));
    }

    fn accept(&mut self, byte: u8, cx: &mut Context) {
        if self.received.len() < self.capacity() {
            self.received.push_back(byte);
        } else {
            cx.broke(Rule::UartOverrun, || "a byte arrived while the receive FIFO was full".into());
            self.report_error(UERSTAT_OVERRUN, cx);
        }
        self.timeout_at = cx.now + TIMEOUT_FRAMES * self.frame();
    }

    fn report_error(&mut self, error: u32, cx: &mut Context) {
        self.errors |= error;
        if self.ucon & UCON_ERROR_INTERRUPT != 0 {
            cx.interrupts.pulse(Source::uart(self.port)[2]);
        }
    }

    fn is_listening(&self, cx: &Context) -> bool {
        field(self.ucon, 1, 0) != 0 && self.ucon & UCON_LOOPBACK == 0 && self.has_pin(true, cx)
    }

    /// Whether a terminal with flow control would wait. It also waits for a UART that is half set up.
    fn holds_off(&self, cx: &Context) -> bool {
        self.line.flow_control
            && (self.received.len() >= self.capacity()
                || !self.is_listening(cx)
                || self.objection().is_some_and(|(rule, _)| rule != Rule::UartLineRate))
    }

    fn receive(&mut self, cx: &mut Context) {
        if self.arriving.take_if(|done| *done <= cx.now).is_some()
            && !self.holds_off(cx)
            && let Some(mut byte) = self.line.input.pop_front()
        {
            cx.stir();
            if self.is_listening(cx) {
                if self.objection().is_some() {
                    byte = Self::garble(byte, cx);
                    self.report_error(UERSTAT_FRAMING, cx);
                }
                self.accept(byte, cx);
            }
        }
        if self.arriving.is_none() && !self.line.input.is_empty() && !self.holds_off(cx) {
            self.arriving = Some(cx.now + self.line.frame(self.bit.unwrap_or(US)));
        }
    }

    fn signal(&mut self, cx: &mut Context) {
        let (rx_trigger, tx_trigger) = match self.capacity() {
            1 => (1, 0),
            _ => ([1, 8, 16, 32][field(self.ufcon, 5, 4) as usize], 16 * field(self.ufcon, 7, 6) as usize),
        };
        let timed_out =
            self.ucon & UCON_TIMEOUT != 0 && !self.received.is_empty() && cx.now >= self.timeout_at;
        let wanted = [
            field(self.ucon, 1, 0) == 1 && (self.received.len() >= rx_trigger || timed_out),
            field(self.ucon, 3, 2) == 1 && self.to_send.len() <= tx_trigger,
        ];
        for (side, level_mode) in [UCON_RX_LEVEL, UCON_TX_LEVEL].into_iter().enumerate() {
            let source = Source::uart(self.port)[side];
            cx.interrupts.level(source, wanted[side] && self.ucon & level_mode != 0);
            if wanted[side] && !self.wanted[side] {
                cx.interrupts.pulse(source);
            }
        }
        self.wanted = wanted;
    }

    /// Moves what is due, and sets the alarm for what is next.
    fn update(&mut self, cx: &mut Context) {
        let repeat = self.line.repeat_key(cx.now);
        self.transmit(cx);
        self.receive(cx);
        self.signal(cx);
        let timeout = Some(self.timeout_at).filter(|&time| time > cx.now && !self.received.is_empty());
        let next = [self.sending.map(|(_, done)| done), self.arriving, timeout];
        cx.wake_at(next.into_iter().flatten().fold(repeat, Time::min));
    }

    fn retime(&mut self, cx: &mut Context) {
        let bit = self.bit_time(cx);
        if std::mem::replace(&mut self.bit, bit) != bit
            && let Some((byte, _)) = &mut self.sending
            && self.line.plugged
        {
            cx.broke(Rule::UartDrain, || "the UART's rate changed in the middle of a byte".into());
            *byte = Self::garble(*byte, cx);
        }
        self.clock_switch = match (self.clock_switch, cx.pins.function(UEXTCLK)) {
            (ClockSwitch::Pending, Function::Input) => ClockSwitch::PinInputSince(cx.now),
            (ClockSwitch::PinInputSince(since), Function::Peripheral) if cx.now - since >= CLOCK_SWITCH => {
                ClockSwitch::Settled
            }
            (ClockSwitch::PinInputSince(_), function) if function != Function::Input => ClockSwitch::Pending,
            (unchanged, _) => unchanged,
        };
    }

    fn note_poll(&mut self, now: Time) {
        let idle = self.received.is_empty() && self.sending.is_none();
        self.idle_polls = (if idle { self.idle_polls.0.saturating_add(1) } else { 0 }, now);
    }
}

/// One half of UFSTAT.
fn fifo_status(count: usize) -> u32 {
    if count == FIFO_SIZE { UFSTAT_FULL } else { count as u32 }
}

impl Device for Uart {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        match offset {
            ULCON => self.ulcon,
            UCON => self.ucon,
            UFCON => self.ufcon,
            UMCON => self.umcon,
            UTRSTAT => {
                self.note_poll(cx.now);
                flag(!self.received.is_empty(), UTRSTAT_RX_READY)
                    | flag(self.to_send.is_empty(), UTRSTAT_TX_EMPTY)
                    | flag(self.to_send.is_empty() && self.sending.is_none(), UTRSTAT_TX_IDLE)
            }
            UERSTAT => std::mem::take(&mut self.errors),
            UFSTAT if self.capacity() == FIFO_SIZE => {
                self.note_poll(cx.now);
                fifo_status(self.received.len()) | fifo_status(self.to_send.len()) << 8
            }
            UMSTAT => UMSTAT_CTS,
            URXH => {
                self.last_received = self.received.pop_front().unwrap_or(self.last_received);
                self.update(cx);
                self.last_received.into()
            }
            UBRDIV => self.ubrdiv,
            _ => 0,
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        match offset {
            ULCON => self.ulcon = value & 0x7F,
            UCON => {
                let used_fclk = self.uses_fclk();
                self.ucon = value & 0xFFFF;
                if self.uses_fclk() != used_fclk {
                    self.clock_switch = ClockSwitch::Pending;
                }
                cx.clocks.uart_dividers[self.port as usize] = field(value, 15, 12);
                cx.rewire = true;
            }
            UFCON => {
                self.ufcon = value & 0xFF & !(UFCON_RESET_RX | UFCON_RESET_TX);
                if value & UFCON_RESET_RX != 0 {
                    self.received.clear();
                }
                if value & UFCON_RESET_TX != 0 {
                    self.to_send.clear();
                }
            }
            UMCON => self.umcon = value,
            UTXH if self.to_send.len() < self.capacity() => {
                self.to_send.push_back(value as u8);
                self.signal(cx);
            }
            UTXH => cx.broke(Rule::UartOverflow, || "a byte was written to a full transmitter".into()),
            UBRDIV => {
                self.ubrdiv = value & 0xFFFF;
                self.retime(cx);
            }
            _ => {}
        }
        self.update(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        *self = Self::new(self.port, std::mem::take(&mut self.line));
        cx.clocks.uart_dividers[self.port as usize] = 0;
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.update(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        self.retime(cx);
        self.update(cx);
    }
}
