//! Which slot to boot.

use super::state::{Fault, Notes, State};
use crate::partitions::Slot;
use crate::settings::Settings;
use stepstone_nand::Chip;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// A slot to load and start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The slot.
    pub slot: Slot,
    /// Why this one.
    pub reason: Reason,
    /// The other slot has failed in this boot, so there is nothing left to fall back on.
    is_last: bool,
}

/// Why a slot was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is the confirmed one.
    Confirmed,
    /// It is on trial, and this try has been counted.
    Trial {
        /// Which try this is, from 1.
        number: u32,
        /// The tries allowed.
        limit: u32,
    },
    /// The other slot was given up, in this boot or an earlier one.
    OtherDropped(Fault),
    /// The other slot is on trial, but the try could not be counted, so it might never end.
    CannotCount,
    /// It has no tries left or is not confirmed, but the other is worse.
    LastResort,
}

impl Attempt {
    /// A slot that a user boots by name: nothing is counted, and nothing is fallen back on.
    pub fn chosen_by_hand(slot: Slot) -> Self {
        Self { slot, reason: Reason::Confirmed, is_last: true }
    }

    /// Whether the kernel must start under the watchdog.
    pub fn is_trial(&self) -> bool {
        matches!(self.reason, Reason::Trial { .. })
    }
}

/// What the next boot will try first. It changes nothing.
pub fn upcoming(settings: &Settings) -> Attempt {
    advance(&mut State::of(settings))
}

/// Chooses the slot to boot. A trial is counted in flash before it starts; a confirmed boot writes nothing.
pub fn choose(chip: &mut dyn Chip, settings: &mut Settings) -> Attempt {
    let mut state = State::of(settings);
    let was_on_trial = state.tries.is_some();
    let attempt = advance(&mut state);
    // A rollback that is not saved still happens: the next boot finds the same facts.
    if was_on_trial && state.commit(chip, settings).is_err() && attempt.is_trial() {
        return Attempt { slot: attempt.slot.other(), reason: Reason::CannotCount, is_last: false };
    }
    attempt
}

/// Takes back the try that [`choose`] has counted, because its kernel was never started.
pub fn give_back_try(chip: &mut dyn Chip, settings: &mut Settings) {
    let mut state = State::of(settings);
    state.tries = state.tries.map(|tries| tries.saturating_sub(1));
    // If this is not saved, the trial only ends a boot sooner.
    let _ = state.commit(chip, settings);
}

/// The rule for which slot boots, with what that boot does to the state.
fn advance(state: &mut State) -> Attempt {
    match state.tries {
        Some(tries) if tries < state.limit => {
            state.tries = Some(tries + 1);
            let reason = Reason::Trial { number: tries + 1, limit: state.limit };
            return Attempt { slot: state.booting, reason, is_last: false };
        }
        Some(_) => give_up(state, state.booting, Fault::Unconfirmed),
        None => {}
    }
    attempt(state, state.booting, false)
}

/// Gives up the slot whose kernel could not be loaded, and chooses the other if it can be booted.
pub fn fall_back(chip: &mut dyn Chip, settings: &mut Settings, failed: Attempt) -> Option<Attempt> {
    let mut state = State::of(settings);
    let other = failed.slot.other();
    let notes = state.notes[other as usize];
    if failed.is_last || notes.is_partial() {
        return None;
    }
    // With both kernels damaged, the blame would otherwise be passed back and forth at every boot.
    if state.tries.is_some() || notes.dropped != Some(Fault::Damaged) {
        give_up(&mut state, failed.slot, Fault::Damaged);
        // If this is not saved, the next boot finds the same facts and comes to the same choice.
        let _ = state.commit(chip, settings);
    }
    state.notes[failed.slot as usize].dropped = Some(Fault::Damaged);
    Some(attempt(&state, other, true))
}

fn give_up(state: &mut State, slot: Slot, fault: Fault) {
    state.notes[slot as usize].dropped = Some(fault);
    state.tries = None;
    if !state.notes[slot.other() as usize].is_partial() {
        state.booting = slot.other();
    }
}

fn attempt(state: &State, slot: Slot, is_last: bool) -> Attempt {
    let reason = if state.notes[slot as usize] == Notes::default() {
        state.notes[slot.other() as usize].dropped.map_or(Reason::Confirmed, Reason::OtherDropped)
    } else {
        Reason::LastResort
    };
    Attempt { slot, reason, is_last }
}

impl uDisplay for Attempt {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "slot {}", self.slot.letter())?;
        let why = match self.reason {
            Reason::Confirmed => return Ok(()),
            Reason::Trial { number, limit } => return uwrite!(f, ", trial {} of {}", number, limit),
            Reason::LastResort => {
                return f.write_str(", unconfirmed, as a last resort");
            }
            Reason::OtherDropped(fault) => fault.text(),
            Reason::CannotCount => "cannot be tried: the settings cannot be saved",
        };
        uwrite!(f, "; slot {} {}", self.slot.other().letter(), why)
    }
}
