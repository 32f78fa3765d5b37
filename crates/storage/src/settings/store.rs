//! The settings in flash: two copies, of which one is whole at every moment.
//!
//! A save writes both, the one that does not count first. So a power cut leaves the old settings or the
//! new, and once the save is over either copy can wear out without anything being lost.
//!
//! | Step | Current copy | Other copy | What a boot finds |
//! |---|---|---|---|
//! | before | old, serial 7 | old, serial 6 | old |
//! | 1 | old, serial 7 | being written | old |
//! | 2 | being written | new, serial 8 | new |
//! | after | new, serial 9 | new, serial 8 | new |
//!
//! A cut at the very end of a step can leave a copy that counts, but that reads only now and then. The next save
//! replaces that one first.
//!
//! When one copy has no good block left, saves are added to the other's block, page after page, without
//! erasing it. The last sound one counts. The same goes while another loader's device tree or kernel is in the
//! second copy's place.
//!
//! A copy in a block that has become doubtful is never written again, and counts until the next save.

use super::variables::{HEADER_SIZE, SERIAL_OFFSET};
use super::{Error, SIZE, Settings};
use crate::partitions::settings_areas;
use core::ops::Range;
use stepstone_formats::image::Kind;
use stepstone_nand::ecc::Order;
use stepstone_nand::{
    self as nand, Block, Chip, Condition, Method, Page, PageBuffer, Protection, REREADS, Reader, WriteError,
    Writer,
};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The saves of a whole update: two for each half of the slot, three tries, and the verdict.
pub const SAVES_PER_UPDATE: u32 = 8;
/// What an update's notes may add to the settings.
const GROWTH: usize = 160;

/// The state of one copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// It can be read.
    Sound {
        /// Each save counts this up.
        serial: u8,
        /// Bits that the ECC had to repair.
        repaired: u32,
    },
    /// Nothing has been saved there.
    Blank,
    /// It is worn out or half written, or holds something else.
    Damaged,
    /// Every block that could hold it is bad.
    NoGoodBlock,
    /// A device tree or a kernel is there, which no save may erase.
    Occupied,
}

/// What [`load`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loaded {
    /// The two copies. To keep the boot short, only the first page of an older second copy is looked at.
    pub copies: [Stored; 2],
    /// The copy that counts; without one, the settings are the defaults.
    pub current: Option<usize>,
    /// A rewrite has been tried, and the copies still needed repair.
    stays_worn: bool,
    /// The serial number of a copy in a doubtful block.
    doubtful: Option<u8>,
}

impl Loaded {
    /// Whether wear calls for a [`refresh`].
    pub fn needs_refresh(&self) -> bool {
        self.current.is_some() && self.is_worn() && !self.stays_worn
    }

    /// Whether settings were saved once, and none can be read now. A first save that was cut leaves a copy blank.
    pub fn are_lost(&self) -> bool {
        use Stored::{Damaged, NoGoodBlock};
        matches!(self.copies, [Damaged, Damaged | NoGoodBlock] | [NoGoodBlock, Damaged])
    }

    fn is_worn(&self) -> bool {
        self.copies.iter().any(|copy| matches!(copy, Stored::Sound { repaired: 1.., .. } | Stored::Damaged))
    }
}

impl uDisplay for Stored {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match *self {
            Self::Sound { repaired: 0, .. } => "sound",
            Self::Sound { repaired, .. } => return uwrite!(f, "worn ({} bits repaired)", repaired),
            Self::Blank => "blank",
            Self::Damaged => "damaged",
            Self::NoGoodBlock => "on a bad block",
            Self::Occupied => "taken by a kernel or device tree",
        })
    }
}

impl uDisplay for Loaded {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(if self.current.is_some() { "saved" } else { "defaults" })?;
        match self.copies {
            [Stored::Blank, Stored::Blank] => Ok(()),
            [Stored::Sound { repaired: 0, .. }, Stored::Sound { repaired: 0, .. }] => Ok(()),
            [first, second] => uwrite!(f, "; copy 1 is {}, copy 2 is {}", first, second),
        }
    }
}

