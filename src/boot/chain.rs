//! The small loader's part in starting the full one: whether to, and from which copy.

use super::note::{Failed, Loader, Note, Request};
use super::{PLAIN_COMMAND, guard, lock, stop};
use crate::board::{Board, ram};
use crate::println;
use core::ops::Range;
use stepstone_formats::program::Header;
use stepstone_formats::program::loader::{LABEL_SIZE, Label};
use stepstone_hal::memory::NOR;
use stepstone_rt::{Source, layout};
use stepstone_storage::boot_count;
use stepstone_storage::loader::{Place, read_slot};
use stepstone_storage::partitions::Table;

/// What the small loader says whenever the full one is missed.
pub const HOW_TO_GET_IT: &str =
    "run stepstone flash loader, or loady stepstone-full.bin and type install loader";

/// The settings that only the full loader obeys, or has a word to say about.
const FULL_SETTINGS: [&str; 7] =
    ["panel", "preboot", "bootretry", "bootstopkey", "bootstopkeysha256", "trusted_key", "BOOT_ORDER"];

/// A full loader that this small one may start.
struct Copy {
    loader: Loader,
    label: Label,
    /// Where its label is: addresses if it is [`Loader::Behind`], and else NAND offsets.
    range: Range<u32>,
}

/// The full loaders that are left to try, the best first.
pub struct Chain {
    copies: heapless::Vec<Copy, 3>,
    /// The small loader's checksum.
    own: u32,
    failed: Failed,
}

impl Chain {
    /// Looks for labels, and says in the log what is amiss.
    pub fn find(board: &mut Board, failed: Failed) -> Self {
        let image = layout::flat_image().unwrap_or_default();
        let own = Header::read(image).map_or(0, |header| header.checksum);
        let mut chain = Self { copies: heapless::Vec::new(), own, failed };
        if failed.has(Loader::Small) {
            println!("{} hung or crashed", Loader::Small.name());
        }
        if board.k2_is_pressed() && !lock::shuts_small_loader(board) {
            println!("K2 is held: keeping to the small loader");
            return chain;
        }
        if let Some(copy) = behind(image.len()) {
            chain.offer(copy);
        }
        if let (Ok(table), Ok(chip)) =
            (Table::of(&board.settings, board.flash.geometry()), board.flash.chip())
        {
            for slot in Place::find(chip, &table).into_iter().flatten() {
                let loader = if slot.number == 1 { Loader::Slot1 } else { Loader::Slot2 };
                chain.offer(Copy { loader, label: slot.label, range: slot.range });
            }
        }
        chain.say_if_empty();
        chain
    }

    fn offer(&mut self, copy: Copy) {
        if self.failed.has(copy.loader) {
            println!("{} hung or crashed, and is passed over", copy.loader.name());
        } else if copy.label.starts_under(self.own) {
            // There are only three places.
            let _ = self.copies.push(copy);
        }
    }

    fn say_if_empty(&self) {
        if self.copies.is_empty() {
            println!("No full loader: {}", HOW_TO_GET_IT);
        }
    }

    /// Whether the boot is for the full loader. That is always correct, so any doubt means yes.
    pub fn is_needed(&self, board: &mut Board) -> bool {
        let Some(best) = self.copies.first() else { return false };
        let settings = &board.settings;
        best.label.built_with != self.own
            || self.failed.has(Loader::Small)
            // A kernel could land on a full loader that waits in RAM.
            || (best.loader == Loader::Behind && board.started.source == Source::Ram)
            || board.taken_over.is_something()
            || board.is_offered_a_card()
            || FULL_SETTINGS.iter().any(|name| settings.get(name).is_some())
            || (boot_count::is_counting(settings) && (settings.get("altbootcmd").is_some() || !board.has_slots().unwrap_or(false)))
            || settings.get("bootcmd") != Some(PLAIN_COMMAND)
            || settings.get("bootdelay").is_some_and(|delay| delay.trim_ascii() != "0")
            || super::flash::is_fit_next(board)
            || stop::listen_until(board, 0).is_err()
    }

    /// Starts the best copy that is whole. It returns only if there is none.
    pub fn start(&mut self, board: &mut Board, request: Request) {
        while !self.copies.is_empty() {
            let copy = self.copies.remove(0);
            if let Some(flips) = copy.load(board) {
                let note = Note::of(copy.loader, self.failed).with_slot_flips(flips);
                guard::watch(
                    board,
                    note.handing_over(board, request, copy.label.built_with, copy.range.start),
                );
                // SAFETY: `load` has put the image at its run address, in the other MiB, and its CRC is right.
                unsafe { stepstone_rt::chain(copy.label.run_address as usize) }
            }
            println!("{} is damaged", copy.loader.name());
            self.say_if_empty();
        }
    }
}

impl Copy {
    /// Puts the image at its run address, and checks it there. Returns how many bits needed repair.
    fn load(&self, board: &mut Board) -> Option<u32> {
        let (own, stored) = (ram::full_loaders(), (self.label.length as usize).checked_add(LABEL_SIZE)?);
        let start =
            (self.label.run_address as usize).checked_sub(LABEL_SIZE).filter(|start| own.contains(start))?;
        if stored > (own.end - start).min(self.range.len()) {
            return None;
        }
        // SAFETY: the place is in the full loader's MiB, which nothing here uses. `behind` has made sure that its
        // range can be read; that may overlap the place, which `copy_from` allows.
        let place = unsafe {
            if self.loader == Loader::Behind {
                (start as *mut u8).copy_from(self.range.start as *const u8, stored);
            }
            core::slice::from_raw_parts_mut(start as *mut u8, stored)
        };
        if self.loader == Loader::Behind {
            self.label.read(&mut &*place, None).then_some(0)
        } else {
            read_slot(
                board.flash.chip().ok()?,
                self.range.clone(),
                &self.label,
                Some(&mut place[LABEL_SIZE..]),
            )
        }
    }
}

/// The full loader that follows our own `length` bytes in NOR or RAM, as it does in `stepstone-full.bin`.
fn behind(length: usize) -> Option<Copy> {
    let start = stepstone_rt::found_at()? + length;
    // What lay in our own MiB is gone.
    let readable = [
        NOR..NOR + ram::NOR_SIZE as usize,
        layout::sdram().start..ram::small_loaders().start,
        ram::full_loaders(),
    ];
    let end =
        readable.into_iter().find(|range| range.contains(&start) && start + LABEL_SIZE <= range.end)?.end;
    // SAFETY: those ranges are mapped, and nothing changes them meanwhile.
    let label = Label::parse(unsafe { core::slice::from_raw_parts(start as *const u8, LABEL_SIZE) })?;
    Some(Copy { loader: Loader::Behind, label, range: start as u32..end as u32 })
}
