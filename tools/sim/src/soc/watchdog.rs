//! The watchdog timer (manual chapter 18).

use crate::Rule;
use crate::context::{Context, Request};
use crate::device::{Device, Width, field, registers};
use crate::time::{NEVER, Time};
use crate::wires::interrupts::Source;

registers! { WTCON = 0x00, WTDAT = 0x04, WTCNT = 0x08 }

const WTCON_RESET: u32 = 1 << 0;
const WTCON_INTERRUPT: u32 = 1 << 2;
const WTCON_RUN: u32 = 1 << 5;

#[derive(Clone, Default)]
pub(crate) struct Watchdog {
    wtcon: u32,
    reload: u64,
    /// The count at time `since`.
    count: u64,
    since: Time,
    /// The time between counts, if it is running.
    tick: Option<Time>,
    /// The program has written a register, so a reset is its own doing.
    attended: bool,
}

impl Watchdog {
    fn advance(&mut self, now: Time) {
        let ticks = self.tick.map_or(0, |tick| (now - self.since) / tick);
        self.count = self.count.saturating_sub(ticks);
        self.since = self.tick.map_or(now, |tick| self.since + ticks * tick);
    }

    fn schedule(&mut self, cx: &mut Context) {
        let divider = u64::from(field(self.wtcon, 15, 8) + 1) * (16 << field(self.wtcon, 4, 3));
        self.tick = (self.wtcon & WTCON_RUN != 0).then_some(cx.clocks.pclk * divider);
        cx.wake_at(self.tick.map_or(NEVER, |tick| self.since + self.count.max(1) * tick));
    }
}

impl Device for Watchdog {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        self.advance(cx.now);
        match offset {
            WTCON => self.wtcon,
            WTDAT => self.reload as u32,
            _ => self.count as u32,
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        self.advance(cx.now);
        self.attended = true;
        match offset {
            WTCON => self.wtcon = value & 0xFFFF,
            WTDAT => self.reload = field(value, 15, 0).into(),
            _ => self.count = field(value, 15, 0).into(),
        }
        self.schedule(cx);
    }

    fn reset(&mut self, _: &mut Context) {
        *self = Self { wtcon: 0x8021, reload: 0x8000, count: 0x8000, ..Self::default() };
    }

    fn alarm(&mut self, cx: &mut Context) {
        if self.wtcon & WTCON_INTERRUPT != 0 {
            cx.interrupts.pulse(Source::WATCHDOG);
        }
        if self.wtcon & WTCON_RESET != 0 {
            if !self.attended {
                cx.broke(Rule::Watchdog, || "the watchdog ran out, and the program never touched it".into());
            }
            cx.request(Request::WatchdogReset);
        }
        (self.count, self.since) = (self.reload, cx.now);
        self.schedule(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        self.advance(cx.now);
        self.schedule(cx);
    }
}
