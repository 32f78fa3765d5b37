//! The SD controller (manual chapter 19): its registers and its command line.
//!
//! Not modelled: stream mode, SDIO, and damaged data.

mod data;
mod receiver;
mod transmitter;

use crate::chips::sd_card::{Reply, SdCard};
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, Time, megahertz, to_duration};
use crate::timing::sd as timing;
use crate::wires::interrupts::Source;
use crate::wires::pins::{Function, Pin, Port};
use crate::{ResetCause, Rule};
use data::{Control, DCON_START, Lines};
use receiver::Receiver;
use transmitter::Transmitter;

registers! {
    SDICON = 0x00, SDIPRE = 0x04, SDICARG = 0x08, SDICCON = 0x0C, SDICSTA = 0x10, SDIRSP0 = 0x14, SDIRSP1 = 0x18,
    SDIRSP2 = 0x1C, SDIRSP3 = 0x20, SDIDTIMER = 0x24, SDIBSIZE = 0x28, SDIDCON = 0x2C, SDIDCNT = 0x30,
    SDIDSTA = 0x34, SDIFSTA = 0x38, SDIIMSK = 0x3C, SDIDAT = 0x40,
}

const INTERRUPT: Source = Source::Main(21);
/// The request code that reaches the controller on each DMA channel.
const DMA_SOURCES: [u32; 4] = [2, 6, 2, 1];
const CARD_DETECT: Pin = Pin(Port::G, 8);
const WRITE_PROTECT: Pin = Pin(Port::H, 8);

const CON_CLOCK: u32 = 1 << 0;
const CON_FIRST_BYTE_HIGHEST: u32 = 1 << 4;
const CON_RESET: u32 = 1 << 8;
/// The start and direction bits that precede a command's number.
const CCON_FROM_HOST: u32 = 0x40;
const CCON_START: u32 = 1 << 8;
const CCON_WAIT: u32 = 1 << 9;
const CCON_LONG: u32 = 1 << 10;
const CSTA_BUSY: u32 = 1 << 8;
const CSTA_ANSWERED: u32 = 1 << 9;
const CSTA_TIMEOUT: u32 = 1 << 10;
const CSTA_SENT: u32 = 1 << 11;
const CSTA_CRC: u32 = 1 << 12;
/// Replies without a command number have ones there.
const NO_INDEX: u32 = 0x3F;
/// How far SDICSTA's four events are from their enables in SDIIMSK.
const CSTA_TO_IMSK: u32 = 5;

/// A command on the line, and what it will leave in the registers.
#[derive(Clone)]
struct Exchange {
    sent_at: Time,
    ends_at: Time,
    status: u32,
    response: u128,
}

#[derive(Clone, Default)]
pub(crate) struct Sd {
    pub card: Option<SdCard>,
    /// The card has had its start-up clocks.
    awake: bool,
    pub doubts_every_reply: bool,
    registers: [u32; SDIDAT as usize / 4],
    response: u128,
    exchange: Option<Exchange>,
    clocking_since: Option<Time>,
    receiver: Receiver,
    transmitter: Transmitter,
}

/// SDIDAT answers at four addresses, so that a burst can reach it.
fn unaliased(offset: u32) -> u32 {
    if offset & !0xC == SDIDAT { SDIDAT } else { offset }
}

/// Whether GPE5 up to `last` are given to the controller: clock, command, then the data lines.
fn connected(last: u32, cx: &Context) -> bool {
    (5..=last).all(|number| cx.pins.function(Pin(Port::E, number)) == Function::Peripheral)
}

impl Sd {
    pub fn set_card(&mut self, card: Option<SdCard>, cx: &mut Context) {
        for pin in [CARD_DETECT, WRITE_PROTECT] {
            cx.pins.drive(pin, card.is_none(), &mut cx.interrupts);
        }
        (self.card, self.awake) = (card, false);
    }

    fn get(&self, offset: u32) -> u32 {
        self.registers[offset as usize / 4]
    }

    fn clock(&self, cx: &Context) -> Time {
        cx.clocks.pclk * u64::from(field(self.get(SDIPRE), 7, 0) + 1)
    }

