//! Laying out the slots, and the steps of an update.

use super::Error;
use super::state::{Notes, State, Written};
use crate::loader::PARTITION_KIB;
use crate::partitions::{FIXED_END, KERNEL_SIZE, Slot, fixed_mtdparts};
use crate::settings::{self, Settings};
use stepstone_nand::{Chip, Geometry};
use ufmt::uwrite;

/// The two things that a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// Its kernel.
    Kernel,
    /// Its root file system.
    Root,
}

/// Sets `mtdparts` to two equal slots, with A confirmed. A's kernel and root start where the factory's do.
/// The full loader's partition comes last, so that it changes no number under Linux. On a board with a `panel`, one
/// for the splash follows.
pub fn set_layout(settings: &mut Settings, geometry: Geometry) -> Result<(), settings::Error> {
    const KIB: u32 = 1024;
    let (splash, splash_kib) = if settings.get("panel").is_some() { (",1m(splash)", KIB) } else { ("", 0) };
    let root = (((geometry.size() - FIXED_END - (PARTITION_KIB + splash_kib) * KIB) / 2 - KERNEL_SIZE)
        & !(geometry.block_size() - 1))
        / KIB;
    let mut value = heapless::String::<160>::new();
    uwrite!(
        value,
        "{}5m(kernel_a),{}k(root_a),5m(kernel_b),{}k(root_b),{}k(loader_slots){}",
        fixed_mtdparts(geometry),
        root,
        root,
        PARTITION_KIB,
        splash
    )
    .map_err(|_| settings::Error::Full)?;
    settings.set("mtdparts", &value)?;
    State { booting: Slot::A, tries: None, notes: Default::default(), ..State::of(settings) }.put(settings)
}

/// Gives a running board two slots, and saves that. What it had becomes slot A, whose root loses its second
/// half; if it `had_root`, slot B's root is that debris, and must be installed before B can be tried.
pub fn lay_out(chip: &mut dyn Chip, settings: &mut Settings, had_root: bool) -> Result<(), Error> {
    let mut changed = settings.clone();
    set_layout(&mut changed, chip.geometry())?;
    let mut state = State::of(&changed);
    if had_root {
        state.notes[Slot::B as usize].halves[Half::Root as usize] = Written::Partial;
    }
    state.commit(chip, &mut changed)?;
    settings.clone_from(&changed);
    Ok(())
}

/// Takes the idle slot out of use before half of it is overwritten. A trial of it ends.
pub(crate) fn begin(chip: &mut dyn Chip, settings: &mut Settings, half: Half) -> Result<(), Error> {
    let mut state = State::of(settings);
    let slot = state.idle();
    let notes = &mut state.notes[slot as usize];
    // An update that has begun must be able to end. Its first half has taken two of the saves.
    let is_second_half = notes.halves.contains(&Written::New);
    settings::require_saves(chip, settings::SAVES_PER_UPDATE - if is_second_half { 2 } else { 0 })?;
    if state.tries.take().is_some() {
        notes.halves = [Written::New; 2];
    }
    notes.halves[half as usize] = Written::Partial;
    notes.dropped = None;
    state.booting = slot.other();
    Ok(state.commit(chip, settings)?)
}

/// Notes that half of the idle slot is verified, and starts its trial if nothing is missing.
/// Returns the half that is.
pub(crate) fn finish(
    chip: &mut dyn Chip,
    settings: &mut Settings,
    half: Half,
    needs_root: bool,
) -> Result<Option<Half>, Error> {
    let mut state = State::of(settings);
    let halves = &mut state.notes[state.idle() as usize].halves;
    halves[half as usize] = Written::New;
    let missing = match *halves {
        [Written::New, Written::New] => None,
        [Written::New, Written::Untouched] if !needs_root => None,
        [Written::New, _] => Some(Half::Root),
        _ => Some(Half::Kernel),
    };
    if missing.is_none() {
        start_trial(&mut state);
    }
    state.commit(chip, settings)?;
    Ok(missing)
}

/// Whether the idle slot has the root of its update, so that installing a kernel starts its trial.
pub fn has_new_root(settings: &Settings) -> bool {
    let state = State::of(settings);
    state.tries.is_some() || state.notes[state.idle() as usize].halves[Half::Root as usize] == Written::New
}

/// Starts a trial of the idle slot as it is, with all its tries, and returns it.
pub fn try_idle(chip: &mut dyn Chip, settings: &mut Settings) -> Result<Slot, Error> {
    let mut state = State::of(settings);
    if state.notes[state.idle() as usize].is_partial() {
        return Err(Error::Partial(state.idle()));
    }
    start_trial(&mut state);
    state.commit(chip, settings)?;
    Ok(state.booting)
}

/// Confirms the slot that boots, as `fw_setenv upgrade_available 0` does under Linux, and returns it.
pub fn confirm(chip: &mut dyn Chip, settings: &mut Settings) -> Result<Slot, Error> {
    let before = State::of(settings);
    if before.tries == Some(0) {
        return Err(Error::NeverTried(before.booting));
    }
    let mut state = State { tries: None, ..before };
    state.notes[state.booting as usize] = Notes::default();
    if state != before {
        state.commit(chip, settings)?;
    }
    Ok(state.booting)
}

/// Ends any trial in favour of `confirmed`, and vouches for those halves of `slot` that were `written` afresh, the
/// kernel first. It is for a factory, which fills both slots and tries neither. Nothing is saved.
pub fn settle(
    settings: &mut Settings,
    confirmed: Slot,
    slot: Slot,
    written: [bool; 2],
) -> Result<(), settings::Error> {
    let mut state = State { booting: confirmed, tries: None, ..State::of(settings) };
    let notes = &mut state.notes[slot as usize];
    for (half, _) in notes.halves.iter_mut().zip(written).filter(|(_, is_written)| *is_written) {
        *half = Written::Untouched;
    }
    notes.dropped = notes.dropped.filter(|_| written != [true; 2]);
    state.put(settings)
}

fn start_trial(state: &mut State) {
    state.booting = state.idle();
    state.tries = Some(0);
    state.notes[state.booting as usize] = Notes::default();
}
