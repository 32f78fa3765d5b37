//! The slots' state, and how it is kept in the settings.

use crate::partitions::{self, Slot, Table};
use crate::settings::{self, Settings};
use stepstone_nand::{Chip, Geometry};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

const BOOT_SLOT: &str = "boot_slot";
const ON_TRIAL: &str = "upgrade_available";
const TRIES: &str = "bootcount";
const LIMIT: &str = "bootlimit";
const DEFAULT_LIMIT: u32 = 3;

/// What a save of the state writes. `mtdparts` goes with it, since the slots mean nothing without it.
const VARIABLES: [&str; 11] = [
    "slot_a_kernel",
    "slot_a_root",
    "slot_a_dropped",
    "slot_b_kernel",
    "slot_b_root",
    "slot_b_dropped",
    BOOT_SLOT,
    ON_TRIAL,
    TRIES,
    LIMIT,
    "mtdparts",
];
const NOTES_PER_SLOT: usize = 3;

impl<'a> Table<'a> {
    /// The partitions that the settings give. With two slots, `kernel` and `root` are those of the one in use.
    pub fn of(settings: &'a Settings, geometry: Geometry) -> Result<Self, partitions::Error> {
        let mut table = Self::parse(settings.mtdparts(geometry), geometry)?;
        // A boot makes many tables, and most boards need none of the slots' settings.
        if table.partitions().iter().any(|partition| partition.area.slot.is_some()) {
            table.booting = Slot::booting(settings);
        }
        Ok(table)
    }
}

impl Slot {
    /// The slot in use: the one on trial, or else the confirmed one.
    pub fn booting(settings: &Settings) -> Self {
        State::of(settings).booting
    }

    /// Makes this the slot in use, without saving that.
    pub fn set_booting(self, settings: &mut Settings) -> Result<(), settings::Error> {
        settings.set(BOOT_SLOT, if self == Self::A { "a" } else { "b" })
    }

    /// The slot that an update goes to: the one that is not the last confirmed.
    pub fn idle(settings: &Settings) -> Self {
        State::of(settings).idle()
    }
}

/// Why a slot was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its tries ran out before Linux confirmed it.
    Unconfirmed,
    /// Its kernel could not be read, or failed its checks.
    Damaged,
}

impl Fault {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::Unconfirmed => "was dropped: not confirmed within its tries",
            Self::Damaged => "was dropped: its kernel failed its checks",
        }
    }
}

/// How far the update of a kernel or a root has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Written {
    #[default]
    Untouched,
    Partial,
    New,
}

/// What is known against a slot. One without notes is whole, and can be fallen back on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Notes {
    /// The kernel, then the root.
    pub halves: [Written; 2],
    pub dropped: Option<Fault>,
}

impl Notes {
    pub fn is_partial(self) -> bool {
        self.halves.contains(&Written::Partial)
    }
}

/// Everything that the boot choice depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State {
    pub booting: Slot,
    /// During a trial, the tries used.
    pub tries: Option<u32>,
    pub limit: u32,
    pub notes: [Notes; 2],
}

impl State {
    pub fn of(settings: &Settings) -> Self {
        let mut notes = [Notes::default(); 2];
        for (index, name) in VARIABLES[..2 * NOTES_PER_SLOT].iter().enumerate() {
            let Some(value) = settings.get(name) else { continue };
            let notes = &mut notes[usize::from(index >= NOTES_PER_SLOT)];
            match notes.halves.get_mut(index % NOTES_PER_SLOT) {
                Some(half) => *half = if value == "new" { Written::New } else { Written::Partial },
                None => {
                    notes.dropped = Some(if value == "damaged" { Fault::Damaged } else { Fault::Unconfirmed })
                }
            }
        }
        let named = settings.get(BOOT_SLOT).map(str::trim_ascii);
        let mut booting = if matches!(named, Some("b" | "B")) { Slot::B } else { Slot::A };
        let on_trial = settings.decimal(ON_TRIAL).is_some_and(|flag| flag != 0);
        // Linux may leave settings that disagree, and here alone it is decided what they mean.
        if on_trial {
            // Whoever starts a trial vouches for the slot.
            notes[booting as usize] = Notes::default();
        } else if notes[booting as usize].is_partial() && !notes[booting.other() as usize].is_partial() {
            booting = booting.other();
        }
        Self {
            booting,
            tries: on_trial.then(|| settings.decimal(TRIES).unwrap_or(0)),
            limit: settings.decimal(LIMIT).filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT),
            notes,
        }
    }

    pub fn idle(&self) -> Slot {
        if self.tries.is_some() { self.booting } else { self.booting.other() }
    }

    pub fn put(&self, settings: &mut Settings) -> Result<(), settings::Error> {
        for (notes, names) in self.notes.iter().zip(VARIABLES.as_chunks::<NOTES_PER_SLOT>().0) {
            for (half, name) in notes.halves.iter().zip(names) {
                settings.set(name, ["", "partial", "new"][*half as usize])?;
            }
            settings.set(
                names[2],
                notes.dropped.map_or("", |fault| ["unconfirmed", "damaged"][fault as usize]),
            )?;
        }
        self.booting.set_booting(settings)?;
        settings.set_decimal(ON_TRIAL, self.tries.is_some().into())?;
        settings.set_decimal(TRIES, self.tries.unwrap_or(0))?;
        settings.set_decimal(LIMIT, self.limit)
    }

    /// Makes this the state, in flash and in `settings`, or in neither. Other unsaved changes stay unsaved.
    pub fn commit(&self, chip: &mut dyn Chip, settings: &mut Settings) -> Result<(), settings::Error> {
        let before = Self::of(settings);
        let outcome = self.put(settings).and_then(|()| settings::save_only(chip, settings, &VARIABLES));
        if outcome.is_err() {
            before.put(settings)?;
        }
        outcome
    }
}

/// What the settings say of a slot. Whether its kernel is sound is for its checksum to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It boots, and nothing is counted.
    Confirmed,
    /// It boots until Linux confirms it or the tries run out.
    OnTrial {
        /// The tries used.
        tries: u32,
        /// The tries allowed.
        limit: u32,
    },
    /// It boots if the other fails.
    Standby,
    /// An install into it did not finish, or Linux has marked it bad.
    Partial,
    /// Half of an update is in it.
    HalfUpdated,
    /// It was given up.
    Dropped(Fault),
}

impl Status {
    /// The status of `slot`.
    pub fn of(settings: &Settings, slot: Slot) -> Self {
        let state = State::of(settings);
        let notes = state.notes[slot as usize];
        match (state.tries, notes.dropped) {
            _ if notes.is_partial() => Self::Partial,
            (Some(tries), _) if slot == state.booting => Self::OnTrial { tries, limit: state.limit },
            (_, Some(fault)) => Self::Dropped(fault),
            _ if slot == state.booting => Self::Confirmed,
            _ if notes == Notes::default() => Self::Standby,
            _ => Self::HalfUpdated,
        }
    }
}

impl uDisplay for Status {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match *self {
            Self::Confirmed => "is confirmed",
            Self::OnTrial { tries, limit } => {
                return uwrite!(f, "is on trial, {} of {} tries used", tries, limit);
            }
            Self::Standby => "is on standby",
            Self::Partial => "is partly written",
            Self::HalfUpdated => "has half an update",
            Self::Dropped(fault) => fault.text(),
        })
    }
}
