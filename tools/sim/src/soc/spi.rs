//! The two SPI channels (manual chapter 22) as masters. The boards only bring them to a header.
//!
//! Not modelled: slave mode, the multi-master check and DMA requests. A chip select is an ordinary output pin.

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, SECOND, Time, megahertz};
use crate::timing::spi::SHORTEST_CLOCK;
use crate::wires::interrupts::Source;
use crate::wires::pins::{Function, Pin, Port};
use std::collections::VecDeque;

registers! {
    SPCON0 = 0x00, SPSTA0 = 0x04, SPPIN0 = 0x08, SPPRE0 = 0x0C, SPTDAT0 = 0x10, SPRDAT0 = 0x14,
    SPCON1 = 0x20, SPSTA1 = 0x24, SPPIN1 = 0x28, SPPRE1 = 0x2C, SPTDAT1 = 0x30, SPRDAT1 = 0x34,
}

const CHANNEL_SPAN: u32 = SPCON1;
const INTERRUPTS: [Source; 2] = [Source::Main(22), Source::Main(29)];
/// Each channel's MISO, which MOSI and the clock follow, and the function that connects them.
const PINS: [(Pin, Function); 2] =
    [(Pin(Port::E, 11), Function::Peripheral), (Pin(Port::G, 5), Function::Alternative)];
const CON_SEND_ON_READ: u32 = 1 << 0;
const CON_MASTER: u32 = 1 << 3;
const CON_CLOCK: u32 = 1 << 4;
const MODE_INTERRUPT: u32 = 1;
const STA_READY: u32 = 1 << 0;
const STA_COLLISION: u32 = 1 << 2;
/// What a line reads, or carries, when nobody has anything to say.
const IDLE: u8 = 0xFF;

/// A byte as the device on the header received it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpiByte {
    /// The byte.
    pub byte: u8,
    /// The usual number, 0 to 3: twice the clock's polarity, plus its phase.
    pub mode: u8,
    /// The clock's frequency.
    pub hertz: u32,
}

/// A device on an SPI channel.
#[derive(Clone, Debug, Default)]
pub struct SpiPeer {
    /// MOSI is wired to MISO, so each byte comes straight back.
    pub loopback: bool,
    /// Otherwise it answers with these, and then with 0xFF.
    pub replies: VecDeque<u8>,
    /// What it has received.
    pub heard: Vec<SpiByte>,
}

#[derive(Clone, Default)]
pub(crate) struct Channel {
    pub peer: Option<SpiPeer>,
    /// By offset. SPSTA holds only the collision flag.
    registers: [u32; 6],
    /// The byte that is arriving, and when it will be whole.
    arriving: Option<(u8, Time)>,
}

#[derive(Clone, Default)]
pub(crate) struct Spi {
    pub channels: [Channel; 2],
}

impl Channel {
    fn register(&mut self, offset: u32) -> &mut u32 {
        &mut self.registers[offset as usize / 4]
    }

    fn collides(&mut self, what: &str, cx: &mut Context) -> bool {
        if self.arriving.is_some() {
            *self.register(SPSTA0) |= STA_COLLISION;
            cx.broke(Rule::SpiCollision, || format!("{what} in the middle of a byte"));
        }
        self.arriving.is_some()
    }

    fn exchange(&mut self, number: usize, byte: u8, cx: &mut Context) {
        let control = *self.register(SPCON0);
        if control & (CON_MASTER | CON_CLOCK) != CON_MASTER | CON_CLOCK {
            return cx.broke(Rule::SpiSetUp, || "a byte was sent without SPCON's MSTR and ENSCK".into());
        }
        let clock = cx.clocks.pclk * 2 * u64::from(*self.register(SPPRE0) + 1);
        if clock < SHORTEST_CLOCK {
            cx.broke(Rule::SpiSetUp, || format!("the clock is {}", megahertz(clock)));
        }
        let (Pin(port, miso), function) = PINS[number];
        let [listens, speaks, clocks] = [0, 1, 2].map(|n| cx.pins.function(Pin(port, miso + n)) == function);
        if !clocks {
            cx.broke(Rule::SpiSetUp, || format!("GP{port:?}{} is not set to SPICLK{number}", miso + 2));
        }
        let reply = self.peer.as_mut().filter(|_| clocks).and_then(|peer| {
            let byte = if speaks { byte } else { IDLE };
            peer.heard.push(SpiByte {
                byte,
                mode: field(control, 2, 1) as u8,
                hertz: (SECOND / clock) as u32,
            });
            if peer.loopback { Some(byte) } else { peer.replies.pop_front() }
        });
        self.arriving = Some((reply.filter(|_| listens).unwrap_or(IDLE), cx.now + 8 * clock));
    }
}

impl Spi {
    fn schedule(&self, cx: &mut Context) {
        let ends = self.channels.iter().filter_map(|channel| Some(channel.arriving?.1));
        cx.wake_at(ends.fold(NEVER, Time::min));
    }
}

impl Device for Spi {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        let (number, offset) = ((offset / CHANNEL_SPAN) as usize, offset % CHANNEL_SPAN);
        let channel = &mut self.channels[number];
        if offset == SPSTA0 {
            return std::mem::take(channel.register(offset)) | flag(channel.arriving.is_none(), STA_READY);
        }
        let value = *channel.register(offset);
        if offset == SPRDAT0
            && !channel.collides("SPRDAT was read", cx)
            && *channel.register(SPCON0) & CON_SEND_ON_READ != 0
        {
            channel.exchange(number, IDLE, cx);
            self.schedule(cx);
        }
        value
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        let (number, offset) = ((offset / CHANNEL_SPAN) as usize, offset % CHANNEL_SPAN);
        let channel = &mut self.channels[number];
        if matches!(offset, SPSTA0 | SPRDAT0)
            || offset == SPTDAT0 && channel.collides("SPTDAT was written", cx)
        {
            return;
        }
        *channel.register(offset) = field(value, 7, 0);
        if offset == SPTDAT0 {
            channel.exchange(number, value as u8, cx);
            self.schedule(cx);
        }
    }

    fn reset(&mut self, _: &mut Context) {
        for channel in &mut self.channels {
            *channel = Channel { peer: channel.peer.take(), ..Channel::default() };
            *channel.register(SPRDAT0) = IDLE.into();
        }
    }

    fn alarm(&mut self, cx: &mut Context) {
        for (channel, interrupt) in self.channels.iter_mut().zip(INTERRUPTS) {
            if let Some((byte, _)) = channel.arriving.take_if(|(_, end)| *end <= cx.now) {
                *channel.register(SPRDAT0) = byte.into();
                if field(*channel.register(SPCON0), 6, 5) == MODE_INTERRUPT {
                    cx.interrupts.pulse(interrupt);
                }
            }
        }
        self.schedule(cx);
    }
}
