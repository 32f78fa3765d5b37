//! The boot that happens by itself, and how a system on trial is counted whatever `bootcmd` does.

use super::{Shell, conclude};
use crate::board::{Board, console};
use crate::boot::stop::{self, LISTEN_MS};
use crate::boot::{PLAIN_COMMAND, flash, lock};
use crate::commands::{Failure, Scripts};
use crate::println;
use stepstone_storage::boot_count;
use stepstone_storage::slots::{self, Attempt, Slot};

impl<const FULL: bool> Shell<FULL> {
    /// Runs `preboot`, waits `bootdelay` seconds and runs `bootcmd`, unless someone who may stop it does.
    pub fn autoboot(&self, board: &mut Board) {
        console::set_deaf(lock::is_locked(board));
        self.unattended(board, &mut |board| {
            // K1 skips it, so that a `preboot` which never ends can be mended.
            if FULL && board.settings.get("preboot").is_some() && !stop::k1_stops(board) {
                let outcome = self.run_variable(board, "preboot");
                conclude(board, outcome);
                if board.script.is_aborted() && !console::is_deaf() {
                    return Ok(());
                }
                board.script.begin_line();
            }
            if board.settings.get("bootcmd").is_none() || stop::delay(board) == Some(-1) {
                return Ok(());
            }
            let seconds = stop::delay(board).unwrap_or(0);
            match u32::try_from(seconds) {
                Ok(seconds) if !console::is_deaf() => stop::count_down(board, seconds),
                Ok(seconds) if FULL => lock::count_down(board, seconds)?,
                _ => {}
            }
            // The plain boot is sure to reach `last_chance`, so it may start before the listening is over.
            stop::listen_until(board, if is_plain(board) { 0 } else { LISTEN_MS })?;
            self.boot(board)
        });
    }

    /// Boots after `bootretry`, deaf to whatever stopped the boot before.
    pub(super) fn boot_again(&self, board: &mut Board) {
        console::set_deaf(true);
        self.unattended(board, &mut |board| self.boot(board));
    }

    fn unattended(&self, board: &mut Board, work: &mut dyn FnMut(&mut Board) -> Result<(), Failure>) {
        board.script.begin_line();
        board.unattended = true;
        let outcome = work(board);
        conclude(board, outcome);
        board.unattended = false;
    }

    /// Counts the boot if a system is on trial, and runs `bootcmd` or, once the tries have run out, `altbootcmd`.
    pub(super) fn count_and_boot(&self, board: &mut Board) -> Result<(), Failure> {
        // The small loader reads a slot only by `bootnand`, which counts for itself.
        if !FULL {
            return self.run_boot_script(board, false);
        }
        let is_on_trial = boot_count::is_counting(&board.settings);
        if is_on_trial {
            // Asking for the prompt must not cost a try.
            stop::last_chance(board)?;
        }
        if !board.has_slots().unwrap_or(false) {
            let is_over = is_on_trial
                && boot_count::count(board.flash.chip()?, &mut board.settings).unwrap_or_else(|error| {
                    console::report(&error);
                    false
                });
            return self.run_boot_script(board, is_over);
        }
        if board.settings.get("BOOT_ORDER").is_some() {
            println!("BOOT_ORDER is not used: boot_slot chooses. Give RAUC bootloader=custom");
        }
        let is_over = is_on_trial && !slots::upcoming(&board.settings).is_trial();
        let attempt = slots::choose(board.flash.chip()?, &mut board.settings);
        let (outcome, attempt) = self.boot_slot(board, attempt, is_over);
        if outcome.is_ok() || is_plain(board) || board.script.is_aborted() {
            return outcome;
        }
        // A script can fail for many reasons. Only a kernel that fails its checks costs a slot its place.
        let Err(error) = flash::read(board, board.slot_kernel(attempt.slot)?) else { return outcome };
        let Some(other) = slots::fall_back(board.flash.chip()?, &mut board.settings, attempt) else {
            return outcome;
        };
        console::report(&error);
        self.boot_slot(board, other, false).0
    }

    /// Runs the boot script with `kernel` and `root` meaning the attempt's slot. Also returns the last attempt made.
    fn boot_slot(
        &self,
        board: &mut Board,
        attempt: Attempt,
        is_over: bool,
    ) -> (Result<(), Failure>, Attempt) {
        flash::announce(attempt);
        // They differ only if the choice could not be saved. One letter replaces another, so there is room.
        let saved = Some(Slot::booting(&board.settings)).filter(|&saved| saved != attempt.slot);
        if saved.is_some() {
            let _ = attempt.slot.set_booting(&mut board.settings);
        }
        board.attempt = Some(attempt);
        let outcome = self.run_boot_script(board, is_over);
        if let Some(saved) = saved {
            let _ = saved.set_booting(&mut board.settings);
        }
        (outcome, board.attempt.take().unwrap_or(attempt))
    }

    fn run_boot_script(&self, board: &mut Board, is_over: bool) -> Result<(), Failure> {
        let name = if FULL && is_over && board.settings.get("altbootcmd").is_some() {
            println!("bootlimit is used up; running altbootcmd");
            "altbootcmd"
        } else if is_plain(board) {
            return Ok(flash::installed(board)?);
        } else {
            "bootcmd"
        };
        self.lacked.set(false);
        let outcome = self.run_variable(board, name);
        if FULL || !self.lacked.get() || !board.unattended || board.script.is_aborted() {
            return outcome;
        }
        // A board that has lost its full loader must still come up.
        conclude(board, outcome);
        println!("Booting the installed kernel instead");
        Ok(flash::installed(board)?)
    }
}

fn is_plain(board: &Board) -> bool {
    board.settings.get("bootcmd") == Some(PLAIN_COMMAND)
}
