//! A NAND chip as seen from its pins: commands, address cycles, data and R/B.
//!
//! Not modelled: copy-back, two-plane and interleaved operations.

mod data;

use super::{NandArray, writing::Write};
use crate::chips::damage::Progress;
use crate::context::Context;
use crate::time::{Time, nanoseconds};
use crate::timing::nand::{ADL, RESET_ERASING, RESET_IDLE, RESET_PROGRAMMING, WB, WHR};
use crate::{FlashAction, NandTraffic, Rule};
use std::ops::Range;

const READ: u8 = 0x00;
const READ_SECOND_HALF: u8 = 0x01;
const READ_SPARE: u8 = 0x50;
const READ_START: u8 = 0x30;
const READ_COLUMN: u8 = 0x05;
const READ_COLUMN_START: u8 = 0xE0;
const PROGRAM: u8 = 0x80;
const PROGRAM_COLUMN: u8 = 0x85;
const PROGRAM_START: u8 = 0x10;
const ERASE: u8 = 0x60;
const ERASE_START: u8 = 0xD0;
const STATUS: u8 = 0x70;
const READ_ID: u8 = 0x90;
const RESET: u8 = 0xFF;

/// A chip with two row cycles ignores a third.
const MOST_ROW_CYCLES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Idle,
    /// Collecting the address cycles for this command.
    Addressing(u8),
    DataOut,
    DataIn,
    Status,
    /// The index of the next byte.
    Id(usize),
}

#[derive(Clone)]
pub(crate) struct NandChip {
    pub array: NandArray,
    pub traffic: NandTraffic,
    /// When R/B is low.
    pub busy: Range<Time>,
    mode: Mode,
    cycles: Vec<u8>,
    /// The page register, and whether it holds a page that was read.
    register: Vec<u8>,
    loaded: bool,
    page: u32,
    column: usize,
    /// Where a small page's column counts from.
    pointer: usize,
    /// The pointer was set by a program that ran before the last reset of the SoC.
    pointer_inherited: bool,
    /// Whether bytes have come in for the data and for the spare area.
    touched: [bool; 2],
    /// A small-page chip is loading the next page unasked.
    reading_ahead: bool,
    write: Option<Write>,
    /// The earliest times for the next read, data write and command.
    read_from: Time,
    write_from: Time,
    command_from: Time,
}

impl NandChip {
    pub fn new(array: NandArray) -> Self {
        Self {
            register: vec![0xFF; array.part().raw_page_size()],
            array,
            traffic: NandTraffic::default(),
            busy: 0..0,
            mode: Mode::Idle,
            cycles: Vec::new(),
            loaded: false,
            page: 0,
            column: 0,
            pointer: 0,
            pointer_inherited: false,
            touched: [false; 2],
            reading_ahead: false,
            write: None,
            read_from: 0,
            write_from: 0,
            command_from: 0,
        }
    }

    pub fn lose_power(&mut self, cx: &mut Context) {
        self.abort(cx);
        self.busy = 0..0;
    }

    /// The chip has no reset pin, so it carries on with what it was doing.
    pub fn host_was_reset(&mut self, now: Time) {
        self.deselect(now);
        self.pointer_inherited = self.pointer != 0;
    }

    /// The SoC has read the first pages, which leaves the chip ready and pointing at the data.
    pub fn booted_from(&mut self) {
        (self.mode, self.loaded, self.pointer, self.pointer_inherited) = (Mode::Idle, false, 0, false);
    }

    /// Stops whatever is under way, and says how long that takes.
    fn abort(&mut self, cx: &mut Context) -> Time {
        self.booted_from();
        self.reading_ahead = false;
        let unfinished = self.write.take().filter(|_| cx.now < self.busy.end);
        let Some(write) = unfinished else { return RESET_IDLE };
        self.array.stop_short(&write, Progress::at(cx.now, &self.busy), cx);
        if write.erasing { RESET_ERASING } else { RESET_PROGRAMMING }
    }

    pub fn deselect(&mut self, now: Time) {
        if std::mem::take(&mut self.reading_ahead) {
            // The rising edge, if R/B has fallen, comes just after this moment.
            self.busy.end = self.busy.end.min(now + 1);
            (self.mode, self.loaded) = (Mode::Idle, false);
        }
    }

    fn go_busy(&mut self, strobe: Time, duration: Time) {
        self.busy = strobe + WB..strobe + WB + duration;
    }

