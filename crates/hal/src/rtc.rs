//! The battery-backed real-time clock (manual, chapter 17).

use crate::peripherals::RtcUnit;
use crate::register::{Byte, Register, block};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

#[repr(C)]
struct Registers {
    rtccon: Byte,
    ticnt: Byte,
    _gap: [u32; 2],
    rtcalm: Byte,
    /// Second, minute, hour, day, month and year.
    alarm: [Byte; 6],
    _rtcrst: Byte,
    /// Second, minute, hour and day.
    time: [Byte; 4],
    weekday: Byte,
    month: Byte,
    year: Byte,
}

const RTCCON_OPEN: u8 = 1 << 0;
const TICNT_ON: u8 = 1 << 7;
const RTCALM_ALL_FIELDS: u8 = 0x7F;

/// A moment from 2000 to 2099.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "as on a calendar and a 24-hour clock")]
pub struct DateTime {
    pub year: u16,
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
}

/// A date that does not exist or is outside 2000 to 2099; from [`Rtc::now`], a clock that was never set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadDate;

impl DateTime {
    fn checked(self) -> Result<Self, BadDate> {
        let days = match self.month {
            2 => 28 + u8::from(self.year.is_multiple_of(4)),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        let date = (2000..2100).contains(&self.year) && (1..=days).contains(&self.day);
        if date && self.hour < 24 && self.minute < 60 && self.second < 60 { Ok(self) } else { Err(BadDate) }
    }

    /// Second first, as the registers are.
    fn to_bcd(self) -> Result<[u8; 6], BadDate> {
        let Self { year, month, day, hour, minute, second } = self.checked()?;
        Ok([second, minute, hour, day, month, (year - 2000) as u8]
            .map(|value| (value / 10) << 4 | (value % 10)))
    }

    fn from_bcd(fields: [u8; 6]) -> Result<Self, BadDate> {
        if fields.iter().any(|field| field & 0xF > 9) {
            return Err(BadDate);
        }
        let [second, minute, hour, day, month, year] = fields.map(|field| (field >> 4) * 10 + (field & 0xF));
        Self { year: 2000 + u16::from(year), month, day, hour, minute, second }.checked()
    }
}

impl uDisplay for DateTime {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "{}", self.year)?;
        let fields =
            [("-", self.month), ("-", self.day), (" ", self.hour), (":", self.minute), (":", self.second)];
        fields
            .into_iter()
            .try_for_each(|(before, value)| uwrite!(f, "{}{}{}", before, value / 10, value % 10))
    }
}

/// The real-time clock.
pub struct Rtc(&'static Registers);

impl Rtc {
    /// The clock, running as it was.
    pub fn new(_: RtcUnit) -> Self {
        // SAFETY: the layout is the manual's.
        Self(unsafe { block(0x5700_0040) })
    }

    /// The registers stay closed between uses, so that a power cut cannot write to them.
    fn open<T>(&mut self, action: impl FnOnce([&Register<u8>; 6]) -> T) -> T {
        let Registers { rtccon, time: [second, minute, hour, day], month, year, .. } = self.0;
        rtccon.0.write(RTCCON_OPEN);
        let result = action([second, minute, hour, day, month, year].map(|field| &field.0));
        rtccon.0.write(0);
        result
    }

    /// The date and time.
    pub fn now(&mut self) -> Result<DateTime, BadDate> {
        DateTime::from_bcd(self.open(|fields| {
            let first = fields.map(Register::read);
            // A new second may have carried into the other fields while we read them.
            if fields[0].read() == first[0] { first } else { fields.map(Register::read) }
        }))
    }

    /// Sets the date and time.
    pub fn set(&mut self, now: DateTime) -> Result<(), BadDate> {
        let values = now.to_bcd()?;
        self.open(|fields| {
            // With the seconds at 0 and written last, nothing carries while we write.
            fields[0].write(0);
            fields.iter().zip(values).rev().for_each(|(field, value)| field.write(value));
        });
        Ok(())
    }

    /// Requests `RTC_ALARM` at a moment, or with `None` never.
    pub fn set_alarm(&mut self, at: Option<DateTime>) -> Result<(), BadDate> {
        let (values, registers) = (at.map(DateTime::to_bcd).transpose()?, self.0);
        self.open(|_| {
            registers.rtcalm.0.write(0);
            if let Some(values) = values {
                registers.alarm.iter().zip(values).for_each(|(field, value)| field.0.write(value));
                registers.rtcalm.0.write(RTCALM_ALL_FIELDS);
            }
        });
        Ok(())
    }

    /// Requests `RTC_TICK` every `ticks` 128ths of a second, which is kept within 2 to 128; 0 stops it.
    pub fn set_tick(&mut self, ticks: u8) {
        let ticnt = &self.0.ticnt.0;
        self.open(|_| ticnt.write(if ticks == 0 { 0 } else { TICNT_ON | (ticks.clamp(2, 128) - 1) }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_dates_reach_the_registers() {
        let leap_day = DateTime { year: 2024, month: 2, day: 29, hour: 23, minute: 59, second: 58 };
        assert_eq!(leap_day.to_bcd(), Ok([0x58, 0x59, 0x23, 0x29, 0x02, 0x24]));
        assert_eq!(DateTime::from_bcd([0x58, 0x59, 0x23, 0x29, 0x02, 0x24]), Ok(leap_day));
        for wrong in [
            DateTime { year: 2025, ..leap_day },
            DateTime { year: 1996, ..leap_day },
            DateTime { month: 0, ..leap_day },
        ] {
            assert_eq!(wrong.to_bcd(), Err(BadDate));
        }
        assert_eq!(DateTime::from_bcd([0x0A, 0, 0, 1, 1, 0]), Err(BadDate));
    }
}
