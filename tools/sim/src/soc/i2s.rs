//! The sound interface (manual chapter 21). It takes and gives samples at the right rate, so that programs which
//! play or record run as on a board. What is played goes nowhere, and what is recorded is silence.
//!
//! Not modelled: the codec, slave mode and the MPLL as the clock.

use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, Time};

registers! { IISCON = 0x00, IISMOD = 0x04, IISPSR = 0x08, IISFCON = 0x0C, IISFIFO = 0x10 }

const FIFO_HALFWORDS: u64 = 32;
/// The DMA channels that each direction reaches, and its request code there.
const PLAY_REQUESTS: [(usize, u32); 2] = [(0, 5), (2, 0)];
const RECORD_REQUESTS: [(usize, u32); 2] = [(1, 2), (2, 1)];
const CON_RUN: u32 = 1 << 0;
const CON_PRESCALE: u32 = 1 << 1;
const CON_PAUSE_RECORDING: u32 = 1 << 2;
const CON_PAUSE_PLAYING: u32 = 1 << 3;
const CON_RECORD_DMA: u32 = 1 << 4;
const CON_PLAY_DMA: u32 = 1 << 5;
const CON_ROOM_TO_RECORD: u32 = 1 << 6;
const CON_LEFT_TO_PLAY: u32 = 1 << 7;
const MOD_384_CLOCKS: u32 = 1 << 2;
const MOD_16_BITS: u32 = 1 << 3;
const MOD_RECORD: u32 = 1 << 6;
const MOD_PLAY: u32 = 1 << 7;
const FCON_RECORD_FIFO: u32 = 1 << 12;
const FCON_PLAY_FIFO: u32 = 1 << 13;
const FCON_WRITABLE: u32 = 0xF << 12;

#[derive(Clone, Default)]
pub(crate) struct I2s {
    iiscon: u32,
    iismod: u32,
    iispsr: u32,
    iisfcon: u32,
    /// How many halfwords each FIFO held at time `since`.
    to_play: u64,
    recorded: u64,
    since: Time,
}

impl I2s {
    /// The time on the wire of one of the FIFO's halfwords: one channel's sample of 16 bits, or both of 8.
    fn halfword(&self, cx: &Context) -> Time {
        let prescaler = if self.iiscon & CON_PRESCALE != 0 { field(self.iispsr, 9, 5) + 1 } else { 1 };
        let clocks = if self.iismod & MOD_384_CLOCKS != 0 { 384 } else { 256 };
        cx.clocks.pclk
            * u64::from(prescaler)
            * if self.iismod & MOD_16_BITS != 0 { clocks / 2 } else { clocks }
    }

    fn is_moving(&self, mode: u32, pause: u32) -> bool {
        self.iismod & mode != 0 && self.iiscon & (CON_RUN | pause) == CON_RUN
    }

    fn advance(&mut self, cx: &mut Context) {
        let halfword = self.halfword(cx);
        let moved = (cx.now - self.since) / halfword;
        self.since += moved * halfword;
        let playing = self.is_moving(MOD_PLAY, CON_PAUSE_PLAYING);
        let recording = self.is_moving(MOD_RECORD, CON_PAUSE_RECORDING);
        if playing {
            self.to_play = self.to_play.saturating_sub(moved);
        }
        if recording {
            self.recorded = FIFO_HALFWORDS.min(self.recorded + moved);
        }
        for (requests, enable, wanted) in [
            (
                PLAY_REQUESTS,
                CON_PLAY_DMA,
                self.iisfcon & FCON_PLAY_FIFO != 0 && self.to_play < FIFO_HALFWORDS,
            ),
            (RECORD_REQUESTS, CON_RECORD_DMA, self.recorded > 0),
        ] {
            for (channel, source) in requests {
                cx.dma_requests.set(channel, source, wanted && self.iiscon & enable != 0);
            }
        }
        let changing = playing && self.to_play > 0 || recording && self.recorded < FIFO_HALFWORDS;
        cx.wake_at(if changing { self.since + halfword } else { NEVER });
    }
}

impl Device for I2s {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        self.advance(cx);
        match offset {
            IISCON => {
                self.iiscon
                    | flag(self.to_play > 0, CON_LEFT_TO_PLAY)
                    | flag(self.recorded < FIFO_HALFWORDS, CON_ROOM_TO_RECORD)
            }
            IISMOD => self.iismod,
            IISPSR => self.iispsr,
            IISFCON => self.iisfcon | (self.to_play << 6 | self.recorded) as u32,
            _ => {
                self.recorded = self.recorded.saturating_sub(1);
                self.advance(cx);
                0
            }
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        self.advance(cx);
        match offset {
            IISCON => self.iiscon = field(value, 5, 0),
            IISMOD => self.iismod = field(value, 9, 0),
            IISPSR => self.iispsr = field(value, 9, 0),
            IISFCON => {
                self.iisfcon = value & FCON_WRITABLE;
                self.to_play *= u64::from(value & FCON_PLAY_FIFO != 0);
                self.recorded *= u64::from(value & FCON_RECORD_FIFO != 0);
            }
            _ => self.to_play = FIFO_HALFWORDS.min(self.to_play + 1),
        }
        self.advance(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        *self = Self { since: cx.now, ..Self::default() };
        self.advance(cx);
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.advance(cx);
    }
}
