//! The NAND controller (manual chapter 6).
//!
//! Not modelled: a 16-bit bus, and NFESTAT0's verdict on the spare area.

use super::ecc::Ecc;
use crate::chips::nand::NandChip;
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, Time, megahertz, nanoseconds};
use crate::wires::interrupts::Source;
use crate::{ResetCause, Rule};

registers! {
    NFCONF = 0x00, NFCONT = 0x04, NFCMMD = 0x08, NFADDR = 0x0C, NFDATA = 0x10, NFMECCD0 = 0x14, NFMECCD1 = 0x18,
    NFSECCD = 0x1C, NFSTAT = 0x20, NFESTAT0 = 0x24, NFESTAT1 = 0x28, NFMECC0 = 0x2C, NFMECC1 = 0x30,
    NFSECC = 0x34, NFSBLK = 0x38, NFEBLK = 0x3C,
}

pub(crate) const DATA_OFFSET: u32 = NFDATA;
/// How many words from NFDATA on read the chip. Only the first writes to it.
pub(crate) const READING_WORDS: usize = 4;
const NFCONF_WRITABLE: u32 = 0x3771;
const NFCONF_WIDE_BUS: u32 = 1 << 0;
const ENABLE: u32 = 1 << 0;
const DESELECT: u32 = 1 << 1;
const RESET_ECC: u32 = 1 << 4;
const FREEZE_MAIN_ECC: u32 = 1 << 5;
const FREEZE_SPARE_ECC: u32 = 1 << 6;
const FALLING_EDGE: u32 = 1 << 8;
const EDGE_INTERRUPT: u32 = 1 << 9;
const LOCK_INTERRUPT: u32 = 1 << 10;
const SOFT_LOCK: u32 = 1 << 12;
const LOCK_TIGHT: u32 = 1 << 13;
/// The manual's summary and its field table disagree on NFCONT's reset value. This one has the traps of both.
const NFCONT_RESET: u32 = 0x0384 | DESELECT | FREEZE_MAIN_ECC | FREEZE_SPARE_ECC | SOFT_LOCK;
const STATUS_READY: u32 = 1 << 0;
const STATUS_EDGE: u32 = 1 << 2;
const STATUS_LOCKED: u32 = 1 << 3;

#[derive(Clone, Default)]
struct Registers {
    nfconf: u32,
    nfcont: u32,
    /// NFSTAT's latched bits.
    events: u32,
    /// R/B edges up to this time are in `events`.
    watched_until: Time,
    main_ecc: Ecc,
    spare_ecc: Ecc,
    /// Data has passed the frozen main engine since it was reset.
    ecc_missed: bool,
    /// NFMECCD0, NFMECCD1 and NFSECCD.
    stored_ecc: [u32; 3],
    /// NFSBLK and NFEBLK.
    unlocked: [u32; 2],
}

/// The bus timing that NFCONF gives at the present HCLK.
#[derive(Clone, Copy, Default)]
struct Strobes {
    set_up: Time,
    low: Time,
    high: Time,
    /// Whether they suit the chip, for writing and for reading.
    suit: [bool; 2],
}

#[derive(Clone)]
pub(crate) struct NandController {
    pub chip: NandChip,
    registers: Registers,
    strobes: Strobes,
}

impl NandController {
    pub fn new(chip: NandChip) -> Self {
        Self { chip, registers: Registers::default(), strobes: Strobes::default() }
    }

    fn has(&self, nfcont_bits: u32) -> bool {
        self.registers.nfcont & nfcont_bits != 0
    }

    /// The least time low, time high and whole cycle that the chip accepts.
    fn limits(&self, reading: bool) -> [Time; 3] {
        let figures = self.chip.array.part().figures();
        match reading {
            true => [figures.read_low, figures.read_high, figures.read_cycle],
            false => [figures.write_low, figures.write_high, figures.write_cycle],
        }
    }

    fn retime(&mut self, hclk: Time) {
        let clocks = |high, low| u64::from(field(self.registers.nfconf, high, low)) * hclk;
        let (low, high) = (clocks(10, 8) + hclk, clocks(6, 4) + hclk);
        let suit = [false, true].map(|reading| {
            [low, high, low + high].into_iter().zip(self.limits(reading)).all(|(given, least)| given >= least)
        });
        self.strobes = Strobes { set_up: clocks(13, 12), low, high, suit };
    }

