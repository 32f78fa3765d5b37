//! The 2 MiB, 16-bit NOR chip on bank 0, in either of its two families.
//!
//! Not modelled: erase suspend, erasing several sectors with one command, unlock bypass and sector protection.

use super::damage::Progress;
use super::image_file::ImageFile;
use crate::context::Context;
use crate::memory::{Fill, Memory};
use crate::time::{Time, megahertz, nanoseconds};
use crate::timing::nor;
use crate::{Error, FlashAction, NorImage, NorPart, Rule};
use std::ops::Range;
use std::sync::Arc;

pub(crate) const SIZE: u32 = 2 << 20;

const UNLOCK: [(u32, u8); 2] = [(0x5555, 0xAA), (0x2AAA, 0x55)];
const COMMAND_ADDRESS: u32 = 0x5555;
const AMD_QUERY_ADDRESS: u32 = 0x55;
const READ_ID: u8 = 0x90;
const QUERY: u8 = 0x98;
const LEAVE: u8 = 0xF0;
const PROGRAM: u8 = 0xA0;
const ERASE: u8 = 0x80;
const ERASE_SECTOR: u8 = 0x30;
const ERASE_BLOCK: u8 = 0x50;
const ERASE_CHIP: u8 = 0x10;
const DQ6_TOGGLE: u16 = 1 << 6;
const DQ7_POLL: u16 = 1 << 7;
const AMD_SECTORS: u64 = 35;

/// The CFI tables, from word 0x10 on.
const QUERY_START: u32 = 0x10;
const SST_QUERY: &[u8] = b"QRY\x01\x07\0\0\0\0\0\0\x27\x36\0\0\x03\0\x04\x05\x01\0\x01\x01\x15\x01\0\0\0\x02\
    \xFF\x01\x10\0\x1F\0\0\x01";
const AMD_QUERY: &[u8] = b"QRY\x02\0\x40\0\0\0\0\0\x27\x36\0\0\x04\0\x0A\0\x05\0\x04\0\x15\x02\0\0\0\x04\
    \0\0\x40\0\x01\0\x20\0\0\0\x80\0\x1E\0\0\x01\0\0\0PRI10\0\x02\x01\x01\x04\0\0\0";

impl NorPart {
    /// What ID mode shows at a word address.
    fn id(self, word: u32) -> u16 {
        match (self, word % 256) {
            (Self::Sst39vf1601, 0) => 0x00BF,
            (Self::Am29lv160db, 0) => 0x0001,
            (Self::Mx29lv160db, 0) => 0x00C2,
            // Eon's number is in JEDEC's second list, and 0x7F says to read on at word 0x100.
            (Self::En29lv160ab, 0) => [0x007F, 0x001C][word as usize / 256 % 2],
            (Self::Sst39vf1601, 1) => 0x234B,
            (_, 1) => 0x2249,
            _ => 0,
        }
    }

    fn figures(self) -> &'static nor::Figures {
        match self {
            Self::Sst39vf1601 => &nor::SST,
            Self::Am29lv160db => &nor::AMD,
            Self::Mx29lv160db | Self::En29lv160ab => &nor::MACRONIX,
        }
    }

    /// Whether the chip takes two word addresses in a command for the same.
    fn decodes(self, word: u32, expected: u32) -> bool {
        (word ^ expected) & if self == Self::Sst39vf1601 { 0x7FFF } else { 0x7FF } == 0
    }

    /// The bytes that an erase command at `offset` clears.
    fn erased_by(self, command: u8, offset: u32) -> Option<Range<u32>> {
        let kibibytes = match (self, command, offset >> 10) {
            (_, ERASE_CHIP, _) if self.decodes(offset / 2, COMMAND_ADDRESS) => SIZE >> 10,
            (Self::Sst39vf1601, ERASE_SECTOR, _) => 4,
            (Self::Sst39vf1601, ERASE_BLOCK, _) | (_, ERASE_SECTOR, 64..) => 64,
            (_, ERASE_SECTOR, ..16) => 16,
            (_, ERASE_SECTOR, ..32) => 8,
            (_, ERASE_SECTOR, _) => 32,
            _ => return None,
        };
        let start = offset - offset % (kibibytes << 10);
        Some(start..start + (kibibytes << 10))
    }
}

