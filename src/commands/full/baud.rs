//! Trying a baud rate before it becomes a setting, since a rate that the cable cannot carry would hide the console.

use crate::board::console;
use crate::commands::Failure;
use crate::{errors, println};
use stepstone_hal::time::Instant;
use stepstone_hal::uart::Baud;
use stepstone_shell::TRY_RATE;

/// Long enough for a person to find the rate in a terminal's menu.
const PATIENCE_MS: u32 = 30_000;
/// What was typed at the old rate has all arrived after this much silence.
const SETTLE_MS: u32 = 20;

errors! {
    enum Error {
        NoAnswer(rate: u32) => "no Enter came at {} baud, so baudrate is unchanged; can the cable carry that rate?",
    }
}

/// Switches the console to `rate`, and back again unless Enter arrives at it.
pub fn try_rate(rate: u32) -> Result<(), Failure> {
    let usual = console::rate();
    Baud::new(rate)?;
    if rate == usual {
        return Ok(());
    }
    println!("Switch to {} {}", rate, TRY_RATE);
    console::drain();
    let deadline = Instant::now().plus_ms(PATIENCE_MS);
    while !deadline.has_passed() && console::read_within(SETTLE_MS).is_some() {}
    console::set_rate(rate)?;
    let answered = core::iter::from_fn(|| console::read_key_by(deadline)).any(|key| key == b'\n');
    // The line's errors during the change are no reason to doubt the next command.
    console::take_loss();
    if !answered {
        console::set_rate(usual)?;
        return Err(Error::NoAnswer(rate).into());
    }
    Ok(())
}
