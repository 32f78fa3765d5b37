//! Taking exceptions and returning from them.

use crate::outcome::{Outcome, Trap};
use crate::registers::{FIQ_MASKED, IRQ_MASKED, LR, MODE_BITS, Mode, THUMB};
use crate::units::cp15::Control;
use crate::{Cpu, Exception, Exit, Rule, Taken, Violation, timing};

const HIGH_VECTORS: u32 = 0xFFFF_0000;

impl Cpu {
    /// Enters `exception` on behalf of the instruction at `pc`.
    pub(crate) fn take(&mut self, exception: Exception, pc: u32) {
        let (mode, link) = match exception {
            Exception::Undefined => (Mode::Undefined, self.registers.instruction_size()),
            Exception::SoftwareInterrupt => (Mode::Supervisor, self.registers.instruction_size()),
            Exception::PrefetchAbort => (Mode::Abort, 4),
            Exception::DataAbort => (Mode::Abort, 8),
            Exception::Irq => (Mode::Irq, 4),
            Exception::Fiq => (Mode::Fiq, 4),
        };
        let old = self.registers.status();
        let masks = if mode == Mode::Fiq { IRQ_MASKED | FIQ_MASKED } else { IRQ_MASKED };
        self.set_status(old & !(MODE_BITS | THUMB) | masks | mode as u32);
        if let Some(saved) = self.registers.saved_status() {
            *saved = old;
        }
        self.registers.set(LR, pc.wrapping_add(link));
        let base = if self.cp15.control.contains(Control::HIGH_VECTORS) { HIGH_VECTORS } else { 0 };
        self.pc = base + exception as u32;
        self.last_exception = Some(Taken { exception, pc, instructions: self.instructions });
        self.spend(timing::REFILL);
    }

    /// The SPSR, or the CPSR in a mode that has none.
    pub(crate) fn saved_status(&mut self) -> Outcome<u32> {
        if let Some(&mut saved) = self.registers.saved_status() {
            return Ok(saved);
        }
        self.object(Rule::Unpredictable, None, || "user and system mode have no SPSR".into())?;
        Ok(self.registers.status())
    }

    /// The status that an exception return is about to restore.
    pub(crate) fn status_to_restore(&mut self) -> Outcome<u32> {
        let status = self.saved_status()?;
        self.check_mode(status)?;
        Ok(status)
    }

    pub(crate) fn check_mode(&mut self, status: u32) -> Outcome {
        match Mode::of(status) {
            Some(_) => Ok(()),
            None => self.object(Rule::Unpredictable, None, || format!("status {status:#010x} names no mode")),
        }
    }

    /// Sets the status register, changing mode and instruction set to match.
    pub fn set_cpsr(&mut self, value: u32) {
        self.set_status(value);
    }

    /// Sets the CPSR and all that depends on it.
    pub(crate) fn set_status(&mut self, status: u32) {
        let was_thumb = self.registers.thumb();
        self.registers.set_status(status);
        let user = self.registers.mode() == Mode::User;
        self.icache.set_user(user);
        self.dcache.set_user(user);
        if was_thumb != self.registers.thumb() || self.interrupt().is_some() {
            self.leave_loop();
        }
    }

    /// The interrupt to take now, if any.
    #[inline]
    pub(crate) fn interrupt(&self) -> Option<Exception> {
        match self.requests & !self.registers.status() {
            0 => None,
            IRQ_MASKED => Some(Exception::Irq),
            _ => Some(Exception::Fiq),
        }
    }

    /// Stops the run at the current instruction for breaking `rule`, unless that is relaxed.
    #[cold]
    pub(crate) fn object(
        &mut self,
        rule: Rule,
        address: Option<u32>,
        detail: impl FnOnce() -> String,
    ) -> Outcome {
        if self.relaxed[rule as usize] {
            return Ok(());
        }
        let violation = Violation { rule, pc: self.current_pc(), address, detail: detail() };
        self.exit = Some(Exit::Violation(Box::new(violation)));
        Err(Trap::Stop)
    }
}