    fn out_of_sequence(&mut self, cx: &mut Context, detail: impl FnOnce() -> String) {
        cx.broke(Rule::NandSequence, detail);
        self.mode = Mode::Idle;
    }

    fn check_delay(name: &str, earliest: Time, cx: &mut Context) {
        if cx.now < earliest {
            let early = earliest - cx.now;
            cx.broke(Rule::NandDelay, || format!("{name} was cut short by {}", nanoseconds(early)));
        }
    }

    /// Reports a bus cycle that comes while the chip is busy, or about to be.
    #[inline]
    fn is_busy(&self, what: &str, cx: &mut Context) -> bool {
        let busy = cx.now < self.busy.end;
        if busy {
            let left = self.busy.end - cx.now;
            let rule = if self.reading_ahead { Rule::NandReadAhead } else { Rule::NandBusy };
            cx.broke(rule, || format!("{what} while the chip was busy for {} more", nanoseconds(left)));
        }
        busy
    }

    /// How many column and row cycles a command takes.
    fn cycles_for(&self, command: u8) -> (usize, usize) {
        let part = self.array.part();
        match command {
            ERASE => (0, part.row_cycles()),
            READ_COLUMN | PROGRAM_COLUMN => (part.column_cycles(), 0),
            _ => (part.column_cycles(), part.row_cycles()),
        }
    }

    /// The column and the page in the address cycles so far, if they are all there.
    fn decode_address(&self, command: u8) -> Option<(usize, u32)> {
        let (columns, rows) = self.cycles_for(command);
        let number =
            |cycles: &[u8]| cycles.iter().rev().fold(0, |number, &cycle| number << 8 | u32::from(cycle));
        let (column, row) = self.cycles.get(..columns + rows)?.split_at(columns);
        Some((number(column) as usize, if rows == 0 { self.page } else { number(row) }))
    }

    /// Ends the address cycles of `command`, and says whether they were sound.
    fn take_address(&mut self, command: u8, cx: &mut Context) -> bool {
        let part = self.array.part();
        let (columns, rows) = self.cycles_for(command);
        let (given, most) = (self.cycles.len(), columns + if rows == 0 { 0 } else { MOST_ROW_CYCLES });
        let Some((column, page)) = self.decode_address(command).filter(|_| given <= most) else {
            let needed = columns + rows;
            self.out_of_sequence(cx, || {
                format!("command {command:02X} got {given} address cycles; the {part} takes {needed}")
            });
            return false;
        };
        let in_spare = self.pointer == part.page_size();
        if in_spare && self.pointer_inherited && command == PROGRAM {
            cx.broke(Rule::NandSequence, || {
                "the chip still points at the spare area, from before the reset".into()
            });
        }
        (self.column, self.page) =
            (self.pointer + if in_spare { column % 16 } else { column }, page % part.pages());
        if !in_spare {
            self.pointer = 0;
        }
        if page >= part.pages() || column >= part.raw_page_size() {
            cx.broke(Rule::NandSequence, || format!("the {part} has no page {page}, column {column}"));
        }
        true
    }

    fn load_page(&mut self, strobe: Time, cx: &mut Context) {
        self.array.sense(self.page, &mut self.register, &mut cx.rng);
        (self.mode, self.loaded, self.write) = (Mode::DataOut, true, None);
        self.go_busy(strobe, self.array.part().figures().read.time(self.array.slowest));
        if !self.reading_ahead {
            self.traffic.pages_read += 1;
            cx.log_flash(FlashAction::Read(self.page), &self.busy);
            let (block, _) = self.array.locate(self.page);
            if self.column == 0 && cx.referee.watches(Rule::NandBadData) && self.array.is_marked_bad(block) {
                cx.broke(Rule::NandBadData, || format!("data was read from marked block {block}"));
            }
        }
    }

    /// The page that `command` would program, or the first that it would erase.
    pub fn page_written_by(&self, command: u8) -> Option<u32> {
        match (command, self.mode) {
            (PROGRAM_START, Mode::DataIn) => Some(self.page),
            (ERASE_START, Mode::Addressing(ERASE)) => self.decode_address(ERASE).map(|(_, page)| page),
            _ => None,
        }
    }

    pub fn abandon_command(&mut self) {
        self.mode = Mode::Idle;
    }

    /// Passes from a program's address cycles to its data.
    fn begin_data(&mut self, cx: &mut Context) {
        if let Mode::Addressing(command @ (PROGRAM | PROGRAM_COLUMN)) = self.mode
            && self.take_address(command, cx)
        {
            self.mode = Mode::DataIn;
        }
    }