/// What a read returns while the chip is not busy.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Array,
    Id,
    Query,
}

#[derive(Clone)]
pub(crate) struct NorChip {
    part: NorPart,
    pub cells: Memory,
    pub slowest: bool,
    mode: Mode,
    /// How many unlock cycles have come, and the command that came before them.
    unlocked: usize,
    prefix: Option<u8>,
    busy: Range<Time>,
    status: u16,
    /// Where the last write went, and what was there.
    before: (u32, Vec<u8>),
    file: Option<Arc<ImageFile>>,
    unsaved: bool,
}

impl NorChip {
    pub fn open(part: NorPart, image: NorImage) -> Result<Self, Error> {
        let check_fit = |size| Error::check_fit("the 2 MiB of NOR", 0, size, SIZE.into()).map(|()| size);
        let (file, bytes) = match image {
            NorImage::Bytes(bytes) => check_fit(bytes.len() as u64).map(|_| (None, bytes))?,
            NorImage::File(path) => {
                let file = ImageFile::open(path)?;
                let mut bytes = vec![0; check_fit(file.size()?)? as usize];
                file.read_at(0, &mut bytes)?;
                (Some(Arc::new(file)), bytes)
            }
        };
        let mut cells = Memory::new(SIZE, Fill::Erased);
        cells.store_bytes(0, &bytes);
        Ok(Self {
            part,
            cells,
            slowest: false,
            mode: Mode::Array,
            unlocked: 0,
            prefix: None,
            busy: 0..0,
            status: 0,
            before: (0, Vec::new()),
            file,
            unsaved: false,
        })
    }

    pub fn bytes(&self, range: Range<u32>) -> Vec<u8> {
        range.map(|offset| self.cells.byte(offset)).collect()
    }

    pub fn lock_file(&self, writing: bool) -> Result<(), Error> {
        self.file.iter().try_for_each(|file| file.lock(writing))
    }

    /// Brings the image file up to date. It grows only as far as the chip has been programmed.
    pub fn save(&mut self) -> Result<(), Error> {
        if let Some(file) = self.file.as_ref().filter(|_| self.unsaved) {
            let contents = self.bytes(0..SIZE);
            let programmed = contents.iter().rposition(|&byte| byte != 0xFF).map_or(0, |last| last + 1);
            file.write_at(0, &contents[..programmed.max(file.size()?.min(SIZE.into()) as usize)])?;
        }
        self.unsaved = false;
        Ok(())
    }

    /// A power cut or the board's reset line stops a write where it is.
    pub fn reset(&mut self, cx: &mut Context) {
        if cx.now < self.busy.end {
            let (offset, mut cells) = std::mem::take(&mut self.before);
            let goal = self.bytes(offset..offset + cells.len() as u32);
            Progress::at(cx.now, &self.busy).apply(&mut cells, &goal, &mut cx.rng);
            self.cells.store_bytes(offset, &cells);
            self.unsaved = true;
        }
        (self.mode, self.unlocked, self.prefix, self.busy) = (Mode::Array, 0, None, 0..0);
    }

    /// Whether reads return the contents.
    pub fn shows_array(&self, now: Time) -> bool {
        self.mode == Mode::Array && now >= self.busy.end
    }

    pub fn check_timing(&self, cx: &mut Context) {
        let (given, needed, hclk) = (cx.banks[0].strobe, self.part.figures().access, cx.clocks.hclk);
        if given < needed {
            cx.broke(Rule::NorTiming, || {
                let [given, needed] = [given, needed].map(nanoseconds);
                format!("at {} an access lasts {given}; the {} needs {needed}", megahertz(hclk), self.part)
            });
        }
    }

