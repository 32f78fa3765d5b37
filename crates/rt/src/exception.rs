//! Exception entry, and the default handlers that `weak.ld` provides.

use crate::crash::{self, Cause};
use crate::{Interrupt, println};
use stepstone_hal::cpu::{self, Mode};
use stepstone_hal::interrupt;

core::arch::global_asm!(
    include_str!("entry.s"),
    masked = const cpu::INTERRUPTS_MASKED,
    thumb = const cpu::THUMB,
    system = const Mode::System as u32,
    supervisor = const Mode::Supervisor as u32,
    frame_size = const size_of::<Frame>().next_multiple_of(8),
    start = sym crate::start,
);

/// The registers of the code that took an exception. When the handler returns, that code goes on from them.
///
/// Anyone may read them. Changing them is `unsafe`, because the compiler has built that code on their values.
#[repr(C)]
pub struct Frame {
    pub(crate) r: [u32; 13],
    pub(crate) sp: u32,
    pub(crate) lr: u32,
    pub(crate) pc: u32,
    pub(crate) cpsr: u32,
}

impl Frame {
    /// Not public, and there is no `Clone`: assigning a whole frame would change the registers too.
    pub(crate) const EMPTY: Self = Self { r: [0; 13], sp: 0, lr: 0, pc: 0, cpsr: 0 };

    /// r0 to r12.
    pub fn registers(&self) -> &[u32; 13] {
        &self.r
    }

    /// The stack pointer.
    pub fn sp(&self) -> u32 {
        self.sp
    }

    /// The link register.
    pub fn lr(&self) -> u32 {
        self.lr
    }

    /// The instruction that faulted, or the one after a software interrupt.
    pub fn pc(&self) -> u32 {
        self.pc
    }

    /// The status register.
    pub fn cpsr(&self) -> u32 {
        self.cpsr
    }

    /// Whether the code was Thumb rather than ARM.
    pub fn is_thumb(&self) -> bool {
        self.cpsr & cpu::THUMB != 0
    }

    /// r0 to r12, to change.
    ///
    /// # Safety
    /// The interrupted code must expect the change, as an `asm!` block does for its outputs.
    pub unsafe fn registers_mut(&mut self) -> &mut [u32; 13] {
        &mut self.r
    }

    /// Resumes at `pc` with this status register.
    ///
    /// # Safety
    /// The code there must be ready for the registers, the stack and the mode that it gets.
    pub unsafe fn resume_at(&mut self, pc: u32, cpsr: u32) {
        (self.pc, self.cpsr) = (pc, cpsr);
    }

    /// Resumes after the instruction that faulted, rather than trying it again.
    ///
    /// # Safety
    /// The interrupted code must be right without that instruction, or the handler must have done its work.
    pub unsafe fn skip_instruction(&mut self) {
        self.pc += if self.is_thumb() { 2 } else { 4 };
    }
}

#[unsafe(export_name = "__exception_undefined_instruction")]
extern "C" fn default_undefined_instruction(frame: &mut Frame) {
    crash::report(Cause::UndefinedInstruction, frame)
}

#[unsafe(export_name = "__exception_software_interrupt")]
extern "C" fn default_software_interrupt(frame: &mut Frame) {
    crash::report(Cause::SoftwareInterrupt, frame)
}

#[unsafe(export_name = "__exception_prefetch_abort")]
extern "C" fn default_prefetch_abort(frame: &mut Frame) {
    crash::report(Cause::PrefetchAbort, frame)
}

#[unsafe(export_name = "__exception_data_abort")]
extern "C" fn default_data_abort(frame: &mut Frame) {
    crash::report(Cause::DataAbort, frame)
}

macro_rules! handlers {
    ($($name:ident $number:literal),*) => {
        unsafe extern "C" {
            $(safe fn $name(number: u8);)*
        }

        /// Handlers ignore the number that they are passed, but for the default one.
        static HANDLERS: [extern "C" fn(u8); interrupt::NUMBERS] = {
            let mut handlers = [default_interrupt as extern "C" fn(u8); interrupt::NUMBERS];
            $(handlers[$number] = $name;)*
            handlers
        };
    };
}

stepstone_hal::for_all_interrupts!(handlers);

#[unsafe(export_name = "__exception_irq")]
extern "C" fn default_irq() {
    interrupt::dispatch(|number| {
        if let Some(handler) = HANDLERS.get(usize::from(number)) {
            handler(number);
        }
    });
}

/// An interrupt without a handler would come back for ever, so it is named and masked.
#[unsafe(export_name = "__interrupt_unhandled")]
extern "C" fn default_interrupt(number: u8) {
    if let Some(source) = Interrupt::from_number(number) {
        interrupt::disable(source);
        if crate::TERSE {
            println!("interrupt {} has no handler and is now masked", number);
        } else {
            println!("interrupt {} has no handler and is now masked", source.name());
        }
    }
}

/// Timer 4 is the clock, whose wrap the dispatcher has already counted.
#[unsafe(export_name = "__interrupt_clock_wrap")]
extern "C" fn default_clock_wrap() {}

#[unsafe(export_name = "__exception_fiq")]
extern "C" fn default_fiq() {
    interrupt::route_to_fiq(None);
    println!("FIQ has no handler; its source is now an IRQ");
}
