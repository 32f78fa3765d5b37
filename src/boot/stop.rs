//! Stopping the boot that happens by itself, with a key on the console or button K1.

use super::Error;
use crate::board::{Board, console};
use crate::{print, println};
use stepstone_io::number::decimal;

/// A held key repeats at least 20 times a second, so listening until this long after start-up cannot miss it.
pub const LISTEN_MS: u32 = 50;

/// Fails if the boot is running by itself and someone wants the prompt. It comes before every step of no return.
pub fn last_chance(board: &mut Board) -> Result<(), Error> {
    if board.unattended { listen_until(board, LISTEN_MS) } else { Ok(()) }
}

/// The value of `bootdelay`, if it is a number.
pub fn delay(board: &Board) -> Option<i32> {
    let text = board.settings.get("bootdelay")?.trim_ascii();
    let digits = text.strip_prefix('-');
    let seconds = i32::try_from(decimal(digits.unwrap_or(text))?).ok()?;
    Some(if digits.is_some() { -seconds } else { seconds })
}

/// Whether K1 is pressed on a board that is not locked. Unlike a key, that cannot be noise.
pub fn k1_stops(board: &mut Board) -> bool {
    let stops = !console::is_deaf() && board.k1_is_pressed();
    board.owner_is_here |= stops;
    stops
}

/// Counts the seconds down, and ends early for a key.
pub fn count_down(board: &mut Board, seconds: u32) {
    if seconds > 0 {
        print!("Hit any key to stop autoboot:");
        for left in (1..=seconds).rev() {
            print!(" {}", left);
            if listen_until(board, board.uptime_ms().saturating_add(1000)).is_err() {
                break;
            }
        }
        println!();
    }
}

/// Waits until this uptime, and fails as soon as someone wants the prompt.
pub fn listen_until(board: &mut Board, ms: u32) -> Result<(), Error> {
    if console::is_deaf() {
        return Ok(());
    }
    while !k1_stops(board) && !console::has_key() {
        if board.uptime_ms() >= ms {
            return Ok(());
        }
        console::sleep();
    }
    board.started.stopped_ms = board.uptime_ms();
    Err(Error::StoppedByKey)
}

/// Drops the keys that stopped the boot, unless they are the start of a script.
pub fn drop_keys(board: &Board) {
    if console::has_input() {
        // The rest of a line that is already on its way takes a moment.
        while board.uptime_ms() < board.started.stopped_ms.saturating_add(LISTEN_MS) {
            console::sleep();
        }
        console::drop_unfinished_line();
    }
}