    /// One read cycle, at a byte offset.
    pub fn read(&mut self, offset: u32, now: Time) -> u16 {
        let sst = self.part == NorPart::Sst39vf1601;
        let word = offset / 2 % 256;
        match self.mode {
            _ if now < self.busy.end => {
                self.status ^= DQ6_TOGGLE;
                self.status
            }
            Mode::Array => (self.cells.word(offset) >> (8 * (offset & 2))) as u16,
            Mode::Id => self.part.id(offset / 2),
            Mode::Query => {
                let table = if sst { SST_QUERY } else { AMD_QUERY };
                table.get(word.wrapping_sub(QUERY_START) as usize).map_or(0, |&byte| byte.into())
            }
        }
    }

    /// One write cycle, at a byte offset.
    pub fn write(&mut self, offset: u32, value: u16, cx: &mut Context) {
        if cx.now < self.busy.end {
            return cx.broke(Rule::NorBusy, || "a write came while the chip was busy".into());
        }
        let (part, word, command) = (self.part, offset / 2, value as u8);
        let (unlocked, prefix) = (std::mem::take(&mut self.unlocked), self.prefix.take());
        let commanded = unlocked == UNLOCK.len() && prefix.is_none() && part.decodes(word, COMMAND_ADDRESS);
        if prefix == Some(PROGRAM) {
            self.program(offset & !1, value, cx);
        } else if UNLOCK.get(unlocked).is_some_and(|&(at, key)| part.decodes(word, at) && command == key) {
            (self.unlocked, self.prefix) = (unlocked + 1, prefix);
        } else if (unlocked, prefix) == (UNLOCK.len(), Some(ERASE))
            && let Some(range) = part.erased_by(command, offset)
        {
            self.erase(range, cx);
        } else {
            match (command, part == NorPart::Sst39vf1601) {
                (LEAVE, _) => self.mode = Mode::Array,
                (READ_ID, _) if commanded => self.mode = Mode::Id,
                (PROGRAM | ERASE, _) if commanded => self.prefix = Some(command),
                (QUERY, true) if commanded => self.mode = Mode::Query,
                (QUERY, false) if word % 256 == AMD_QUERY_ADDRESS => self.mode = Mode::Query,
                _ => {
                    cx.broke(Rule::NorStore, || format!("a store of {value:#06x} is not part of any command"))
                }
            }
        }
    }

    fn program(&mut self, offset: u32, value: u16, cx: &mut Context) {
        let old = (self.cells.word(offset) >> (8 * (offset & 2))) as u16;
        if value != u16::MAX && value & !old != 0 {
            cx.broke(Rule::NorNotErased, || {
                format!("the halfword holds {old:#06x} and cannot become {value:#06x}")
            });
        }
        self.status = !value & DQ7_POLL;
        let time = self.part.figures().program.time(self.slowest);
        self.start_write(FlashAction::NorProgram(offset), offset, &(old & value).to_le_bytes(), time, cx);
    }

    fn erase(&mut self, range: Range<u32>, cx: &mut Context) {
        let sectors = if range.end - range.start == SIZE && self.part != NorPart::Sst39vf1601 {
            AMD_SECTORS
        } else {
            1
        };
        let time = sectors * self.part.figures().erase.time(self.slowest);
        self.status = 0;
        self.start_write(
            FlashAction::NorErase(range.clone()),
            range.start,
            &vec![0xFF; range.len()],
            time,
            cx,
        );
    }

    fn start_write(
        &mut self,
        action: FlashAction,
        offset: u32,
        outcome: &[u8],
        time: Time,
        cx: &mut Context,
    ) {
        self.before = (offset, self.bytes(offset..offset + outcome.len() as u32));
        self.cells.store_bytes(offset, outcome);
        (self.busy, self.unsaved) = (cx.now..cx.now + time, true);
        cx.log_flash(action, &self.busy);
    }
}
