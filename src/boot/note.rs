//! What the small loader tells the full one, and itself after a reset.
//!
//! The two may be of different releases, so fields keep their places, and new ones take the spare words.

use crate::board::console::{self, Backlog};
use crate::board::{Board, FromSmall, HandedOver, Started, ram};
use stepstone_fast::crc::crc32;
use stepstone_hal::cpu;
use stepstone_hal::watchdog::ResetCause;
use stepstone_rt::{Source, layout};
use zerocopy::{Immutable, IntoBytes};

/// A copy of a loader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loader {
    /// The small one, in its own boot.
    Small = 1 << 0,
    /// The full one in loader slot 1.
    Slot1 = 1 << 1,
    /// The full one in loader slot 2.
    Slot2 = 1 << 2,
    /// The full one behind the small one, in NOR or RAM.
    Behind = 1 << 3,
}

impl Loader {
    /// How the log calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "The small loader",
            Self::Slot1 => "Loader slot 1",
            Self::Slot2 => "Loader slot 2",
            Self::Behind => "The full loader",
        }
    }
}

/// The loaders that have hung or crashed since the board last came up.
#[derive(Clone, Copy)]
pub struct Failed(pub(super) u32);

impl Failed {
    /// Whether `loader` is one of them.
    pub fn has(self, loader: Loader) -> bool {
        self.0 & loader as u32 != 0
    }
}

/// What the full loader is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// Boot as the settings say.
    Boot = 0,
    /// Show the prompt: the small loader has tried to boot, or was stopped.
    Prompt = 1,
}

/// Bytes in the small loader's MiB: their address, and how many.
type Piece = [u32; 2];

/// The note, which is kept in the runtime's mailbox behind its CRC-32.
#[derive(Clone, Copy, Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct Note {
    /// The [`Loader`] that is at work with nobody at the board, or 0.
    pub(super) running: u32,
    /// Those that have failed before it.
    pub(super) failed: u32,
    request: u32,
    source: u32,
    cause: u32,
    earlier_ms: u32,
    stopped_ms: u32,
    built_with: u32,
    slot_offset: u32,
    rate: u32,
    small: Piece,
    typed: [Piece; 2],
    unsent: [Piece; 2],
    slot_flips: u32,
    spare: [u32; 11],
}

/// SDRAM holds noise after power-on, so only the CRC tells that there is a note.
#[repr(C)]
struct Sealed {
    crc: u32,
    note: Note,
}

impl Note {
    /// A note that only says who is at work.
    pub(super) fn of(running: Loader, failed: Failed) -> Self {
        Self { running: running as u32, failed: failed.0, ..Self::default() }
    }

    /// Adds how many bits had to be repaired in the slot that is being started.
    pub(super) fn with_slot_flips(self, slot_flips: u32) -> Self {
        Self { slot_flips, ..self }
    }

    /// Those bits, unless this loader runs only because a newer one failed, and so must not replace that.
    pub fn flips_to_refresh(&self) -> u32 {
        if self.failed == 0 { self.slot_flips } else { 0 }
    }

    /// Adds what the full loader needs to go on. This ends the small loader's use of the console.
    pub(super) fn handing_over(
        self,
        board: &Board,
        request: Request,
        built_with: u32,
        slot_offset: u32,
    ) -> Self {
        let piece = |bytes: &[u8]| [bytes.as_ptr() as u32, bytes.len() as u32];
        let Backlog { rate, typed, unsent } = console::backlog();
        Self {
            request: request as u32,
            source: board.started.source as u32,
            cause: board.started.cause as u32,
            earlier_ms: board.uptime_ms(),
            stopped_ms: board.started.stopped_ms,
            built_with,
            slot_offset,
            rate,
            small: piece(layout::flat_image().unwrap_or_default()),
            typed: typed.map(piece),
            unsent: unsent.map(piece),
            ..self
        }
    }

    /// The note that the small loader left as it started this program.
    pub fn received() -> Option<Self> {
        Self::read().filter(|_| stepstone_rt::boot_source() == Source::Chained)
    }

    /// What the full loader is to do.
    pub fn request(&self) -> Request {
        if self.request == Request::Prompt as u32 { Request::Prompt } else { Request::Boot }
    }

    /// What a [`Note::received`] says of the small loader. Its console's bytes last until the heap is set up.
    pub fn handed_over(&self) -> HandedOver {
        let bytes = |[address, length]: Piece| -> &'static [u8] {
            let (own, start) = (ram::small_loaders(), address as usize);
            if !own.contains(&start) || length as usize > own.end - start {
                return &[];
            }
            // SAFETY: this is mapped RAM, which the program that owned it has left for good.
            unsafe { core::slice::from_raw_parts(start as *const u8, length as usize) }
        };
        let source = [Source::Nand, Source::Nor].into_iter().find(|&source| source as u32 == self.source);
        let causes = [ResetCause::PowerOn, ResetCause::WakeUp, ResetCause::Watchdog];
        let slot = [(Loader::Slot1, 1), (Loader::Slot2, 2)]
            .into_iter()
            .find(|&(slot, _)| slot as u32 == self.running);
        HandedOver {
            started: Started {
                source: source.unwrap_or(Source::Ram),
                cause: causes
                    .into_iter()
                    .find(|&cause| cause as u32 == self.cause)
                    .unwrap_or(ResetCause::Unknown),
                earlier_ms: self.earlier_ms,
                stopped_ms: self.stopped_ms,
            },
            from_small: FromSmall {
                image: bytes(self.small),
                built_with: self.built_with,
                slot: slot.map(|(_, number)| (number, self.slot_offset)),
            },
            backlog: Backlog {
                rate: self.rate,
                typed: self.typed.map(bytes),
                unsent: self.unsent.map(bytes),
            },
        }
    }

    pub(super) fn read() -> Option<Self> {
        // SAFETY: the mailbox is aligned and large enough, and any bytes are a valid `Sealed`.
        let Sealed { crc, note } = unsafe { (layout::mailbox().start as *const Sealed).read_volatile() };
        (crc == crc32(note.as_bytes())).then_some(note)
    }

    pub(super) fn write(self) {
        let place = layout::mailbox().start;
        // SAFETY: the mailbox is aligned and large enough, and nothing else uses it.
        unsafe { (place as *mut Sealed).write_volatile(Sealed { crc: crc32(self.as_bytes()), note: self }) };
        // A reset loses what is only in the cache.
        cpu::flush_range(place, size_of::<Sealed>());
    }
}
