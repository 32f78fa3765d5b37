//! Installing a loader file: which slot takes the full loader, and whether block 0 must change.

use super::place::{NoRoom, Place, Stored};
use crate::partitions::{Table, loader_area};
use core::ops::Range;
use stepstone_formats::program::loader::{LABEL_SIZE, Label, LoaderFile, SMALL_TAG};
use stepstone_formats::program::{self, Checksum, Header, STEPPING_STONE};
use stepstone_io::source::Source;
use stepstone_nand::ecc::Order;
use stepstone_nand::{self as nand, Chip, Judgement, Method, Reader, Reading, Watcher, WriteError, Writer};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What the one who installs asks for and knows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wishes {
    /// Bring block 0 up to date even if it can start the new full loader.
    pub block_0_too: bool,
    /// The slot whose loader is running, and so is known to work.
    pub running: Option<u32>,
}

/// Why a loader was not installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file is not a whole flat image.
    File(program::Error),
    /// It does not fit, or flash could not be written.
    Write(WriteError),
}

impl From<program::Error> for Error {
    fn from(error: program::Error) -> Self {
        Self::File(error)
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

impl From<nand::Error> for Error {
    fn from(error: nand::Error) -> Self {
        Self::Write(error.into())
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::File(program::Error::NotAnImage) => {
                f.write_str("the file is not a Stepstone image; other loaders need nand write")
            }
            Self::File(error) => error.fmt(f),
            Self::Write(error) => error.fmt(f),
        }
    }
}

/// What an [`Update`] is to do, or has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The slot that the full loader is written to, and where that starts.
    pub slot: Option<(u32, u32)>,
    /// Whether block 0 is written: the one step that a power cut can ruin.
    pub block_0: bool,
    /// Why the file's full loader is left out.
    pub no_room: Option<NoRoom>,
    /// Block 0 is of another build than the full loader, so every boot goes through that.
    pub builds_differ: bool,
    /// Block 0 gets a small loader that has no full one.
    pub small_alone: bool,
}

impl uDisplay for Outcome {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        if let Some((number, start)) = self.slot {
            uwrite!(
                f,
                "installed and verified the full loader in loader slot {}, at {:#x}\n",
                number,
                start
            )?;
        }
        f.write_str(match (self.block_0, self.slot) {
            (true, _) => "installed and verified block 0",
            (false, Some(_)) => "block 0 stays as it is",
            (false, None) => "this loader is installed already; nothing was written",
        })?;
        match self.no_room {
            Some(reason) => uwrite!(f, "\n{}", reason),
            None if self.small_alone => {
                f.write_str("\nit has no full loader; install stepstone-full.bin too")
            }
            None if self.builds_differ => f.write_str("; install loader small for the quickest boot"),
            None => Ok(()),
        }
    }
}

/// An install that has passed every check, and has changed nothing yet.
pub struct Update<'a> {
    file: LoaderFile<'a>,
    method: Method,
    slot: Option<(Writer, Label)>,
    block_0: Option<Writer>,
    /// What [`Update::write`] will do.
    pub outcome: Outcome,
}

/// A flat image in block 0 that reads whole.
struct Present {
    checksum: u32,
    run_address: u32,
    /// It is a small loader, and the part that the SoC loads without ECC needs no repair.
    starts_slots: bool,
    is_worn: bool,
}

impl<'a> Update<'a> {
    /// Works out what installing `file` takes.
    pub fn plan(
        chip: &mut dyn Chip,
        table: &Table,
        order: Order,
        file: LoaderFile<'a>,
        wishes: Wishes,
    ) -> Result<Self, Error> {
        let method = Method { order, erase: true, yaffs2: false };
        let area = loader_area(chip.geometry());
        let block_0 = Writer::new(chip, area.clone(), file.first.len() as u32, method)?;
        let present = Present::read(&mut Reader::new(chip, area));
        // Another size of RAM puts both loaders in other MiBs.
        let mib = |address: u32| address >> 20;
        let own_mib = mib(Header::read(file.first)?.run_address);
        let able =
            present.as_ref().filter(|present| present.starts_slots && mib(present.run_address) == own_mib);
        let mut kept =
            able.filter(|_| !wishes.block_0_too && file.full.is_some()).map(|present| present.checksum);

        let outcome =
            Outcome { slot: None, block_0: false, no_room: None, builds_differ: false, small_alone: false };
        let mut update = Self { file, method, slot: None, block_0: None, outcome };
        if let Some((label, _)) = file.full {
            let label = Label { installed_under: kept.unwrap_or(file.checksum), ..label };
            let now_under = present.as_ref().map(|present| present.checksum);
            update.outcome.no_room = update.choose_slot(chip, table, label, now_under, wishes.running)?.err();
            kept = kept.filter(|_| update.outcome.no_room.is_none());
            update.outcome.builds_differ = kept.is_some_and(|checksum| checksum != label.built_with);
        } else if program::tag(file.first) == Some(SMALL_TAG) {
            let mut stored = Place::find(chip, table).into_iter().flatten();
            update.outcome.small_alone = !stored.any(|slot| slot.label.starts_under(file.checksum));
        }
        let is_there = present.is_some_and(|present| present.checksum == file.checksum && !present.is_worn);
        update.block_0 = (kept.is_none() && !is_there).then_some(block_0);
        update.outcome.block_0 = update.block_0.is_some();
        Ok(update)
    }

