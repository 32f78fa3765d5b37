//! The memory controller (manual chapter 5), and the SDRAM behind it.
//!
//! Not modelled: nWAIT, page mode, and the power-saving bits of BANKSIZE.

use crate::chips::sdram::{Sdram, Settings};
use crate::context::Context;
use crate::device::{Device, Width, field, registers};
use crate::time::Time;
use crate::wires::bank::Bank;
use crate::{BootSwitch, RamSize, ResetCause, Rule};

registers! {
    BWSCON = 0x00, BANKCON0 = 0x04, BANKCON1 = 0x08, BANKCON2 = 0x0C, BANKCON3 = 0x10, BANKCON4 = 0x14,
    BANKCON5 = 0x18, BANKCON6 = 0x1C, BANKCON7 = 0x20, REFRESH = 0x24, BANKSIZE = 0x28, MRSRB6 = 0x2C,
    MRSRB7 = 0x30,
}

const RESET_VALUES: [u32; 13] =
    [0, 0x700, 0x700, 0x700, 0x700, 0x700, 0x700, 0x18008, 0x18008, 0xAC_0000, 2, 0, 0];
const BWSCON_BANK0: u32 = 0xF;
const BWSCON_BANK0_16_BITS: u32 = 1 << 1;
const BANKCON_SDRAM: u32 = 3;
const REFRESH_ENABLE: u32 = 1 << 23;
const REFRESH_SELF: u32 = 1 << 22;

#[derive(Clone)]
pub(crate) struct MemoryController {
    registers: [u32; 13],
    /// MRSRB6 has been written while bank 6 was SDRAM.
    mode_sent: bool,
    pub sdram: Sdram,
}

impl MemoryController {
    pub fn new(size: RamSize) -> Self {
        Self { registers: RESET_VALUES, mode_sent: false, sdram: Sdram::new(size) }
    }

    fn register(&self, offset: u32) -> u32 {
        self.registers[offset as usize / 4]
    }

    fn bank_width(&self, bank: u32) -> u32 {
        1 << field(self.register(BWSCON), 4 * bank + 1, 4 * bank)
    }

    fn static_bank(&self, bank: u32, hclk: Time) -> Bank {
        let control = self.register(BANKCON0 + 4 * bank);
        let strobe = [1, 2, 3, 4, 6, 8, 10, 14][field(control, 10, 8) as usize];
        let set_up_and_hold: u64 =
            [13, 11, 6, 4].into_iter().map(|low| [0, 1, 2, 4][field(control, low + 1, low) as usize]).sum();
        let width = if bank == 0 { 2 } else { self.bank_width(bank) };
        Bank { width, strobe: strobe * hclk, cycle: (strobe + set_up_and_hold) * hclk }
    }

    fn sdram_settings(&self, cx: &Context) -> Settings {
        let (control, refresh) = (self.register(BANKCON6), self.register(REFRESH));
        let precharge = u64::from(field(refresh, 21, 20) + 2);
        let megabytes = [32, 64, 128, 128, 2, 4, 8, 16][field(self.register(BANKSIZE), 2, 0) as usize];
        Settings {
            mode_sent: self.mode_sent && field(control, 16, 15) == BANKCON_SDRAM,
            clock_held: cx.pins.sdram_held(),
            self_refresh: refresh & REFRESH_SELF != 0,
            refresh_clocks: (refresh & REFRESH_ENABLE != 0)
                .then_some(u64::from(2049 - field(refresh, 10, 0))),
            bank_size: megabytes << 20,
            width: self.bank_width(6),
            column_bits: field(control, 1, 0) + 8,
            row_to_column: u64::from(field(control, 3, 2) + 2),
            precharge,
            row_cycle: precharge + u64::from(field(refresh, 19, 18) + 4),
            cas_latency: field(self.register(MRSRB6), 6, 4).into(),
        }
    }

    fn check_width(width: Width, cx: &mut Context) {
        if width != Width::Word {
            cx.broke(Rule::RegisterWidth, || format!("a {}-byte access was made", width.bytes()));
        }
    }
}

impl Device for MemoryController {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, width: Width, cx: &mut Context) -> u32 {
        Self::check_width(width, cx);
        match (offset, cx.boot) {
            (BWSCON, BootSwitch::Nand) => self.register(BWSCON) & !BWSCON_BANK0,
            (BWSCON, BootSwitch::Nor) => self.register(BWSCON) & !BWSCON_BANK0 | BWSCON_BANK0_16_BITS,
            _ => self.register(offset),
        }
    }

    fn write(&mut self, offset: u32, width: Width, value: u32, cx: &mut Context) {
        Self::check_width(width, cx);
        self.registers[offset as usize / 4] = value;
        self.mode_sent |= offset == MRSRB6 && field(self.register(BANKCON6), 16, 15) == BANKCON_SDRAM;
        cx.rewire = true;
    }

    fn reset(&mut self, cx: &mut Context) {
        (self.registers, self.mode_sent) = (RESET_VALUES, false);
        if cx.reset_cause == ResetCause::PowerOn {
            self.sdram.forget(cx);
        }
    }

    fn rewired(&mut self, cx: &mut Context) {
        cx.banks = std::array::from_fn(|bank| self.static_bank(bank as u32, cx.clocks.hclk));
        self.sdram.configure(self.sdram_settings(cx), cx);
    }
}