    fn lines(&self, cx: &Context) -> Lines {
        let (clock, block_size) = (self.clock(cx), field(self.get(SDIBSIZE), 11, 0));
        Lines { clock, timeout: clock * u64::from(field(self.get(SDIDTIMER), 22, 0)), block_size }
    }

    /// Turns a value of SDIDAT to or from the order in which the first byte is lowest.
    fn reorder(&self, value: u32, width: Width) -> u32 {
        let swapped = value.swap_bytes() >> (32 - 8 * width.bytes());
        if self.get(SDICON) & CON_FIRST_BYTE_HIGHEST != 0 { swapped } else { value }
    }

    fn ask_card(&mut self, cx: &mut Context) -> Option<Reply> {
        let (control, argument, clock) = (self.get(SDICCON), self.get(SDICARG), self.clock(cx));
        let Some(since) = self.clocking_since.filter(|_| connected(6, cx) && control & CCON_FROM_HOST != 0)
        else {
            cx.broke(Rule::SdSetUp, || {
                "a command was sent without the clock, GPE5-6 or SDICCON bit 6".into()
            });
            return None;
        };
        let card = self.card.as_mut()?;
        let clocks = (cx.now - since) / clock;
        if !std::mem::replace(&mut self.awake, true) && clocks < timing::START_UP_CLOCKS {
            cx.broke(Rule::SdClock, || format!("the card had {clocks} clocks before its first command"));
        }
        let index = field(control, 5, 0);
        if clock < if card.is_identifying() { timing::IDENTIFYING_CLOCK } else { timing::SHORTEST_CLOCK } {
            cx.broke(Rule::SdClock, || format!("CMD{index} was clocked at {}", megahertz(clock)));
        }
        card.command(to_duration(cx.now), index, argument)
    }

    fn start_command(&mut self, cx: &mut Context) {
        if self.exchange.is_some() {
            cx.broke(Rule::SdSequence, || "a command was started before the last had ended".into());
        }
        let (control, clock) = (self.get(SDICCON), self.clock(cx));
        let was_sending = self.card.as_ref().is_some_and(SdCard::is_sending);
        let reply = self.ask_card(cx);
        let bits = if control & CCON_LONG != 0 { timing::LONG_BITS } else { timing::SHORT_BITS };
        let answered =
            |status, response| (timing::REPLY_DELAY_CLOCKS + bits, CSTA_ANSWERED | status, response);
        let (clocks, status, response) = match reply {
            _ if control & CCON_WAIT == 0 => (0, 0, self.response),
            None => (timing::REPLY_TIMEOUT_CLOCKS, CSTA_TIMEOUT, self.response),
            Some(Reply::Short(word)) => answered(
                field(control, 5, 0) | flag(control & CCON_LONG != 0 || self.doubts_every_reply, CSTA_CRC),
                u128::from(word) << 96,
            ),
            // The controller checks a CRC that these replies lack, or that covers other bits.
            Some(Reply::Conditions(word)) => answered(NO_INDEX | CSTA_CRC, u128::from(word) << 96),
            Some(Reply::Long(value)) if control & CCON_LONG != 0 => answered(NO_INDEX | CSTA_CRC, value),
            Some(Reply::Long(value)) => answered(NO_INDEX | CSTA_CRC, value >> 96 << 96),
        };
        let sent_at = cx.now + timing::SHORT_BITS * clock;
        self.exchange = Some(Exchange { sent_at, ends_at: sent_at + clocks * clock, status, response });
        let starts_sending = !was_sending && self.card.as_ref().is_some_and(SdCard::is_sending);
        self.receiver.command_sent(sent_at, starts_sending, cx);
        if status & CSTA_TIMEOUT == 0 {
            self.transmitter.command_answered(sent_at + clocks * clock);
        }
    }

