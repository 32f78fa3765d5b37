//! An SD or SDHC card whose sectors are an image file, read on demand so that the file can be sparse.
//!
//! What the board writes is kept in memory until [`SdCard::save`].
//!
//! Not modelled: erasing, locking, high speed, SPI mode, and damage by a power cut.

use crate::time::to_duration;
use crate::timing::sd::START_UP;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const SECTOR: u64 = 512;
const LARGEST_STANDARD: u64 = 2 << 30;
const LARGEST: u64 = 2 << 40;
/// The relative address that this card chooses.
const ADDRESS: u32 = 0xB368;
/// Maker 0, "ST", "STONE", revision 1.0, serial number 2440, January 2011.
const CID: u128 = 0x0053_5453_544F_4E45_1000_0009_8800_B101;
/// The configuration register: one or four data lines.
const SCR: [u8; 8] = [0, 0x05, 0, 0, 0, 0, 0, 0];

mod ocr {
    pub const VOLTAGES: u32 = 0x00FF_8000;
    pub const HIGH_CAPACITY: u32 = 1 << 30;
    pub const READY: u32 = 1 << 31;
}

mod status {
    pub const APP_COMMAND: u32 = 1 << 5;
    pub const READY_FOR_DATA: u32 = 1 << 8;
    pub const STATE_SHIFT: u32 = 9;
    pub const BLOCK_LENGTH_ERROR: u32 = 1 << 29;
    pub const ADDRESS_ERROR: u32 = 1 << 30;
    pub const OUT_OF_RANGE: u32 = 1 << 31;
}

/// Commands. Those that follow CMD55 are numbered from `APP`.
mod command {
    pub const GO_IDLE: u32 = 0;
    pub const ALL_SEND_CID: u32 = 2;
    pub const SEND_ADDRESS: u32 = 3;
    pub const SELECT: u32 = 7;
    pub const SEND_CONDITIONS: u32 = 8;
    pub const SEND_CSD: u32 = 9;
    pub const SEND_CID: u32 = 10;
    pub const STOP: u32 = 12;
    pub const SEND_STATUS: u32 = 13;
    pub const SET_BLOCK_LENGTH: u32 = 16;
    pub const READ_ONE: u32 = 17;
    pub const READ_MANY: u32 = 18;
    pub const WRITE_ONE: u32 = 24;
    pub const WRITE_MANY: u32 = 25;
    pub const APP_NEXT: u32 = 55;
    pub const APP: u32 = 64;
    pub const SET_BUS_WIDTH: u32 = APP + 6;
    pub const SET_ERASE_COUNT: u32 = APP + 23;
    pub const START: u32 = APP + 41;
    pub const SET_DETECT_PULL_UP: u32 = APP + 42;
    pub const SEND_SCR: u32 = APP + 51;
}

/// The values are those of the status word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle = 0,
    Ready = 1,
    Identified = 2,
    StandBy = 3,
    Transfer = 4,
    Sending = 5,
    Receiving = 6,
}

/// An answer on the command line.
#[derive(Clone, Copy)]
pub(crate) enum Reply {
    Short(u32),
    /// A short reply with no CRC.
    Conditions(u32),
    Long(u128),
}

/// What the card is sending or receiving.
#[derive(Clone, Copy)]
enum Data {
    Scr,
    One(u64),
    Many(u64),
}

/// A memory card. Images up to 2 GiB make a standard card, larger ones an SDHC card.
#[derive(Clone)]
pub struct SdCard {
    file: Arc<Mutex<File>>,
    /// The sectors that the board has written, by their offsets.
    written: BTreeMap<u64, Arc<[u8]>>,
    bytes: u64,
    knows_version_2: bool,
    state: State,
    host_knows_version_2: bool,
    ready_at: Option<Duration>,
    app_command: bool,
    four_lines: bool,
    data: Data,
}

impl SdCard {
    pub(crate) const SECTOR_BYTES: usize = SECTOR as usize;

