//! The five PWM timers (manual chapter 10).
//!
//! Not modelled: external clocks, the dead zone and DMA requests.

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, field, registers};
use crate::time::{MS, NEVER, Time};
use crate::wires::{block::Block, interrupts::Source};

registers! {
    TCFG0 = 0x00, TCFG1 = 0x04, TCON = 0x08,
    TCNTB0 = 0x0C, TCMPB0 = 0x10, TCNTO0 = 0x14, TCNTB1 = 0x18, TCMPB1 = 0x1C, TCNTO1 = 0x20,
    TCNTB2 = 0x24, TCMPB2 = 0x28, TCNTO2 = 0x2C, TCNTB3 = 0x30, TCMPB3 = 0x34, TCNTO3 = 0x38,
    TCNTB4 = 0x3C, TCNTO4 = 0x40,
}

/// Offsets within a timer's registers.
const RELOAD: u32 = 0;
const COMPARE: u32 = 4;
const COUNT: u32 = 8;
/// Bits within a timer's part of TCON.
const START: u32 = 1 << 0;
const MANUAL_LOAD: u32 = 1 << 1;
const INVERT: u32 = 1 << 2;
const AUTO_RELOAD: u32 = 1 << 3;
/// How long a started timer may be held by its manual-load bit.
const LOAD_GRACE: Time = MS;

/// What a timer's output pin does.
pub(crate) enum Output {
    Steady(bool),
    Wave { period: Time, high: Time },
}

#[derive(Clone, Copy, Default)]
struct Timer {
    control: u32,
    reload: u64,
    compare: u64,
    /// The count at time `since`.
    count: u64,
    since: Time,
    /// The time between counts, if the timer is counting.
    tick: Option<Time>,
    /// Since when it has been both started and held.
    held_since: Option<Time>,
    /// Counts since the program last read the timer.
    unread: Option<u64>,
}

impl Timer {
    /// Counts on until `now`, and says whether the count reached zero.
    fn advance(&mut self, now: Time) -> bool {
        let Some(tick) = self.tick else {
            self.since = now;
            return false;
        };
        let ticks = (now - self.since) / tick;
        self.since += ticks * tick;
        self.unread = self.unread.map(|unread| unread + ticks);
        let expired = self.ticks_to_zero().is_some_and(|needed| ticks >= needed);
        self.count = match ticks.checked_sub(self.count + 1) {
            None => self.count - ticks,
            Some(beyond) if self.control & AUTO_RELOAD != 0 => self.reload - beyond % (self.reload + 1),
            Some(_) => 0,
        };
        expired
    }

    fn ticks_to_zero(&self) -> Option<u64> {
        match self.count {
            0 => (self.control & AUTO_RELOAD != 0).then_some(self.reload + 1),
            count => Some(count),
        }
    }

    fn next_event(&self) -> Time {
        let expiry = self.tick.zip(self.ticks_to_zero()).map(|(tick, ticks)| self.since + tick * ticks);
        expiry.or(self.held_since.map(|since| since + LOAD_GRACE)).unwrap_or(NEVER)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Timers {
    tcfg0: u32,
    tcfg1: u32,
    tcon: u32,
    timers: [Timer; 5],
}

/// The timer that a register belongs to, and its offset there.
fn timer_register(offset: u32) -> (usize, u32) {
    match offset {
        TCNTO4 => (4, COUNT),
        _ => ((offset - TCNTB0) as usize / 12, (offset - TCNTB0) % 12),
    }
}

impl Timers {
    /// TOUT0, which drives the buzzer.
    pub fn first_output(&self) -> Output {
        let timer = &self.timers[0];
        let inverted = timer.control & INVERT != 0;
        match timer.tick {
            Some(tick) if timer.control & AUTO_RELOAD != 0 && timer.compare < timer.reload => {
                let (period, high) = ((timer.reload + 1) * tick, (timer.compare + 1) * tick);
                Output::Wave { period, high: if inverted { period - high } else { high } }
            }
            _ => Output::Steady(inverted),
        }
    }

    fn advance(&mut self, cx: &mut Context) {
        for (timer, number) in self.timers.iter_mut().zip(0..) {
            if timer.advance(cx.now) {
                cx.interrupts.pulse(Source::timer(number));
            }
            if timer.held_since.take_if(|since| cx.now >= *since + LOAD_GRACE).is_some() {
                cx.broke(Rule::TimerManualLoad, || format!("timer {number} is started and still loading"));
            }
        }
    }

    /// Applies the registers and the clock, and sets the alarm.
    fn configure(&mut self, cx: &mut Context) {
        for (timer, number) in self.timers.iter_mut().zip(0..) {
            let control = match number {
                0 => field(self.tcon, 3, 0),
                4 => field(self.tcon, 21, 20) | (field(self.tcon, 22, 22) * AUTO_RELOAD),
                _ => field(self.tcon, 4 * number + 7, 4 * number + 4),
            };
            if std::mem::replace(&mut timer.control, control) != control {
                timer.held_since = (control & (START | MANUAL_LOAD) == START | MANUAL_LOAD).then_some(cx.now);
                timer.unread = None;
            }
            if control & MANUAL_LOAD != 0 {
                timer.count = timer.reload;
            }
            let prescaler = if number < 2 { field(self.tcfg0, 7, 0) } else { field(self.tcfg0, 15, 8) };
            let divider = field(self.tcfg1, 4 * number + 3, 4 * number);
            let counting =
                control & (START | MANUAL_LOAD) == START && divider < 4 && cx.clocks.reach(Block::Timers);
            timer.tick = counting.then(|| (cx.clocks.pclk * u64::from(prescaler + 1)) << (divider + 1));
        }
        cx.wake_at(self.timers.iter().map(Timer::next_event).fold(NEVER, Time::min));
    }
}

impl Device for Timers {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        let (number, register) = match offset {
            TCFG0 => return self.tcfg0,
            TCFG1 => return self.tcfg1,
            TCON => return self.tcon,
            _ => timer_register(offset),
        };
        let timer = &mut self.timers[number];
        match register {
            RELOAD => timer.reload as u32,
            COMPARE => timer.compare as u32,
            _ => {
                // The alarm has already dealt with any expiry.
                timer.advance(cx.now);
                if timer.unread.replace(0).is_some_and(|ticks| ticks > timer.reload) {
                    cx.broke(Rule::TimerWrap, || {
                        format!("timer {number} went right round between two reads")
                    });
                }
                timer.count as u32
            }
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        self.advance(cx);
        match offset {
            TCFG0 => self.tcfg0 = value,
            TCFG1 => self.tcfg1 = value,
            TCON => self.tcon = value,
            _ => match timer_register(offset) {
                (number, RELOAD) => self.timers[number].reload = field(value, 15, 0).into(),
                (number, COMPARE) => self.timers[number].compare = field(value, 15, 0).into(),
                _ => {}
            },
        }
        self.configure(cx);
    }

    fn reset(&mut self, _: &mut Context) {
        *self = Self::default();
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.rewired(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        self.advance(cx);
        self.configure(cx);
    }
}
