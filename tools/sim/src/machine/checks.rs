//! Rules that involve both the processor and the board.

use super::Machine;
use crate::time::megahertz;
use crate::{Rule, Violation};
use arm920t::BusMode;
use std::ops::Range;

/// An exception that was taken at most this many instructions ago probably explains a stray program counter.
const RECENT: u64 = 4;
/// The low byte of CPSR in SVC mode and ARM state, with IRQ and FIQ masked.
const LINUX_ENTRY_STATE: u32 = 0xD3;
const CONTROL_MMU: u32 = 1 << 0;
/// Mini2440, SMDK2440, SMDK2410, and those in the old vendor kernel and the TQ2440's.
const MACHINE_NUMBERS: [u32; 5] = [1999, 362, 193, 782, 168];

impl Machine {
    pub(super) fn judge_processor(&mut self, violation: arm920t::Violation) {
        let arm920t::Violation { rule, pc, address, detail } = violation;
        let violation = Violation { rule: Rule::Cpu(rule), pc, address, detail, time: self.now() };
        if !self.board.cx.referee.judge(violation, Rule::Cpu(rule).is_always_survived()) {
            self.cpu.relax(rule);
        }
    }

    /// Adds to a violation what the processor knows of its cause.
    pub(super) fn explain(&self, mut violation: Violation) -> Violation {
        let recent =
            self.cpu.last_exception().filter(|taken| self.cpu.instructions() - taken.instructions <= RECENT);
        if let Some(taken) = recent.filter(|taken| taken.pc != violation.pc) {
            violation.detail +=
                &format!(", just after an exception ({}) at {:#010x}", taken.exception.name(), taken.pc);
        }
        violation
    }

    pub(super) fn check_bus_mode(&mut self) {
        let cx = &mut self.board.cx;
        let (fclk, hclk) = (cx.clocks.fclk, cx.clocks.hclk);
        if fclk != hclk && self.cpu.bus_mode() == BusMode::FastBus {
            let [fclk, hclk] = [fclk, hclk].map(megahertz);
            cx.broke(Rule::FastBus, || format!("FCLK is {fclk}, but the core still runs at {hclk}"));
        }
    }

    pub(super) fn check_dma(&mut self, from: Range<u32>, to: Range<u32>) {
        if let Some(address) = self.cpu.first_dirty(from).or_else(|| self.cpu.first_dirty(to.clone())) {
            let cx = &mut self.board.cx;
            cx.address = Some(address);
            cx.broke(Rule::DmaCache, || "DMA started on memory whose newest data is in the cache".into());
        }
        self.cpu.memory_changed(to);
    }

    pub(super) fn check_linux_entry(&mut self) {
        let (cpu, cx) = (&self.cpu, &mut self.board.cx);
        let (r0, machine, cpsr, control) = (cpu.register(0), cpu.register(1), cpu.cpsr(), cpu.control());
        if r0 != 0 || cpsr & 0xFF != LINUX_ENTRY_STATE || control & CONTROL_MMU != 0 {
            cx.broke(Rule::LinuxEntry, || {
                format!("r0 is {r0:#x}, CPSR {cpsr:#010x} and CP15 c1 {control:#010x}")
            });
        }
        if !MACHINE_NUMBERS.contains(&machine) {
            cx.broke(Rule::LinuxMachine, || format!("r1 is {machine}, which is no S3C2440 board"));
        }
    }
}