    /// Picks the slot that the board can best do without, unless it would start this very loader anyway.
    fn choose_slot(
        &mut self,
        chip: &mut dyn Chip,
        table: &Table,
        mut label: Label,
        now_under: Option<u32>,
        running: Option<u32>,
    ) -> Result<Result<(), NoRoom>, Error> {
        let Some(place) = Place::of(table) else { return Ok(Err(NoRoom::NoPlace)) };
        let stored = place.stored(chip);
        let labelled = || stored.iter().flatten();
        if let Some(first) = labelled().find(|slot| slot.label.starts_under(label.installed_under))
            && (first.label.crc, first.label.built_with) == (label.crc, label.built_with)
            && repairs(chip, first) == Some(0)
        {
            return Ok(Ok(()));
        }
        label.sequence = labelled().next().map_or(0, |newest| newest.label.sequence).wrapping_add(1);

        let works = |slot: &&Stored| now_under.is_some_and(|small| slot.label.starts_under(small));
        let precious = running.filter(|&number| labelled().any(|slot| slot.number == number));
        let precious = precious.or_else(|| {
            labelled().filter(works).find(|slot| repairs(chip, slot).is_some()).map(|slot| slot.number)
        });
        // Slot 2 comes first, since a growing kernel reaches it last.
        let mut why = NoRoom::BadBlocks;
        for number in if precious == Some(2) { [1, 2] } else { [2, 1] } {
            let range = place.slots[number as usize - 1].clone();
            match place.check_unused(chip, number as usize - 1)? {
                Err(reason) => why = reason,
                Ok(()) => {
                    match Writer::new(chip, range.clone(), label.length + LABEL_SIZE as u32, self.method) {
                        Err(WriteError::NoRoom(_)) => {}
                        writer => {
                            (self.slot, self.outcome.slot) =
                                (Some((writer?, label)), Some((number, range.start)));
                            return Ok(Ok(()));
                        }
                    }
                }
            }
        }
        Ok(Err(why))
    }

    /// Writes the slot, and then block 0. That goes without a word to `watcher`, so that nothing can stop it.
    pub fn write(self, chip: &mut dyn Chip, watcher: Watcher) -> Result<Outcome, Error> {
        if let (Some((mut writer, label)), Some((_, image))) = (self.slot, self.file.full) {
            writer.write_joined(chip, [&label.to_bytes(), image], watcher)?;
        }
        if let Some(mut writer) = self.block_0 {
            writer.write(chip, self.file.first, &mut |_| true)?;
        }
        Ok(self.outcome)
    }
}

/// How many bits of a slot need repair, or `None` if it is not whole.
pub(super) fn repairs(chip: &mut dyn Chip, slot: &Stored) -> Option<u32> {
    read_slot(chip, slot.range.clone(), &slot.label, None)
}

/// Reads the loader in a slot, into `copy` if that is given. Returns how many bits needed repair, if it is whole.
pub fn read_slot(
    chip: &mut dyn Chip,
    range: Range<u32>,
    label: &Label,
    mut copy: Option<&mut [u8]>,
) -> Option<u32> {
    let reading = Reading::of(chip, range, None, &mut |reader| {
        Judgement::by_checksum(label.read(reader, copy.as_deref_mut()))
    });
    reading.is_whole().then_some(reading.repaired_bits)
}

/// Reads the program at the start of `range` through, and tells how its checksum comes out right, if it does.
pub fn examine_program(chip: &mut dyn Chip, range: Range<u32>) -> Reading {
    Reading::of(chip, range, None, &mut |reader| Judgement::by_checksum(Present::read(reader).is_some()))
}

impl Present {
    fn read(reader: &mut Reader) -> Option<Self> {
        let head = reader.peek().ok()?;
        let (header, mut starts_slots) = (Header::read(head).ok()?, program::tag(head) == Some(SMALL_TAG));
        let (mut sum, mut done) = (Checksum::START, 0);
        while done < header.length as usize {
            let page = reader.peek().ok().filter(|page| !page.is_empty())?;
            let count = page.len().min(header.length as usize - done);
            sum = sum.with_bytes(&page[..count]);
            reader.consume(count);
            done += count;
            starts_slots &= done > STEPPING_STONE || reader.repaired_bits() == 0;
        }
        let Header { checksum, run_address, .. } = header;
        (sum.value() == checksum).then_some(Self {
            checksum,
            run_address,
            starts_slots,
            is_worn: reader.repaired_bits() > 0,
        })
    }
}
