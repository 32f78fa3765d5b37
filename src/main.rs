//! The Stepstone bootloader.
//!
//! When `main` starts, the stage has set up clocks and SDRAM, copied this program to the top of RAM, checked
//! it, and turned on the MMU and both caches.

#![no_std]
#![no_main]

mod board;
mod boot;
mod commands;
mod console;
mod flash;
mod packed;
mod ram;
mod shell;

use board::{Board, Cables};
use stepstone_hal::Peripherals;
use stepstone_hal::gpio::Level;

stepstone_rt::link_option!(loader);

#[stepstone_rt::entry]
fn main(chip: Peripherals) -> ! {
    packed::hide();
    console::init(chip.uart0, chip.timer0);
    let Peripherals { ethernet, sd, usb_device: usb, pins, .. } = chip;
    let cables = Cables {
        ethernet,
        sd,
        usb,
        usb_pull_up: pins.gpc5.into_output(Level::Low),
        beeper: pins.gpb0.into_output(Level::Low),
        card_switch: pins.gpg8.into_input(),
    };
    let board =
        &mut Board::new(chip.nand, chip.dma0, chip.nor, chip.watchdog, [pins.gpg0, pins.gpg3], cables);

    let settings = board.load_settings();
    boot::log::show(board, settings);
    boot::repair_settings(board, settings);

    // This returns only if there is nothing to boot, or someone wants the prompt.
    boot::automatically(board);
    shell::prompt(board)
}

#[stepstone_rt::interrupt]
fn TIMER0() {
    console::tick();
}