    /// A card with the contents of the file at `path`, which is never written.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::with_file(File::open(path)?)
    }

    /// The same, but [`SdCard::save`] can write the file, and no other run may use it meanwhile.
    pub fn open_to_save(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        if !super::file_lock::hold(&file, true) {
            return Err(io::Error::other("it is in use by another run"));
        }
        Self::with_file(file)
    }

    fn with_file(file: File) -> io::Result<Self> {
        let about = file.metadata()?;
        let bytes = about.len();
        if !about.is_file() || bytes == 0 || bytes > LARGEST || !bytes.is_multiple_of(SECTOR) {
            return Err(io::Error::other(
                "an SD card image is a file of whole 512-byte sectors, 2 TiB at most",
            ));
        }
        Ok(Self {
            file: Arc::new(Mutex::new(file)),
            written: BTreeMap::new(),
            bytes,
            knows_version_2: true,
            state: State::Idle,
            host_knows_version_2: false,
            ready_at: None,
            app_command: false,
            four_lines: false,
            data: Data::Scr,
        })
    }

    /// The same as a card from before 2006, which ignores CMD8. No SDHC card is that old.
    pub fn version_1(self) -> Self {
        Self { knows_version_2: self.high_capacity(), ..self }
    }

    /// How many different sectors the board has written.
    pub fn written_sectors(&self) -> usize {
        self.written.len()
    }

    /// Puts those sectors into the file.
    pub fn save(&self) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        self.written.iter().try_for_each(|(&offset, sector)| {
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(sector)
        })
    }

    fn high_capacity(&self) -> bool {
        self.bytes > LARGEST_STANDARD
    }

    /// Whether the card has no address yet, and so needs the slow clock.
    pub(crate) fn is_identifying(&self) -> bool {
        matches!(self.state, State::Idle | State::Ready | State::Identified)
    }

    pub(crate) fn is_sending(&self) -> bool {
        self.state == State::Sending
    }

    pub(crate) fn is_receiving(&self) -> bool {
        self.state == State::Receiving
    }

    pub(crate) fn uses_four_lines(&self) -> bool {
        self.four_lines
    }

    /// Returns to the state after power-on.
    pub(crate) fn reset(&mut self) {
        (self.state, self.ready_at) = (State::Idle, None);
        (self.host_knows_version_2, self.app_command, self.four_lines) = (false, false, false);
    }

    /// Takes a command. One that is unknown, misaddressed or wrong for the state gets no reply.
    pub(crate) fn command(&mut self, now: Duration, index: u32, argument: u32) -> Option<Reply> {
        use {State::*, command::*};
        let is_app = std::mem::take(&mut self.app_command);
        let addressed = argument >> 16 == if self.is_identifying() { 0 } else { ADDRESS };
        let mut status = (self.state as u32) << status::STATE_SHIFT | status::READY_FOR_DATA;
        if is_app {
            status |= status::APP_COMMAND;
        }
        match (if is_app && index != GO_IDLE && index != APP_NEXT { APP + index } else { index }, self.state)
        {
            (GO_IDLE, _) => {
                self.reset();
                return None;
            }
            (SEND_CONDITIONS, Idle) if self.knows_version_2 => {
                self.host_knows_version_2 = true;
                return Some(Reply::Short(argument & 0xFFF));
            }
            (START, Idle) => return Some(Reply::Conditions(self.start(now, argument))),
            (ALL_SEND_CID, Ready) => {
                self.state = Identified;
                return Some(Reply::Long(CID));
            }
            (SEND_CID, StandBy) if addressed => return Some(Reply::Long(CID)),
            (SEND_CSD, StandBy) if addressed => return Some(Reply::Long(self.csd())),
            (SELECT, Transfer | Sending) if !addressed => {
                self.state = StandBy;
                return None;
            }
            (SEND_ADDRESS, Identified | StandBy) => {
                self.state = StandBy;
                status |= ADDRESS << 16;
            }
            (APP_NEXT, Idle | StandBy | Transfer | Sending) if addressed => {
                self.app_command = true;
                status |= status::APP_COMMAND;
            }
            (SELECT, StandBy) if addressed => self.state = Transfer,
            (STOP, Sending | Receiving) => self.state = Transfer,
            (SEND_STATUS, StandBy | Transfer | Sending | Receiving) if addressed => {}
            (SET_DETECT_PULL_UP | SET_ERASE_COUNT, Transfer) => {}
            (SET_BLOCK_LENGTH, Transfer) if u64::from(argument) == SECTOR => {}
            (SET_BLOCK_LENGTH, Transfer) => status |= status::BLOCK_LENGTH_ERROR,
            (SET_BUS_WIDTH, Transfer) => self.four_lines = argument & 3 == 2,
            (SEND_SCR, Transfer) => (self.state, self.data) = (Sending, Data::Scr),
            (READ_ONE, Transfer) => status |= self.start_transfer(Sending, argument, Data::One),
            (READ_MANY, Transfer) => status |= self.start_transfer(Sending, argument, Data::Many),
            (WRITE_ONE, Transfer) => status |= self.start_transfer(Receiving, argument, Data::One),
            (WRITE_MANY, Transfer) => status |= self.start_transfer(Receiving, argument, Data::Many),
            _ => return None,
        }
        Some(Reply::Short(status))
    }

    /// An SDHC card stays busy for ever unless the host has shown that it knows such cards.
    fn start(&mut self, now: Duration, offer: u32) -> u32 {
        let understood =
            !self.high_capacity() || self.host_knows_version_2 && offer & ocr::HIGH_CAPACITY != 0;
        if offer & ocr::VOLTAGES == 0
            || !understood
            || now < *self.ready_at.get_or_insert(now + to_duration(START_UP))
        {
            return ocr::VOLTAGES;
        }
        self.state = State::Ready;
        ocr::VOLTAGES | ocr::READY | if self.high_capacity() { ocr::HIGH_CAPACITY } else { 0 }
    }

    /// Returns error bits for the status word.
    fn start_transfer(&mut self, state: State, address: u32, data: fn(u64) -> Data) -> u32 {
        let offset = u64::from(address) * if self.high_capacity() { SECTOR } else { 1 };
        if offset >= self.bytes {
            status::OUT_OF_RANGE
        } else if !offset.is_multiple_of(SECTOR) {
            status::ADDRESS_ERROR
        } else {
            (self.state, self.data) = (state, data(offset));
            0
        }
    }

    /// The offset of the transfer's next sector, if it is one of sectors.
    fn next_sector(&mut self) -> Option<u64> {
        let data = self.data;
        match data {
            Data::Many(offset) => self.data = Data::Many(offset + SECTOR),
            Data::One(_) | Data::Scr => self.state = State::Transfer,
        }
        if let Data::One(offset) | Data::Many(offset) = data { Some(offset) } else { None }
    }

    /// The next block on the data lines, if the card has one to send.
    pub(crate) fn next_block(&mut self) -> Option<Vec<u8>> {
        if !self.is_sending() {
            return None;
        }
        let Some(offset) = self.next_sector() else { return Some(SCR.to_vec()) };
        if let Some(sector) = self.written.get(&offset) {
            return Some(sector.to_vec());
        }
        let mut block = vec![0; SECTOR as usize];
        let mut file = self.file.lock().ok()?;
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut block)).ok()?;
        Some(block)
    }

    /// Stores a block from the data lines. False if it lies beyond the card's end.
    pub(crate) fn take_block(&mut self, block: Vec<u8>) -> bool {
        let offset = self.next_sector().filter(|&offset| offset < self.bytes);
        offset.map(|offset| self.written.insert(offset, block.into())).is_some()
    }

    /// The card-specific data. Its size fields are coarse, so the capacity is rounded up.
    fn csd(&self) -> u128 {
        // 1 ms access, 25 MHz, the basic, read, write, erase and application classes.
        const COMMON: u128 = 0x0E << 112 | 0x32 << 96 | 0x135 << 84 | 1;
        const VERSION_2: u128 = 1 << 126;
        const MULTIPLY_BY_512: u128 = 7 << 47;
        let block_bits: u32 = if !self.high_capacity() && self.bytes > 1 << 30 { 10 } else { 9 };
        let units = |bytes_each: u64| u128::from(self.bytes.div_ceil(bytes_each) - 1);
        let size = match self.high_capacity() {
            true => VERSION_2 | units(512 << 10) << 48,
            false => MULTIPLY_BY_512 | units(512 << block_bits) << 62,
        };
        COMMON | size | u128::from(block_bits) << 80 | u128::from(block_bits) << 22
    }
}
