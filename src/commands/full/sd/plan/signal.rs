//! How an install tells its state to someone without a serial cable.

use crate::board::panel::set_leds;
use stepstone_hal::gpio::{Level, Output};
use stepstone_hal::time::delay_ms;
use stepstone_storage::boards::Model;

const WORKING: u8 = 0b0110;
const DONE: u8 = 0b1111;
const FAILED: u8 = 0b1001;

const SHORT_BEEP_MS: u32 = 100;
const LONG_BEEP_MS: u32 = 500;

/// Lights the two inner LEDs.
pub fn working(model: &Model) {
    set_leds(model, WORKING);
}

/// All four LEDs and one short beep, or the two outer ones and three long beeps.
pub fn finished(model: &Model, succeeded: bool, beeper: Option<&mut Output>) {
    let (leds, beeps, length) = if succeeded { (DONE, 1, SHORT_BEEP_MS) } else { (FAILED, 3, LONG_BEEP_MS) };
    set_leds(model, leds);
    let Some(beeper) = beeper else { return };
    for _ in 0..beeps {
        beeper.set(Level::High);
        delay_ms(length);
        beeper.set(Level::Low);
        delay_ms(SHORT_BEEP_MS);
    }
}
