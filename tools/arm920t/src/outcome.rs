//! How an instruction or a run can end.

use crate::Violation;

/// The exceptions other than reset, each with the offset of its vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// A whole word keeps the results that carry one aligned, which is much cheaper for the host.
#[repr(u32)]
pub enum Exception {
    /// An undefined instruction.
    Undefined = 0x04,
    /// `SWI`.
    SoftwareInterrupt = 0x08,
    /// The MMU refused a fetch.
    PrefetchAbort = 0x0C,
    /// The MMU refused a load or store.
    DataAbort = 0x10,
    /// An interrupt.
    Irq = 0x18,
    /// A fast interrupt.
    Fiq = 0x1C,
}

impl Exception {
    /// Its name, to follow an article.
    pub const fn name(self) -> &'static str {
        match self {
            Exception::Undefined => "undefined instruction",
            Exception::SoftwareInterrupt => "software interrupt",
            Exception::PrefetchAbort => "prefetch abort",
            Exception::DataAbort => "data abort",
            Exception::Irq => "interrupt",
            Exception::Fiq => "fast interrupt",
        }
    }
}

/// An exception that was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taken {
    /// Which one.
    pub exception: Exception,
    /// The instruction that caused it or was interrupted.
    pub pc: u32,
    /// The value of [`Cpu::instructions`](crate::Cpu::instructions) at the time.
    pub instructions: u64,
}

/// Why an instruction did not complete. Whatever returns one has left the registers as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    Exception(Exception),
    /// The run is over, and `Cpu::exit` says why.
    Stop,
}

pub type Outcome<T = ()> = Result<T, Trap>;

/// Why [`Cpu::run`](crate::Cpu::run) returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// [`Pins::deadline`](crate::Pins::deadline) has come, or a single step is done.
    Deadline,
    /// The core waits for an interrupt and neither line is raised. No time passes until the machine
    /// calls [`Cpu::advance_to`](crate::Cpu::advance_to).
    Waiting,
    /// The next instruction has a breakpoint. Running again executes it.
    Breakpoint,
    /// The last instruction touched this watched address.
    Watchpoint(u32),
    /// The program broke a rule. Relaxing the rule and running again carries on as silicon would.
    Violation(Box<Violation>),
}
