//! The boot that happens by itself.

use super::Shell;
use crate::board::Board;
use crate::boot::stop::{self, LISTEN_MS};
use crate::boot::{PLAIN_COMMAND, flash};
use crate::commands::{Failure, Scripts, Unknown};
use crate::println;

impl Shell {
    /// Waits `bootdelay` seconds and runs `bootcmd`, unless a key or button K1 is pressed first.
    pub fn autoboot(&self, board: &mut Board) {
        let Some(command) = board.settings.get("bootcmd") else { return };
        if board.settings.get("bootdelay").is_some_and(|delay| delay.trim_ascii() == "-1") {
            return;
        }
        let is_plain = command == PLAIN_COMMAND;
        stop::count_down(board, board.settings.decimal("bootdelay").unwrap_or(0));
        board.unattended = true;
        let outcome = if is_plain { boot_plainly(board) } else { self.run_bootcmd(board) };
        outcome.unwrap_or_else(Failure::report);
        board.unattended = false;
    }

    fn run_bootcmd(&self, board: &mut Board) -> Result<(), Failure> {
        stop::listen_until(board, LISTEN_MS)?;
        match self.run_variable(board, "bootcmd") {
            // A board that has lost its full loader must still come up.
            Err(failure) if matches!(failure.get(), Some(Unknown::NotInSmall(..))) => {
                failure.report();
                println!("Booting the installed kernel instead");
                boot_plainly(board)
            }
            outcome => outcome,
        }
    }
}

/// This boot is sure to reach [`stop::last_chance`], so it may start before the listening is over.
fn boot_plainly(board: &mut Board) -> Result<(), Failure> {
    stop::listen_until(board, 0)?;
    Ok(flash::installed(board)?)
}