    /// Checks that a bus cycle would reach the chip intact, and says whether it reaches it at all.
    #[inline]
    fn reaches_chip(&self, reading: bool, cx: &mut Context) -> bool {
        let connected = self.registers.nfcont & (ENABLE | DESELECT) == ENABLE;
        if !connected {
            let what =
                if self.has(ENABLE) { "the chip is not selected" } else { "the controller is disabled" };
            cx.broke(Rule::NandDisabled, || what.into());
        } else if !self.strobes.suit[usize::from(reading)] {
            let hclk = cx.clocks.hclk;
            // JZ2440 courses hold the strobe high for 10 ns, where the chip's last revision asks for 15, and
            // low for 20, which leaves nothing for the SoC's pads.
            let (Strobes { low, high, .. }, [least_low, least_high, cycle]) =
                (&self.strobes, self.limits(reading));
            let bare_low = if reading { self.chip.array.part().figures().access } else { least_low };
            let survived = *low >= bare_low && low + high >= cycle && 3 * high >= 2 * least_high;
            cx.missed(Rule::NandTiming, survived, || {
                let [low, high] = [self.strobes.low, self.strobes.high].map(nanoseconds);
                let [least_low, least_high, cycle] = self.limits(reading).map(nanoseconds);
                format!(
                    "at {} the strobe is {low} low and {high} high; the {} needs {least_low}, {least_high} and \
                     {cycle} in all",
                    megahertz(hclk),
                    self.chip.array.part()
                )
            });
        }
        connected
    }

    /// Makes one write cycle. The chip latches on the strobe's rising edge.
    fn write_cycle(
        &mut self,
        set_up: Time,
        cx: &mut Context,
        latch: impl FnOnce(&mut NandChip, &mut Context),
    ) {
        cx.now += set_up + self.strobes.low;
        if self.reaches_chip(false, cx) {
            latch(&mut self.chip, cx);
        }
        cx.now += self.strobes.high;
    }

    #[inline]
    fn observe(&mut self, byte: u8) {
        if self.has(FREEZE_MAIN_ECC) {
            self.registers.ecc_missed = true;
        } else {
            self.registers.main_ecc.add(byte);
        }
        if !self.has(FREEZE_SPARE_ECC) {
            self.registers.spare_ecc.add(byte);
        }
    }

    fn read_data(&mut self, width: Width, cx: &mut Context) -> u32 {
        let mut bytes = [0xFF; 4];
        let count = width.bytes() as usize;
        let end = cx.now + count as u64 * (self.strobes.low + self.strobes.high);
        if self.reaches_chip(true, cx) {
            self.watch_ready(cx);
            self.chip.read(&mut bytes[..count], end - self.strobes.high, cx);
        }
        bytes[..count].iter().for_each(|&byte| self.observe(byte));
        cx.now = end;
        u32::from_le_bytes(bytes)
    }

    fn command(&mut self, command: u8, cx: &mut Context) {
        let [first, end] = self.registers.unlocked;
        if self.has(SOFT_LOCK | LOCK_TIGHT)
            && let Some(page) = self.chip.page_written_by(command)
            && !(first..end).contains(&page)
        {
            cx.broke(Rule::NandLocked, || format!("NFCONT's lock blocked a write to page {page}"));
            self.registers.events |= STATUS_LOCKED;
            if self.has(LOCK_INTERRUPT) {
                cx.interrupts.pulse(Source::NAND);
            }
            return self.chip.abandon_command();
        }
        self.write_cycle(self.strobes.set_up, cx, |chip, cx| chip.command(command, cx));
    }

    fn control(&mut self, value: u32, cx: &mut Context) {
        let registers = &mut self.registers;
        registers.nfcont = value & !RESET_ECC | registers.nfcont & LOCK_TIGHT;
        if value & RESET_ECC != 0 {
            (registers.main_ecc, registers.spare_ecc, registers.ecc_missed) = Default::default();
        }
        if value & DESELECT != 0 {
            self.chip.deselect(cx.now);
        }
    }