/// Reads the saved settings, or sets the defaults if there are none. It writes nothing.
pub fn load(chip: &mut dyn Chip, settings: &mut Settings) -> Loaded {
    let mut copies = [Stored::NoGoodBlock; 2];
    let mut current = None;
    match good_blocks(chip).unwrap_or([None; 2]) {
        [Some(first), Some(second)] => {
            copies[0] = read_block(chip, first, None, settings);
            let rival = serial(copies[0]);
            copies[1] = read_block(chip, second, rival, settings);
            if copies[1] == Stored::Occupied && rival.is_some() {
                copies[0] = read_last_added(chip, first, settings);
            }
            current = match serial(copies[1]) {
                None if copies[1] == Stored::Occupied => serial(copies[0]).map(|_| 0),
                Some(own) if is_later(own, rival) => Some(1),
                Some(_) => Some(0),
                // Trying the second copy may have overwritten the first.
                None => rival.and_then(|_| serial(read_block(chip, first, None, settings))).map(|_| 0),
            };
        }
        [None, None] => {}
        [Some(only), None] | [None, Some(only)] => {
            let index =
                usize::from(chip.geometry().block_offset(only) >= settings_areas(chip.geometry())[1].start);
            copies[index] = read_last_added(chip, only, settings);
            current = serial(copies[index]).map(|_| index);
        }
    }
    let mut loaded = Loaded { copies, current, stays_worn: false, doubtful: None };
    for (index, area) in settings_areas(chip.geometry()).into_iter().enumerate() {
        if serial(copies[index]).is_none() {
            try_doubtful(chip, area, index, &mut loaded, settings);
        }
    }
    if loaded.current.is_none() {
        settings.reset(chip.geometry());
    }
    Loaded { stays_worn: loaded.current.is_some() && settings.is_noted(), ..loaded }
}

/// Takes a copy from the doubtful blocks that an area starts with, if it is from the very last save.
///
/// Serial numbers wrap, so a copy that was left behind long ago may seem later than it is. Only the next
/// number is believed.
#[inline(never)]
fn try_doubtful(
    chip: &mut dyn Chip,
    area: Range<u32>,
    index: usize,
    loaded: &mut Loaded,
    settings: &mut Settings,
) {
    for block in nand::blocks(chip, area) {
        match chip.condition(block) {
            Ok(Condition::Doubtful) => {}
            Ok(Condition::Bad) => continue,
            _ => return,
        }
        let mut found = Settings::new();
        let copy = read_last_added(chip, block, &mut found);
        let Some(own) = serial(copy) else { continue };
        let rival = loaded.current.and_then(|current| serial(loaded.copies[current]));
        let has_doubtful_rival = rival == loaded.doubtful;
        if rival.is_none_or(|rival| match own.wrapping_sub(rival) {
            1 => true,
            ahead => has_doubtful_rival && ahead.cast_signed() > 0,
        }) {
            (loaded.copies[index], loaded.current) = (copy, Some(index));
            settings.clone_from(&found);
        }
        loaded.doubtful = Some(own);
    }
}

/// Fails unless the settings can be saved `count` more times. Only the last good block can run out of room.
pub fn require_saves(chip: &mut dyn Chip, count: u32) -> Result<(), Error> {
    let mut saved = Settings::new();
    let loaded = load(chip, &mut saved);
    let [first, second] = usable_areas(chip, loaded);
    let only = match (nand::first_good(chip, first.clone())?, nand::first_good(chip, second.clone())?) {
        (Some(_), Some(_)) => return Ok(()),
        (Some(_), None) => first,
        (None, _) => second,
    };
    let each = (saved.used() + GROWTH).next_multiple_of(chip.geometry().page_size());
    if unused_pages(chip, only)?.len() < each * count as usize { Err(Error::LastBlockFull) } else { Ok(()) }
}

/// Saves the settings, so that a power cut at any moment leaves either these or the ones saved before.
pub fn save(chip: &mut dyn Chip, settings: &Settings) -> Result<(), Error> {
    settings.check(chip.geometry())?;
    save_changed(chip, false, &mut |saved| {
        saved.clone_from(settings);
        Ok(())
    })
}

/// Saves only the variables with these names, and leaves the others as they were last saved.
pub fn save_only(chip: &mut dyn Chip, settings: &Settings, names: &[&str]) -> Result<(), Error> {
    // The first save replaces an old loader's settings, so it must hold all that was taken over from them.
    if settings.get(Settings::OLD_LOADER).is_some() && load(chip, &mut Settings::new()).current.is_none() {
        return save(chip, settings);
    }
    save_changed(chip, false, &mut |saved| {
        names.iter().try_for_each(|name| saved.set(name, settings.get(name).unwrap_or("")))
    })
}

/// Writes the saved settings afresh, before worn bits become too many to repair.
pub fn refresh(chip: &mut dyn Chip) -> Result<(), Error> {
    save_changed(chip, false, &mut |_| Ok(()))?;
    // Cells that are worn for good would otherwise cause a rewrite at every boot.
    if load(chip, &mut Settings::new()).is_worn() {
        save_changed(chip, true, &mut |_| Ok(()))
    } else {
        Ok(())
    }
}

