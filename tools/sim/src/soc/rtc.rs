//! The real-time clock (manual chapter 17). Its battery keeps it going through resets and power cuts.

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, field, registers};
use crate::time::{NEVER, SECOND, Time};
use crate::wires::interrupts::Source;

registers! {
    RTCCON = 0x40, TICNT = 0x44, RTCALM = 0x50, ALMSEC = 0x54, ALMMIN = 0x58, ALMHOUR = 0x5C, ALMDATE = 0x60,
    ALMMON = 0x64, ALMYEAR = 0x68, RTCRST = 0x6C, BCDSEC = 0x70, BCDMIN = 0x74, BCDHOUR = 0x78, BCDDATE = 0x7C,
    BCDDAY = 0x80, BCDMON = 0x84, BCDYEAR = 0x88,
}

const TICK_INTERRUPT: Source = Source::Main(8);
const ALARM_INTERRUPT: Source = Source::Main(30);
const RTCCON_ENABLE: u8 = 1 << 0;
const RTCCON_RESET_DIVIDER: u8 = 1 << 3;
const TICNT_ENABLE: u8 = 1 << 7;
const RTCALM_ENABLE: u8 = 1 << 6;
/// The registers that an alarm compares, in the order of RTCALM's bits.
const COMPARED: [(u32, u32); 6] = [
    (ALMSEC, BCDSEC),
    (ALMMIN, BCDMIN),
    (ALMHOUR, BCDHOUR),
    (ALMDATE, BCDDATE),
    (ALMMON, BCDMON),
    (ALMYEAR, BCDYEAR),
];

#[derive(Clone)]
pub(crate) struct Rtc {
    registers: [u8; BCDYEAR as usize / 4 + 1],
    next_second: Time,
    next_tick: Time,
}

impl Default for Rtc {
    /// Midnight at the start of Friday 1 January 2010.
    fn default() -> Self {
        let mut rtc = Self { registers: [0; _], next_second: SECOND, next_tick: NEVER };
        for (offset, value) in
            [(ALMDATE, 1), (ALMMON, 1), (BCDDATE, 1), (BCDDAY, 6), (BCDMON, 1), (BCDYEAR, 0x10)]
        {
            rtc.set(offset, value);
        }
        rtc
    }
}

impl Rtc {
    fn get(&self, offset: u32) -> u8 {
        self.registers[offset as usize / 4]
    }

    fn set(&mut self, offset: u32, value: u8) {
        self.registers[offset as usize / 4] = value;
    }

    fn number(&self, offset: u32) -> u8 {
        self.get(offset) / 16 * 10 + self.get(offset) % 16
    }

    /// Counts a register up, and says whether it wrapped.
    fn count(&mut self, offset: u32, first: u8, last: u8) -> bool {
        let wraps = self.number(offset) >= last;
        let next = if wraps { first } else { self.number(offset) + 1 };
        self.set(offset, next / 10 * 16 + next % 10);
        wraps
    }

    fn count_second(&mut self) {
        if self.count(BCDSEC, 0, 59) && self.count(BCDMIN, 0, 59) && self.count(BCDHOUR, 0, 23) {
            let days = match self.number(BCDMON) {
                2 => 28 + u8::from(self.number(BCDYEAR).is_multiple_of(4)),
                4 | 6 | 9 | 11 => 30,
                _ => 31,
            };
            self.count(BCDDAY, 1, 7);
            if self.count(BCDDATE, 1, days) && self.count(BCDMON, 1, 12) {
                self.count(BCDYEAR, 0, 99);
            }
        }
    }

    fn alarm_is_on(&self) -> bool {
        self.get(RTCALM) & RTCALM_ENABLE != 0
    }

    fn tick_after(&self, time: Time) -> Time {
        let ticks = u64::from(field(self.get(TICNT).into(), 6, 0)) + 1;
        if self.get(TICNT) & TICNT_ENABLE == 0 { NEVER } else { time + ticks * SECOND / 128 }
    }

    fn advance(&mut self, cx: &mut Context) {
        while self.next_second <= cx.now {
            self.next_second += SECOND;
            self.count_second();
            let mut chosen = (0..).zip(COMPARED).filter(|(bit, _)| self.get(RTCALM) >> bit & 1 != 0);
            if self.alarm_is_on() && chosen.all(|(_, (alarm, time))| self.get(alarm) == self.get(time)) {
                cx.interrupts.pulse(ALARM_INTERRUPT);
            }
        }
        if self.next_tick <= cx.now {
            self.next_tick = self.tick_after(self.next_tick);
            cx.interrupts.pulse(TICK_INTERRUPT);
        }
        cx.wake_at(self.next_tick.min(if self.alarm_is_on() { self.next_second } else { NEVER }));
    }
}

impl Device for Rtc {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        self.advance(cx);
        self.get(offset).into()
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        self.advance(cx);
        if offset >= BCDSEC && self.get(RTCCON) & RTCCON_ENABLE == 0 {
            return cx.broke(Rule::RtcLocked, || "the time was written while RTCCON bit 0 was clear".into());
        }
        self.set(offset, value as u8);
        match offset {
            TICNT => self.next_tick = self.tick_after(cx.now),
            RTCCON if value as u8 & RTCCON_RESET_DIVIDER != 0 => self.next_second = cx.now + SECOND,
            _ => {}
        }
        self.advance(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        self.set(RTCCON, 0);
        self.set(TICNT, 0);
        self.next_tick = NEVER;
        self.advance(cx);
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.advance(cx);
    }
}