    fn next_edge(&self) -> Time {
        let busy = &self.chip.busy;
        let edge = if self.has(FALLING_EDGE) { busy.start } else { busy.end };
        if edge > self.registers.watched_until && !busy.is_empty() { edge } else { NEVER }
    }

    /// Latches an edge of R/B that has passed.
    #[inline]
    fn watch_ready(&mut self, cx: &mut Context) {
        if self.next_edge() <= cx.now {
            self.registers.events |= STATUS_EDGE;
            if self.has(EDGE_INTERRUPT) {
                cx.interrupts.pulse(Source::NAND);
            }
        }
        self.registers.watched_until = cx.now;
    }

    fn main_code(&self, cx: &mut Context) -> Ecc {
        if self.registers.ecc_missed && self.registers.main_ecc.is_empty() {
            cx.broke(Rule::NandEccFrozen, || {
                "the ECC was read, but the engine was frozen while the data passed".into()
            });
        }
        self.registers.main_ecc
    }
}

impl Device for NandController {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, width: Width, cx: &mut Context) -> u32 {
        match offset {
            // The three registers after NFDATA read the chip just as it does (manual, pages 6-16 and 6-17).
            NFDATA | NFMECCD0..=NFSECCD => self.read_data(width, cx),
            NFSTAT => {
                self.watch_ready(cx);
                let ready = flag(!self.chip.busy.contains(&cx.now), STATUS_READY);
                ready | self.registers.nfcont & DESELECT | self.registers.events
            }
            NFCONF => self.registers.nfconf | self.chip.array.part().straps(),
            NFCONT => self.registers.nfcont,
            NFESTAT0 => {
                let [low, high, _] =
                    self.registers.stored_ecc.map(|pair| field(pair, 7, 0) | field(pair, 23, 16) << 8);
                self.main_code(cx).compare(low | high << 16)
            }
            NFMECC0 => self.main_code(cx).main_code(),
            NFSECC => self.registers.spare_ecc.spare_code(),
            NFSBLK | NFEBLK => self.registers.unlocked[(offset - NFSBLK) as usize / 4],
            _ => 0,
        }
    }

    fn write(&mut self, offset: u32, width: Width, value: u32, cx: &mut Context) {
        self.watch_ready(cx);
        match offset {
            NFCONF => {
                if value & NFCONF_WIDE_BUS != 0 {
                    cx.broke(Rule::NandSequence, || {
                        "NFCONF selects a 16-bit bus, and the chip has 8 bits".into()
                    });
                }
                self.registers.nfconf = value & NFCONF_WRITABLE;
                self.retime(cx.clocks.hclk);
            }
            NFCONT => self.control(value, cx),
            NFCMMD => self.command(value as u8, cx),
            NFADDR => {
                self.write_cycle(self.strobes.set_up, cx, |chip, cx| chip.address(value as u8, cx));
            }
            NFDATA => {
                for &byte in &value.to_le_bytes()[..width.bytes() as usize] {
                    self.write_cycle(0, cx, |chip, cx| chip.write(byte, cx));
                    self.observe(byte);
                }
            }
            NFMECCD0..=NFSECCD => self.registers.stored_ecc[(offset - NFMECCD0) as usize / 4] = value,
            NFSTAT => self.registers.events &= !value,
            NFSBLK | NFEBLK if !self.has(LOCK_TIGHT) => {
                self.registers.unlocked[(offset - NFSBLK) as usize / 4] = field(value, 23, 0);
            }
            _ => {}
        }
        cx.wake_at(if self.has(EDGE_INTERRUPT) { self.next_edge() } else { NEVER });
    }

    fn reset(&mut self, cx: &mut Context) {
        self.registers =
            Registers { nfconf: 0x1000, nfcont: NFCONT_RESET, watched_until: cx.now, ..Registers::default() };
        match cx.reset_cause {
            ResetCause::PowerOn => self.chip.lose_power(cx),
            _ => self.chip.host_was_reset(cx.now),
        }
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.watch_ready(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        self.retime(cx.clocks.hclk);
    }
}