    /// Catches up with the present, and passes on the requests that follow.
    fn advance(&mut self, cx: &mut Context) {
        let status = &mut self.registers[SDICSTA as usize / 4];
        if let Some(exchange) = self.exchange.as_mut().filter(|exchange| exchange.sent_at <= cx.now) {
            exchange.sent_at = NEVER;
            *status |= CSTA_SENT;
        }
        if let Some(exchange) = self.exchange.take_if(|exchange| exchange.ends_at <= cx.now) {
            *status = *status & !0xFF | exchange.status;
            self.response = exchange.response;
        }
        let lines = self.lines(cx);
        self.receiver.advance(self.card.as_mut(), lines, cx);
        self.transmitter.advance(self.card.as_mut(), lines, cx);

        for (channel, source) in DMA_SOURCES.into_iter().enumerate() {
            cx.dma_requests.set(channel, source, self.receiver.wants_dma() || self.transmitter.wants_dma());
        }
        let events =
            (self.get(SDICSTA) & !0xFF) << CSTA_TO_IMSK | self.receiver.events() | self.transmitter.events();
        cx.interrupts.level(INTERRUPT, events & self.get(SDIIMSK) != 0);
        let command = self.exchange.as_ref().map_or(NEVER, |exchange| exchange.sent_at.min(exchange.ends_at));
        let watched = self.get(SDIIMSK) != 0 || Control(self.get(SDIDCON)).uses_dma();
        let data = self.receiver.next_event().min(self.transmitter.next_event());
        cx.wake_at(if watched { command.min(data) } else { NEVER });
    }

    fn reset_registers(&mut self) {
        let Self { awake, doubts_every_reply, .. } = *self;
        *self = Self { card: self.card.take(), awake, doubts_every_reply, ..Self::default() };
        self.registers[SDIPRE as usize / 4] = 1;
        self.registers[SDIDTIMER as usize / 4] = 0x1_0000;
    }
}

impl Device for Sd {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(unaliased(offset))
    }

    fn read(&mut self, offset: u32, width: Width, cx: &mut Context) -> u32 {
        self.advance(cx);
        match unaliased(offset) {
            SDICSTA => self.get(SDICSTA) | flag(self.exchange.is_some(), CSTA_BUSY),
            SDIRSP0..=SDIRSP3 => (self.response >> (8 * (SDIRSP3 - offset))) as u32,
            SDIDCNT => self.receiver.count() | self.transmitter.count(self.lines(cx).block_size),
            SDIDSTA => self.receiver.status() | self.transmitter.status(),
            SDIFSTA => self.receiver.fifo_status() | self.transmitter.fifo_status(),
            SDIDAT => {
                let value = self.receiver.take(width, self.clock(cx), cx);
                self.advance(cx);
                self.reorder(value, width)
            }
            _ => self.get(offset),
        }
    }

    fn write(&mut self, offset: u32, width: Width, value: u32, cx: &mut Context) {
        self.advance(cx);
        let index = offset as usize / 4;
        match unaliased(offset) {
            SDICON if value & CON_RESET != 0 => self.reset_registers(),
            SDICCON if value & CCON_START != 0 => {
                self.registers[index] = value & !CCON_START;
                self.start_command(cx);
            }
            SDICSTA => self.registers[index] &= !(value & !0xFF),
            SDIDCON => {
                self.registers[index] = value & !DCON_START;
                if Control(value).starts_a_stream() {
                    cx.broke(Rule::NotModelled, || "the SD controller was set to stream mode".into());
                }
                self.receiver.set_control(value);
                self.transmitter.set_control(value, cx);
            }
            SDIDSTA => {
                self.receiver.clear_status(value);
                self.transmitter.clear_status(value);
            }
            SDIFSTA => {
                self.receiver.clear_fifo_status(value);
                self.transmitter.clear_fifo_status(value);
            }
            SDIDAT => self.transmitter.give(self.reorder(value, width), width, cx),
            _ => self.registers[index] = value,
        }
        self.rewired(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        self.reset_registers();
        // The socket's power cannot be switched, so other resets leave the card as it is.
        if cx.reset_cause == ResetCause::PowerOn {
            self.card.iter_mut().for_each(SdCard::reset);
            self.awake = false;
        }
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.advance(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        let clocking = self.get(SDICON) & CON_CLOCK != 0 && connected(5, cx);
        self.clocking_since = clocking.then(|| self.clocking_since.unwrap_or(cx.now));
        self.advance(cx);
    }
}