/// Like [`save`], but erases the last good block if it has no room for an update after this. A power cut then
/// loses all settings.
pub fn save_in_place(chip: &mut dyn Chip, settings: &Settings) -> Result<(), Error> {
    match save(chip, settings).and_then(|()| require_saves(chip, SAVES_PER_UPDATE)) {
        Err(Error::LastBlockFull) => {
            let loaded = load(chip, &mut Settings::new());
            for area in usable_areas(chip, loaded) {
                nand::erase(chip, area, &mut |_| true)?;
            }
            save(chip, settings)
        }
        outcome => outcome,
    }
}

/// Loads the saved settings, lets `change` work on them, and saves them.
fn save_changed(
    chip: &mut dyn Chip,
    stays_worn: bool,
    change: &mut dyn FnMut(&mut Settings) -> Result<(), Error>,
) -> Result<(), Error> {
    let settings = &mut Settings::new();
    let mut loaded = load(chip, settings);
    loaded.current = steady_rival(chip, loaded).or(loaded.current);
    change(settings)?;
    let order = settings.ecc_order()?;
    let length = settings.seal(stays_worn || (loaded.stays_worn && loaded.is_worn()));
    let mut serial = loaded.current.and_then(|index| serial(loaded.copies[index])).unwrap_or(0);
    let mut write = |chip: &mut dyn Chip, range: Range<u32>, erase: bool| {
        // Among added copies the number does not count, and this one keeps a doubtful copy from ever seeming next.
        settings.record[SERIAL_OFFSET] = loaded.doubtful.filter(|_| !erase).unwrap_or(serial.wrapping_add(1));
        let mut writer = Writer::new(chip, range, length as u32, Method { order, erase, yaffs2: false })?;
        writer.write(chip, &settings.record[..length], &mut |_| true)?;
        serial = serial.wrapping_add(1);
        Ok(())
    };

    let [mut current, mut other] = usable_areas(chip, loaded);
    // Old loaders keep their settings at 0x40000, so the very first save starts with the copy that is not there.
    if loaded.current.map_or(chip.geometry().has_large_pages(), |current| current == 1) {
        core::mem::swap(&mut current, &mut other);
    }
    let outcome = match write(chip, other, true) {
        Ok(()) => {
            // The settings are saved, whatever becomes of this copy; the next load reports it.
            let _ = write(chip, current, true);
            Ok(())
        }
        Err(WriteError::NoRoom(_)) if loaded.current.is_none() => write(chip, current, true),
        Err(WriteError::NoRoom(_)) => {
            let mut from = 0;
            loop {
                let room = unused_pages(chip, current.clone())?;
                from = room.start.max(from).min(room.end);
                match write(chip, from..room.end, false) {
                    Err(WriteError::NoRoom(_)) => return Err(Error::LastBlockFull),
                    // The block cannot be retired, but its next page may do. One whose programming was cut
                    // at its very start can seem erased at one look, and not at the next.
                    Err(WriteError::Flash(nand::Error::ProgramFailed(at)) | WriteError::NotErased(at)) => {
                        from = at + chip.geometry().page_size() as u32
                    }
                    outcome => return Ok(outcome?),
                }
            }
        }
        failed => failed,
    };
    match outcome {
        Err(WriteError::NoRoom(_)) => Err(Error::NoGoodBlock),
        outcome => Ok(outcome?),
    }
}

/// The copy that does not count, if it is whole and the one that counts cannot be relied on during a save.
#[inline(never)]
fn steady_rival(chip: &mut dyn Chip, loaded: Loaded) -> Option<usize> {
    let (current, blocks) = (loaded.current.filter(|_| loaded.doubtful.is_none())?, good_blocks(chip).ok()?);
    let start = chip.geometry().block_offset(blocks[current]?);
    if nand::is_steady(chip, start..start + SIZE as u32).ok()? {
        return None;
    }
    serial(read_block(chip, blocks[1 - current]?, None, &mut Settings::new())).map(|_| 1 - current)
}

/// The areas of the two copies. One that is occupied is given as empty.
fn usable_areas(chip: &dyn Chip, loaded: Loaded) -> [Range<u32>; 2] {
    let [first, second] = settings_areas(chip.geometry());
    [first, if loaded.copies[1] == Stored::Occupied { second.end..second.end } else { second }]
}

/// The block that each copy is in.
fn good_blocks(chip: &mut dyn Chip) -> Result<[Option<Block>; 2], nand::Error> {
    let [first, second] = settings_areas(chip.geometry());
    Ok([nand::first_good(chip, first)?, nand::first_good(chip, second)?])
}

