//! The SDRAM: two 16-bit chips of 4 banks and 8192 rows.
//!
//! Not modelled: tRAS, write recovery, and the slow loss of bits under a relaxed refresh rule.

use crate::context::Context;
use crate::memory::{Fill, Memory};
use crate::parts::ram::ROW_BITS;
use crate::time::{NEVER, Time, megahertz, nanoseconds};
use crate::timing::{estimate, sdram::*};
use crate::{RamSize, Rule};
use std::cmp::Ordering;

const CLOSED: u32 = u32::MAX;
/// Boards are known to run with a delay or a clock period this many percent too short.
const SURVIVED_SHORTFALL: Time = 10;
/// They are also known to run with refresh this slow, since cells hold far longer at room temperature.
const SURVIVED_REFRESH_INTERVAL: Time = 2 * REFRESH_INTERVAL;

/// Something wrong with the settings. It matters only once the memory is used.
#[derive(Clone)]
struct Complaint {
    rule: Rule,
    survived: bool,
    detail: String,
}

fn nearly(given: Time, least: Time) -> bool {
    100 * given >= (100 - SURVIVED_SHORTFALL) * least
}

/// How the controller drives the chips. Times are in HCLK cycles.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Settings {
    pub mode_sent: bool,
    /// MISCCR holds the clock or CKE, as for sleep.
    pub clock_held: bool,
    pub self_refresh: bool,
    pub refresh_clocks: Option<u64>,
    pub bank_size: u32,
    pub width: u32,
    pub column_bits: u32,
    pub row_to_column: u64,
    pub precharge: u64,
    pub row_cycle: u64,
    pub cas_latency: u64,
}

#[derive(Clone)]
pub(crate) struct Sdram {
    pub cells: Memory,
    pub settings: Settings,
    hclk: Time,
    size: RamSize,
    complaints: Vec<Complaint>,
    /// The address bits that reach the chips.
    address_mask: u32,
    open_rows: [u32; 4],
    refresh_period: Time,
    next_refresh: Time,
}

impl Sdram {
    pub fn new(size: RamSize) -> Self {
        Self {
            cells: Memory::new(size.bytes(), Fill::Noise(0)),
            settings: Settings::default(),
            hclk: 0,
            size,
            complaints: Vec::new(),
            address_mask: size.bytes() - 1,
            open_rows: [CLOSED; 4],
            refresh_period: NEVER,
            next_refresh: NEVER,
        }
    }

    /// Loses the contents.
    pub fn forget(&mut self, cx: &mut Context) {
        self.cells = Memory::new(self.size.bytes(), Fill::Noise(cx.rng.u64(..)));
    }

    pub fn configure(&mut self, settings: Settings, cx: &Context) {
        if (self.settings, self.hclk) == (settings, cx.clocks.hclk) {
            return;
        }
        (self.settings, self.hclk) = (settings, cx.clocks.hclk);
        self.refresh_period = settings.refresh_clocks.map_or(NEVER, |clocks| clocks * self.hclk);
        self.next_refresh = cx.now + self.refresh_period;
        // With too few column bits the top row bit is never driven; with too many, the extra one is ignored.
        let lost_bit = match settings.column_bits.cmp(&self.size.column_bits()) {
            Ordering::Equal => 0,
            Ordering::Less => 1 << (self.size.row_shift() + ROW_BITS - 1),
            Ordering::Greater => 1 << self.size.row_shift(),
        };
        self.address_mask = (self.size.bytes() - 1) & !lost_bit;
        self.judge_settings();
    }

    pub fn judge_settings(&mut self) {
        self.complaints = self.find_complaints();
    }

