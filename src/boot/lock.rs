//! A locked console: `bootdelay=-2`, `bootstopkey` and `bootstopkeysha256`.
//!
//! The lock holds only after a start from NAND. Whoever can move the switch to NOR, or start a loader in RAM, has the
//! board in hand already, and that is also the way back for an owner who has lost the key.

use super::stop::{self, LISTEN_MS};
use super::{Error, flash};
use crate::board::{Board, console};
use crate::println;
use stepstone_hal::time::Instant;
use stepstone_rt::Source;
use stepstone_shell::StopKey;
use stepstone_storage::settings::Loaded;

/// The settings that hold a stop key: the plain one, and the hashed one.
pub const STOP_KEYS: [&str; 2] = ["bootstopkey", "bootstopkeysha256"];

fn is_set(board: &Board, name: &str) -> bool {
    board.started.source == Source::Nand && board.settings.get(name).is_some()
}

fn has_stop_key(board: &Board) -> bool {
    STOP_KEYS.into_iter().any(|name| is_set(board, name))
}

/// Whether ordinary keys, Ctrl-C and the buttons leave the boot alone.
pub fn is_locked(board: &Board) -> bool {
    has_stop_key(board) || (is_set(board, "bootdelay") && stop::delay(board).is_some_and(|delay| delay < -1))
}

/// Whether the board starts only what is signed, which the small loader cannot check.
pub fn wants_signatures(board: &Board) -> bool {
    is_set(board, "trusted_key")
}

/// Whether the small loader must neither show its prompt nor be kept from starting the full one.
pub fn shuts_small_loader(board: &Board) -> bool {
    is_locked(board) || wants_signatures(board)
}

/// Whether the board may have lost its trusted key with its settings. Any board with a key boots a FIT image.
pub fn may_have_lost_key(board: &mut Board, settings: Option<Loaded>) -> bool {
    settings.is_some_and(|settings| settings.are_lost())
        && board.started.source == Source::Nand
        && !board.taken_over.is_something()
        && flash::is_fit_next(board)
}

/// What the small loader does instead of showing its prompt.
pub fn stay_shut() -> ! {
    println!("This board is locked. Set switch S2 to NOR to get in");
    loop {
        console::sleep();
    }
}

/// Gives the owner `seconds` to type a stop key, and fails if one comes.
pub fn count_down(board: &mut Board, seconds: u32) -> Result<(), Error> {
    if seconds > 0 {
        println!("Autoboot in {} seconds", seconds);
    }
    let deadline = Instant::now().plus_ms(seconds.saturating_mul(1000).max(LISTEN_MS));
    if hears_stop_key(board, deadline) { Err(Error::StoppedByKey) } else { Ok(()) }
}

/// Whether the prompt may be shown. A boot that has failed must not open it, so this waits for any stop key.
pub fn await_owner(board: &mut Board, deadline: Instant) -> bool {
    if board.owner_is_here || !has_stop_key(board) {
        return true;
    }
    println!("The console is locked; type the stop key");
    hears_stop_key(board, deadline)
}

fn hears_stop_key(board: &mut Board, deadline: Instant) -> bool {
    let [plain, hashed] = STOP_KEYS.map(|name| board.settings.get(name));
    // Linux may have stored a key that nothing can match. The lock holds then too.
    let mut key = StopKey::new(plain, hashed).inspect_err(console::report).ok();
    while !deadline.has_passed() {
        if console::read_within(0).zip(key.as_mut()).is_some_and(|(byte, key)| key.hear(byte)) {
            board.owner_is_here = true;
            return true;
        }
        // One byte to a tick, which slows guessing down.
        console::sleep();
    }
    false
}