/// The part of an area's first good block that follows everything written to it.
fn unused_pages(chip: &mut dyn Chip, area: Range<u32>) -> Result<Range<u32>, Error> {
    let geometry = chip.geometry();
    let block = nand::first_good(chip, area)?.ok_or(Error::NoGoodBlock)?;
    let end = geometry.first_page(Block(block.0 + 1));
    let mut page = PageBuffer::erased();
    let mut next = end.0;
    while next > geometry.first_page(block).0 {
        if !nand::is_erased(chip, Page(next - 1))? {
            chip.read_raw(Page(next - 1), &mut page)?;
            // A copy that fills its last page needs a blank one after it to show where it ends.
            next += u32::from(!ends_in_padding(page.data(geometry)));
            break;
        }
        next -= 1;
    }
    Ok(geometry.page_offset(Page(next).min(end))..geometry.page_offset(end))
}

fn read_last_added(chip: &mut dyn Chip, block: Block, settings: &mut Settings) -> Stored {
    let geometry = chip.geometry();
    let end = geometry.block_offset(Block(block.0 + 1));
    let mut found = Stored::Blank;
    for page in (geometry.first_page(block).0..geometry.page_at(end).0).rev() {
        match read(chip, geometry.page_offset(Page(page))..end, None, settings) {
            Stored::Blank => {}
            Stored::Damaged | Stored::Occupied => found = Stored::Damaged,
            sound => return sound,
        }
    }
    found
}

fn read_block(chip: &mut dyn Chip, block: Block, rival: Option<u8>, settings: &mut Settings) -> Stored {
    let start = chip.geometry().block_offset(block);
    read(chip, start..start + SIZE as u32, rival, settings)
}

/// Reads the copy at the start of `range` into `settings`, unless its `rival`'s serial number is as late.
///
/// A copy can be too short to show its ECC order. Its CRC tells whether a guess was right.
fn read(chip: &mut dyn Chip, range: Range<u32>, rival: Option<u8>, settings: &mut Settings) -> Stored {
    let mut overwritten = false;
    let [soft, hard] = [Order::Soft, Order::Hard].map(Protection::Ecc);
    // A wrong guess looks like a bad page, so pages are read again only once both orders have had their turn.
    for (guess, rereads) in [(soft, 0), (hard, REREADS), (soft, REREADS), (Protection::Blank, REREADS)] {
        let geometry = chip.geometry();
        let mut reader = Reader::new(chip, range.clone());
        reader.expect(guess);
        reader.limit_rereads(rereads);
        let (mut filled, mut padding_tried) = (0, false);
        while let Ok(Some((_, page))) = reader.next_page() {
            let data = page.data(geometry);
            if filled == 0 {
                if data.iter().take(SERIAL_OFFSET + 2).all(|&byte| byte == 0xFF) {
                    return Stored::Blank;
                }
                if is_foreign(data) {
                    return if overwritten { Stored::Damaged } else { Stored::Occupied };
                }
                let serial = data[SERIAL_OFFSET];
                if !is_later(serial, rival) {
                    // If a wrong guess gave another serial number, the caller must read the rival again.
                    let older = Stored::Sound { serial, repaired: reader.repaired_bits() };
                    return if overwritten { Stored::Damaged } else { older };
                }
                overwritten = true;
                settings.record.fill(0xFF);
            }
            settings.record[filled..][..data.len()].copy_from_slice(data);
            filled += data.len();
            // Where padding of 0xFF starts, the CRC usually shows that the rest need not be read.
            let padding_starts = !padding_tried && ends_in_padding(data);
            padding_tried |= padding_starts;
            let last = filled == SIZE || filled == range.len();
            if (padding_starts || last) && settings.accept() {
                return Stored::Sound {
                    serial: settings.record[SERIAL_OFFSET],
                    repaired: reader.repaired_bits(),
                };
            }
            if last {
                break;
            }
        }
    }
    Stored::Damaged
}

/// Whether a first page is a kernel's or a device tree's.
fn is_foreign(page: &[u8]) -> bool {
    match Kind::of(page) {
        // A value could put that magic number in its place. But a zImage has no letter where the first name starts.
        Kind::ZImage => page[HEADER_SIZE] <= b' ',
        kind => matches!(kind, Kind::DeviceTree | Kind::UImage),
    }
}

fn ends_in_padding(page: &[u8]) -> bool {
    page.last() == Some(&0xFF)
}

fn serial(copy: Stored) -> Option<u8> {
    if let Stored::Sound { serial, .. } = copy { Some(serial) } else { None }
}

/// U-Boot's rule, which wraps only from 255 to 0.
fn is_later(serial: u8, rival: Option<u8>) -> bool {
    match (serial, rival) {
        (_, None) | (0, Some(u8::MAX)) => true,
        (u8::MAX, Some(0)) => false,
        (_, Some(rival)) => serial > rival,
    }
}
