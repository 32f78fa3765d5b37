//! The boot that happens by itself, and the ways to stop it.

pub mod flash;
pub mod linux;
pub mod log;
pub mod program;

use crate::board::Board;
use crate::shell::{self, Failed};
use crate::{console, print, println};
use stepstone_hal::gpio::Level;
use stepstone_hal::time::Instant;
use stepstone_rt::Source;
use stepstone_storage::settings::{self, Loaded};

/// A held key repeats at least 20 times a second, so listening until this long after start-up cannot miss it.
const LISTEN_MS: u32 = 50;

/// The one `bootcmd` that is sure to reach [`last_chance`], so it may start before the listening is over.
/// It runs without the shell, which would have to be unpacked first.
const USUAL_COMMAND: &str = "bootnand";

/// Rewrites settings that needed repair, before more bits flip than the ECC can mend.
pub fn repair_settings(board: &mut Board, loaded: Option<Loaded>) {
    if loaded.is_some_and(|loaded| loaded.needs_refresh())
        && let Ok(chip) = board.flash.chip()
        && settings::refresh(chip).map_err(Failed::from).is_ok()
    {
        println!("Settings rewritten");
    }
}

/// Waits `bootdelay` seconds and runs `bootcmd`, unless a key or button K1 is pressed first.
pub fn automatically(board: &mut Board) {
    // Only from NOR, so that a forgotten card cannot wipe a board.
    if stepstone_rt::boot_source() == Source::Nor
        && board.cables.card_switch.level() == Level::Low
        && stays_quiet_until(board, LISTEN_MS)
        && crate::commands::sd::unattended(board)
    {
        return;
    }
    let Some(command) = board.settings.get("bootcmd") else { return };
    if board.settings.get("bootdelay").is_some_and(|delay| delay.trim_ascii() == "-1") {
        return;
    }
    let is_usual = command == USUAL_COMMAND;
    count_down(board, board.settings.decimal("bootdelay").unwrap_or(0));
    board.unattended = true;
    // Whatever fails has said why.
    let _ = if is_usual {
        listen_until(board, 0).and_then(|()| flash::installed(board))
    } else {
        listen_until(board, LISTEN_MS).and_then(|()| shell::run_variable(board, "bootcmd"))
    };
    board.unattended = false;
    if console::has_input() {
        // The rest of a line that is already on its way takes a moment.
        stepstone_hal::time::delay_ms(LISTEN_MS);
        console::drop_unfinished_line();
    }
}

/// Fails if the boot is running by itself and someone wants the prompt. It comes before every step of no return.
pub fn last_chance(board: &Board) -> Result<(), Failed> {
    if board.unattended { listen_until(board, LISTEN_MS) } else { Ok(()) }
}

fn count_down(board: &Board, seconds: u32) {
    if seconds > 0 {
        print!("Hit any key to stop autoboot:");
        for left in (1..=seconds).rev() {
            print!(" {}", left);
            if !stays_quiet_until(board, Instant::now().as_ms().saturating_add(1000)) {
                break;
            }
        }
        println!();
    }
}

fn listen_until(board: &Board, ms: u32) -> Result<(), Failed> {
    if stays_quiet_until(board, ms) {
        return Ok(());
    }
    println!("Boot stopped by a key");
    Err(Failed)
}

fn stays_quiet_until(board: &Board, ms: u32) -> bool {
    while !is_stopped(board) {
        if Instant::now().as_ms() >= ms {
            return true;
        }
        console::sleep();
    }
    false
}

fn is_stopped(board: &Board) -> bool {
    console::has_key() || board.k1_is_pressed()
}
