//! A runtime for bare-metal Rust on the S3C2440: write `main`, and get one image that boots from
//! NAND, NOR or RAM.
//!
//! ```ignore
//! #![no_std]
//! #![no_main]
//!
//! #[stepstone_rt::entry]
//! fn main() {
//!     stepstone_rt::println!("Hello from {}", stepstone_rt::boot_source());
//! }
//! ```
//!
//! `main` runs in SDRAM at full speed, with the MMU, both caches and the microsecond clock on.
//! Interrupts reach the core, but each source is masked until the program enables it.

#![no_std]

pub mod board;
pub mod console;
pub mod crash;
mod exception;
mod frame;
mod handover;
pub mod layout;

pub use frame::Frame;
pub use hal::Peripherals;
pub use hal::interrupt::Interrupt;
pub use handover::{call, chain, start_kernel};
pub use stepstone_boot::{Source, symbol};
pub use stepstone_hal as hal;
pub use stepstone_macros::{entry, exception, hook, interrupt};
pub use ufmt;

use core::cell::Cell;
use hal::critical_section::{self, Mutex};
use hal::watchdog::ResetCause;

core::arch::global_asm!(include_str!("copy.s"));

#[derive(Clone, Copy)]
struct Origin {
    source: Source,
    found_at: usize,
    was_repaired: bool,
    cause: ResetCause,
}

/// Starts as zeros, like all of the runtime's variables, so the runtime works whatever becomes of `.data`.
static ORIGIN: Mutex<Cell<Origin>> = Mutex::new(Cell::new(Origin {
    source: Source::Nand,
    found_at: 0,
    was_repaired: false,
    cause: ResetCause::Unknown,
}));

fn origin() -> Origin {
    critical_section::with(|cs| ORIGIN.borrow(cs).get())
}

/// Where this program was loaded from.
pub fn boot_source() -> Source {
    origin().source
}

/// The address of the flat image that this program was copied from, if that is in NOR or in RAM.
pub fn found_at() -> Option<usize> {
    matches!(boot_source(), Source::Nor | Source::Ram).then(|| origin().found_at)
}

/// Whether the stage had to repair flipped bits as it read this program from NAND.
pub fn was_repaired() -> bool {
    origin().was_repaired
}

/// Why the chip was last reset.
pub fn reset_cause() -> ResetCause {
    origin().cause
}

/// The first Rust after the stage. `entry.s` has given every mode its stack.
extern "C" fn start(source: Source, found_at: usize, was_repaired: bool) -> ! {
    unsafe extern "C" {
        safe fn early_init();
        safe fn stepstone_main();
    }
    critical_section::with(|cs| {
        ORIGIN.borrow(cs).set(Origin { source, found_at, was_repaired, cause: ResetCause::take() })
    });
    hal::interrupt::reset();
    hal::time::start();
    early_init();
    // SAFETY: no critical section is open.
    unsafe { hal::cpu::restore_interrupts(0) };
    stepstone_main();
    idle()
}

/// Sleeps for ever. Interrupt handlers still run, unless interrupts are masked.
pub fn idle() -> ! {
    loop {
        hal::cpu::wait_for_interrupt();
    }
}

/// Sets an option of `link.ld`. Use it outside any function.
///
/// | Option | Effect |
/// |---|---|
/// | `stack_size = BYTES` | the size of `main`'s stack: a multiple of 4096 |
/// | `flash_limit = BYTES` | refuse to link a larger flat image |
/// | `mib_from_top = N` | keep to the Nth MiB from the top of SDRAM, clear of what this program loads |
/// | `tag = WORD` | a word after the image's header, by which others can tell what kind of program it is |
/// | `data_in_nor` | leave `.data` in NOR, to show why that fails |
#[macro_export]
macro_rules! link_option {
    (stack_size = $bytes:expr) => {
        $crate::link_option!(@ "stack_size", $bytes);
    };
    (flash_limit = $bytes:expr) => {
        $crate::link_option!(@ "flash_limit", $bytes);
    };
    (mib_from_top = $count:expr) => {
        $crate::link_option!(@ "mib_from_top", $count);
    };
    (tag = $word:expr) => {
        $crate::link_option!(@ "tag", $word);
    };
    (data_in_nor) => {
        $crate::link_option!(@ "data_in_nor", 1);
    };
    (@ $name:literal, $value:expr) => {
        ::core::arch::global_asm!(
            concat!(".global __option_", $name, "\n.set __option_", $name, ", {}"),
            const $value
        );
    };
}

/// A program that is built to abort at once on a panic is short of room, so its reports have no backtrace or names.
const TERSE: bool = cfg!(panic = "immediate-abort");
