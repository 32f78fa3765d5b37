//! Pulse-width modulation: timers 0 to 3 drive GPB0 to GPB3. The Mini2440's buzzer is on GPB0.

use crate::gpio::{Function, Level, Output, Pin, PinId, Port};
use crate::timer::{BadPeriod, Timer};
use core::convert::Infallible;
use embedded_hal::pwm::{ErrorType, SetDutyCycle};

/// Why a PWM output could not be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// Timer n drives only GPBn.
    WrongPin,
    /// The timer cannot count this period.
    Period(BadPeriod),
}

/// A pin that is high for a part of each period.
pub struct Pwm {
    timer: Timer,
    pin: Output,
}

impl Pwm {
    /// Starts with the pin low all the time.
    pub fn new(mut timer: Timer, pin: Pin, period_us: u32) -> Result<Self, Error> {
        if pin.id() != PinId::new(Port::B, timer.index() as u8) {
            return Err(Error::WrongPin);
        }
        timer.start(period_us).map_err(Error::Period)?;
        Ok(Self { timer, pin: pin.into_output(Level::Low) })
    }
}

impl ErrorType for Pwm {
    type Error = Infallible;
}

impl SetDutyCycle for Pwm {
    fn max_duty_cycle(&self) -> u16 {
        self.timer.counts().min(u16::MAX.into()) as u16
    }

    fn set_duty_cycle(&mut self, duty: u16) -> Result<(), Infallible> {
        // The timer always makes two edges a period, so the port holds the two extremes.
        if duty == 0 || duty >= self.max_duty_cycle() {
            self.pin.reclaim((duty != 0).into());
        } else {
            self.timer.set_high_counts(duty.into());
            self.pin.0.set_function(Function::Peripheral);
        }
        Ok(())
    }
}
