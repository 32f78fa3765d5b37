//! Exception entry, and the default handlers that `weak.ld` provides.

use crate::crash::{self, Cause};
use crate::frame::Frame;
use crate::println;
use stepstone_hal::cpu::{self, Mode};
use stepstone_hal::interrupt::{self, Interrupt};
use stepstone_hal::time::Instant;

core::arch::global_asm!(
    include_str!("entry.s"),
    masked = const cpu::INTERRUPTS_MASKED,
    thumb = const cpu::THUMB,
    system = const Mode::System as u32,
    supervisor = const Mode::Supervisor as u32,
    frame_size = const size_of::<Frame>().next_multiple_of(8),
    start = sym crate::start,
);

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
    interrupt::dispatch(Instant::now, |number| {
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
