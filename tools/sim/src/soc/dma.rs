//! The four DMA channels (manual chapter 8). The bus carries out their transfers between the processor's.
//!
//! Of the hardware requests, only those of the SD and USB controllers are modelled.

use crate::Rule;
use crate::context::{Context, Request};
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, Time};
use crate::timing::estimate;
use crate::wires::interrupts::Source;

registers! {
    DISRC = 0x00, DISRCC = 0x04, DIDST = 0x08, DIDSTC = 0x0C, DCON = 0x10, DSTAT = 0x14, DCSRC = 0x18,
    DCDST = 0x1C, DMASKTRIG = 0x20,
}

pub(crate) const CHANNEL_SPAN: u32 = 0x40;
const ADDRESS_FIXED: u32 = 1 << 0;
const DCON_NO_RELOAD: u32 = 1 << 22;
const DCON_HARDWARE_REQUEST: u32 = 1 << 23;
const DCON_WHOLE_SERVICE: u32 = 1 << 27;
const DCON_BURST: u32 = 1 << 28;
const DCON_INTERRUPT: u32 = 1 << 29;
const DSTAT_BUSY: u32 = 1 << 20;
const TRIGGER: u32 = 1 << 0;
const ON: u32 = 1 << 1;
const STOP: u32 = 1 << 2;

/// One end of a transfer.
#[derive(Clone, Copy, Default)]
pub(crate) struct End {
    pub address: u32,
    /// How far each item moves the address of the next transfer: the width, or 0.
    pub step: u32,
}

impl End {
    fn span(self, items: u32) -> std::ops::Range<u32> {
        self.address..self.address.saturating_add(self.step * items)
    }
}

/// What a channel moves while it holds the bus: one item or a burst of four.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub channel: usize,
    pub from: End,
    pub to: End,
    pub width: Width,
    pub items: u32,
    /// The instruction that started it.
    pub pc: u32,
}

#[derive(Clone, Copy, Default)]
struct Channel {
    /// DISRC to DCON.
    settings: [u32; 5],
    on: bool,
    triggered: bool,
    from: End,
    to: End,
    remaining: u32,
    pc: u32,
}

impl Channel {
    fn setting(&self, offset: u32) -> u32 {
        self.settings[offset as usize / 4]
    }

    fn has(&self, dcon_bit: u32) -> bool {
        self.setting(DCON) & dcon_bit != 0
    }

    /// The bit in [`Context::dma_requests`] that the channel is waiting for, or 0.
    fn request_line(&self) -> u32 {
        flag(self.on && self.has(DCON_HARDWARE_REQUEST), 1 << field(self.setting(DCON), 26, 24))
    }

    fn is_active(&self) -> bool {
        self.triggered || self.request_line() != 0
    }

    fn width(&self) -> Width {
        [Width::Byte, Width::Half, Width::Word, Width::Word][field(self.setting(DCON), 21, 20) as usize]
    }

    fn items(&self) -> u32 {
        if self.has(DCON_BURST) { 4 } else { 1 }
    }

    fn end(&self, address: u32, control: u32) -> End {
        let bytes = self.width().bytes();
        let step = if self.setting(control) & ADDRESS_FIXED != 0 { 0 } else { bytes };
        End { address: field(self.setting(address), 30, 0) & !(bytes - 1), step }
    }

    fn trigger(&mut self, cx: &mut Context) {
        if self.remaining == 0 {
            (self.from, self.to) = (self.end(DISRC, DISRCC), self.end(DIDST, DIDSTC));
            self.remaining = field(self.setting(DCON), 19, 0);
            let items = self.remaining * self.items();
            cx.request(Request::CheckDma(self.from.span(items), self.to.span(items)));
        }
        (self.triggered, self.pc) = (self.remaining != 0, cx.pc);
    }
}

/// What [`crate::Fault::DmaStall`] and [`crate::Fault::DmaGarble`] do. It outlasts resets.
#[derive(Clone, Copy, Default)]
pub(crate) struct Defects {
    pub stalls_after: Option<u32>,
    /// 0 for never.
    pub garbles_every: u32,
    /// Units and bursts since the last reset.
    transfers: u32,
}

impl Defects {
    fn has_stalled(&self) -> bool {
        self.stalls_after.is_some_and(|limit| self.transfers >= limit)
    }