    fn find_complaints(&self) -> Vec<Complaint> {
        let Settings { width, column_bits, cas_latency, .. } = self.settings;
        let mut found = Vec::new();
        let mut complain = |rule, survived, detail| found.push(Complaint { rule, survived, detail });
        if !self.settings.mode_sent {
            complain(Rule::SdramNotReady, false, "SDRAM was used before MRSRB6 sent it a mode".into());
        } else if self.settings.self_refresh || self.settings.clock_held {
            let detail = "SDRAM was used in self-refresh, or with MISCCR bits 19:17 holding its clock";
            complain(Rule::SdramNotReady, false, detail.into());
        }
        if (width, column_bits) != (4, self.size.column_bits()) {
            let detail = format!("bank 6 is set to {} bits and {column_bits} column bits", 8 * width);
            complain(Rule::SdramGeometry, false, detail);
        }
        let Settings { row_to_column, precharge, row_cycle, .. } = self.settings;
        for (name, clocks, least) in
            [("Trcd", row_to_column, RCD), ("Trp", precharge, RP), ("Trc", row_cycle, RC)]
        {
            let given = clocks * self.hclk;
            if given < least {
                let detail =
                    format!("{name} is {}, and the chips need {}", nanoseconds(given), nanoseconds(least));
                complain(Rule::SdramTiming, nearly(given, least), detail);
            }
        }
        if !(cas_latency == 3 || cas_latency == 2 && self.hclk >= CL2_CLOCK) {
            let detail = format!("the chips have no CAS latency {cas_latency} at {}", megahertz(self.hclk));
            complain(Rule::SdramTiming, cas_latency == 2 && nearly(self.hclk, CL2_CLOCK), detail);
        }
        if self.refresh_period == NEVER {
            complain(Rule::SdramRefresh, false, "refresh is off".into());
        } else if self.refresh_period > REFRESH_INTERVAL {
            let [period, most] = [self.refresh_period, REFRESH_INTERVAL].map(nanoseconds);
            let hclk = megahertz(self.hclk);
            let detail =
                format!("refresh comes every {period} with HCLK at {hclk}, and the chips allow {most}");
            complain(Rule::SdramRefresh, self.refresh_period <= SURVIVED_REFRESH_INTERVAL, detail);
        }
        found
    }

    /// Whether the chips answer at all.
    pub fn is_awake(&self) -> bool {
        self.settings.mode_sent && !self.settings.clock_held
    }

    /// Where in [`Sdram::cells`] an offset into bank 6 lands.
    #[inline]
    pub fn cell(&self, offset: u32) -> u32 {
        offset & self.address_mask
    }

    #[inline]
    pub fn has_complaints(&self) -> bool {
        !self.complaints.is_empty()
    }

    #[cold]
    pub fn complain(&mut self, cx: &mut Context) {
        for Complaint { rule, survived, detail } in &self.complaints {
            cx.missed(*rule, *survived, || detail.clone());
        }
        // What has been said need not slow every access. Chips that are not ready must go on failing, though.
        self.complaints.retain(|complaint| {
            complaint.rule == Rule::SdramNotReady || cx.referee.is_news(complaint.rule, complaint.survived)
        });
    }

    /// When a transfer that starts at `now` ends. `cycle` is the length of an estimated HCLK cycle.
    #[inline]
    pub fn transfer(&mut self, cell: u32, words: usize, reading: bool, mut now: Time, cycle: Time) -> Time {
        if now >= self.next_refresh {
            now = self.refresh(now, cycle);
        }
        let mut cycles = estimate::SDRAM + words as u64 + if reading { self.settings.cas_latency } else { 0 };
        let row = cell >> self.size.row_shift();
        let open = std::mem::replace(&mut self.open_rows[(row >> ROW_BITS) as usize % 4], row);
        if open != row {
            cycles += self.settings.row_to_column + if open == CLOSED { 0 } else { self.settings.precharge };
        }
        now + cycles * cycle
    }

    /// Catches up with the refreshes until `now`, and returns when the last one is over.
    fn refresh(&mut self, now: Time, cycle: Time) -> Time {
        let last = now - (now - self.next_refresh) % self.refresh_period;
        self.next_refresh = last + self.refresh_period;
        self.open_rows = [CLOSED; 4];
        now.max(last + (self.settings.precharge + self.settings.row_cycle) * cycle)
    }
}
