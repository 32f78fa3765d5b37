//! A port of the loader to a board like the Mini2440, but with two SDRAM chips of 512 Mbit.
//!
//! Nothing of the loader is copied or changed. These hooks take the place of the runtime's defaults when it is
//! linked, and `link.ld` moves both loaders to the top of the larger RAM.

#![no_std]

pub use loader::*;

use stepstone_hal::clock::{Pll, Ratio, Setup};
use stepstone_hal::gpio::{Level, PinId, Port};
use stepstone_hal::memory::{Bank, Sdram};
use stepstone_rt::board::{Leds, Timing, set_leds};
use stepstone_rt::hook;

#[hook]
static BOARD_NAME: &str = "Big board";

#[hook]
static TIMING: Timing = Timing::new(
    Setup::new(Pll::new(92, 1, 1), Ratio::OneFourEight),
    [Bank::SLOW, Bank::SLOW, Bank::SLOW, Bank::SLOW, Bank::DM9000, Bank::SLOW],
    Sdram { megabytes: 128, column_bits: 10, ..Sdram::TWO_256_MBIT },
);

#[hook]
static LEDS: Leds = Leds::new(&[PinId::new(Port::B, 5), PinId::new(Port::B, 6)], Level::Low);

#[hook]
fn early_init() {
    set_leds(0b01);
}