    /// Counts a transfer, and returns the bits that go wrong in its first byte.
    pub fn wrong_bits(&mut self, rng: &mut fastrand::Rng) -> u32 {
        self.transfers = self.transfers.wrapping_add(1);
        if self.garbles_every != 0 && self.transfers.is_multiple_of(self.garbles_every) {
            rng.u32(1..=0xFF)
        } else {
            0
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Dma {
    channels: [Channel; 4],
    /// The channel with the first claim on the bus. They take turns (manual, page 25-1).
    first: usize,
    pub defects: Defects,
    /// Some channel wants the bus, or will when its peripheral asks.
    pub active: bool,
}

impl Dma {
    /// The next transfer of the first channel that wants the bus.
    pub fn next_transfer(&mut self, cx: &mut Context) -> Option<Transfer> {
        for (channel, raised) in self.channels.iter_mut().zip(cx.dma_requests.raised) {
            if channel.request_line() & raised != 0 {
                channel.trigger(cx);
            }
        }
        let mut in_turn = (self.first..).map(|index| index % 4).take(4);
        let index = in_turn.find(|&index| self.channels[index].triggered && !self.defects.has_stalled())?;
        let channel = &self.channels[index];
        let Channel { from, to, pc, .. } = *channel;
        Some(Transfer { channel: index, from, to, width: channel.width(), items: channel.items(), pc })
    }

    pub fn finish_transfer(&mut self, transfer: &Transfer, cx: &mut Context) {
        self.first = transfer.channel + 1;
        let channel = &mut self.channels[transfer.channel];
        for end in [&mut channel.from, &mut channel.to] {
            end.address = end.span(transfer.items).end;
        }
        channel.remaining = channel.remaining.saturating_sub(1);
        channel.triggered &= channel.remaining != 0 && channel.has(DCON_WHOLE_SERVICE);
        if channel.remaining == 0 {
            channel.on &= !channel.has(DCON_NO_RELOAD);
            if channel.has(DCON_INTERRUPT) {
                cx.interrupts.pulse(Source::dma(transfer.channel as u32));
            }
        }
        self.active = self.channels.iter().any(Channel::is_active);
    }

    /// Transfers are carried out whenever the processor uses the bus. So that an interrupt is not late when it
    /// does not, the alarm is set for the earliest time at which a channel could finish.
    fn schedule(&self, cx: &mut Context) {
        let least = (estimate::DMA_ARBITRATION * cx.clocks.estimated).max(cx.clocks.hclk);
        let ends = self.channels.iter().filter(|channel| channel.triggered && channel.has(DCON_INTERRUPT));
        cx.wake_at(ends.map(|channel| cx.now + least * u64::from(channel.remaining)).fold(NEVER, Time::min));
    }
}

impl Device for Dma {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset % CHANNEL_SPAN).filter(|_| offset < 4 * CHANNEL_SPAN)
    }

    fn read(&mut self, offset: u32, _: Width, _: &mut Context) -> u32 {
        let channel = &self.channels[(offset / CHANNEL_SPAN) as usize];
        match offset % CHANNEL_SPAN {
            DSTAT => flag(channel.triggered, DSTAT_BUSY) | channel.remaining,
            DCSRC => channel.from.address,
            DCDST => channel.to.address,
            DMASKTRIG => flag(channel.on, ON),
            setting => channel.setting(setting),
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        let channel = &mut self.channels[(offset / CHANNEL_SPAN) as usize];
        match offset % CHANNEL_SPAN {
            DMASKTRIG => {
                channel.on = value & (ON | STOP) == ON;
                if !channel.on {
                    (channel.triggered, channel.remaining) = (false, 0);
                    (channel.from, channel.to) = Default::default();
                } else if channel.request_line() & !cx.dma_requests.modelled[(offset / CHANNEL_SPAN) as usize]
                    != 0
                {
                    cx.broke(Rule::NotModelled, || {
                        "a DMA channel waits for this peripheral's request".into()
                    });
                } else if value & TRIGGER != 0 && !channel.has(DCON_HARDWARE_REQUEST) {
                    channel.trigger(cx);
                }
                self.active = self.channels.iter().any(Channel::is_active);
                self.schedule(cx);
            }
            setting @ ..=DCON => channel.settings[setting as usize / 4] = value,
            _ => {}
        }
    }

    fn reset(&mut self, _: &mut Context) {
        *self = Self { defects: Defects { transfers: 0, ..self.defects }, ..Self::default() };
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.schedule(cx);
    }
}