    fn start_write(&mut self, action: FlashAction, write: Write, cx: &mut Context) {
        let figures = self.array.part().figures();
        let busy = if matches!(action, FlashAction::Erase(_)) { figures.erase } else { figures.program };
        self.go_busy(cx.now, busy.time(self.array.slowest));
        (self.mode, self.loaded, self.write) = (Mode::Status, false, Some(write));
        cx.log_flash(action, &self.busy);
    }

    fn expect_address(&mut self, command: u8) {
        self.mode = Mode::Addressing(command);
        self.cycles.clear();
    }

    pub fn command(&mut self, command: u8, cx: &mut Context) {
        Self::check_delay("tRHW", self.command_from, cx);
        self.read_from = cx.now + WHR;
        if !matches!(command, STATUS | RESET) && self.is_busy(&format!("command {command:02X} came"), cx) {
            if !self.reading_ahead {
                return;
            }
            // With the rule relaxed, this is a chip that does not read ahead.
            self.deselect(cx.now);
        }
        self.reading_ahead &= command == STATUS;
        if matches!(command, PROGRAM_START | PROGRAM_COLUMN) {
            self.begin_data(cx);
        }
        let part = self.array.part();
        match (command, self.mode, part.has_small_pages()) {
            (RESET, ..) => {
                let duration = self.abort(cx);
                self.go_busy(cx.now, duration);
            }
            (STATUS, ..) => self.mode = Mode::Status,
            (READ, ..) | (READ_SECOND_HALF | READ_SPARE, _, true) => {
                self.pointer = match command {
                    READ => 0,
                    READ_SECOND_HALF => part.page_size() / 2,
                    _ => part.page_size(),
                };
                self.pointer_inherited = false;
                self.expect_address(READ);
            }
            (READ_ID | ERASE, ..) | (PROGRAM_COLUMN, Mode::DataIn, false) => self.expect_address(command),
            (READ_COLUMN, _, false) if self.loaded => self.expect_address(command),
            (PROGRAM, ..) => {
                self.register.fill(0xFF);
                (self.loaded, self.touched) = (false, [false; 2]);
                self.expect_address(command);
            }
            (READ_START, Mode::Addressing(READ), false) => {
                if self.take_address(READ, cx) {
                    self.load_page(cx.now, cx);
                }
            }
            (READ_COLUMN_START, Mode::Addressing(READ_COLUMN), _) => {
                if self.take_address(READ_COLUMN, cx) {
                    self.mode = Mode::DataOut;
                }
            }
            (PROGRAM_START, Mode::DataIn, _) => {
                let write = self.array.program(self.page, &self.register, self.touched, cx);
                self.start_write(FlashAction::Program(self.page), write, cx);
            }
            (ERASE_START, Mode::Addressing(ERASE), _) => {
                if self.take_address(ERASE, cx) {
                    let (block, _) = self.array.locate(self.page);
                    let write = self.array.erase(block, cx);
                    self.start_write(FlashAction::Erase(block), write, cx);
                }
            }
            _ => self.out_of_sequence(cx, || {
                format!("the {part} does not take command {command:02X} at this point")
            }),
        }
    }

    pub fn address(&mut self, cycle: u8, cx: &mut Context) {
        if self.is_busy("an address cycle came", cx) {
            return;
        }
        let small = self.array.part().has_small_pages();
        self.read_from = cx.now + WHR;
        self.write_from = if small { 0 } else { cx.now + ADL };
        // A small-page chip stays in read mode, and needs only a new address.
        if small && self.mode == Mode::DataOut {
            self.reading_ahead = false;
            self.expect_address(READ);
        }
        match self.mode {
            Mode::Addressing(READ_ID) => self.mode = Mode::Id(0),
            Mode::Addressing(command) => {
                self.cycles.push(cycle);
                if small
                    && command == READ
                    && self.decode_address(READ).is_some()
                    && self.take_address(READ, cx)
                {
                    self.load_page(cx.now, cx);
                }
            }
            // The factory's Superboot does this before a page's spare bytes, and real chips still program the page.
            Mode::DataIn => {
                cx.broke(Rule::NandSequence, || "an address cycle came in the midst of data".into())
            }
            _ => self.out_of_sequence(cx, || "an address cycle came without a command that takes one".into()),
        }
    }
}
