//! Falling back from a loader that hangs or crashes with nobody at the board.
//!
//! From the small loader's `main` until a kernel, a program or the prompt, the watchdog runs and the [`Note`] names
//! the loader that is at work. If the watchdog resets the board, the small loader finds that name and passes it over.
//! Nothing is written to flash, so every loader gets a fresh chance after the power has been off.

use super::note::{Failed, Loader, Note};
use crate::board::Board;
use stepstone_hal::watchdog::{self, ResetCause};

/// Longer than any step that neither waits nor looks for Ctrl-C, both of which feed the watchdog.
const TIMEOUT_MS: u32 = 10_000;

/// Learns what failed before the reset, and starts watching over the small loader.
pub fn begin(board: &mut Board) -> Failed {
    let before = Note::read().filter(|note| board.started.cause == ResetCause::Watchdog && note.running != 0);
    let failed = Failed(before.map_or(0, |note| note.failed | note.running));
    // After a second failure there is nothing left to try, and the crash report is of more use than another reset.
    if failed.has(Loader::Small) {
        end(board);
    } else {
        watch(board, Note::of(Loader::Small, failed));
    }
    failed
}

/// Starts watching over the loader that `note` names.
pub(super) fn watch(board: &mut Board, note: Note) {
    note.write();
    // The watchdog can count this far at every PCLK that the chip allows.
    let _ = board.watchdog.start(TIMEOUT_MS);
}

/// The loader has done its job: a kernel or a program is about to start, or the prompt to appear.
pub fn end(board: &mut Board) {
    board.watchdog.stop();
    Note::default().write();
}

#[stepstone_rt::hook]
fn after_crash() {
    const ALL_LEDS: u8 = 0b1111;
    if Note::read().is_some_and(|note| note.running != 0) {
        watchdog::reset();
    }
    stepstone_rt::board::set_leds(ALL_LEDS);
}
