//! The boot log. It is only queued here, and goes out while the kernel is being read.

use crate::board::console::{Hex, Size};
use crate::board::{Board, FromSmall, Started, ram};
use crate::{print, println};
use stepstone_hal::clock::Clocks;
use stepstone_nand::Chip;
use stepstone_rt::{crash, layout};
use stepstone_storage::settings::Loaded;

/// The release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Says where the loader came from, what it found, and where it has put itself.
pub fn show(board: &mut Board, loader: &str, settings: Option<Loaded>) {
    const MHZ: u32 = 1_000_000;
    let Started { source, cause, .. } = board.started;
    println!("\nStepstone {} {}, started from {} (reset: {})", VERSION, loader, source, cause);
    let Clocks { fclk, hclk, pclk } = Clocks::read();
    print!("Clocks {}/{}/{} MHz, RAM {}, ", fclk / MHZ, hclk / MHZ, pclk / MHZ, Size(ram::all().len()));
    match board.flash.chip().map(|chip| chip.geometry()) {
        Ok(shape) => println!("NAND {} in pages of {}", Size(shape.size()), Size(shape.page_size() as u32)),
        Err(error) => println!("{}", error),
    }
    for layout::Section { name, load, run } in layout::sections() {
        match load {
            Some(offset) => print!("{}\tloaded from {:05x}", name, offset as u32),
            None => print!("{}\tzeroed           ", name),
        }
        println!(", runs at {}-{}", Hex(run.start as u32), Hex(run.end as u32));
    }
    if board.taken_over.is_something() {
        println!("Settings: {}", board.taken_over);
    } else if let Some(loaded) = settings {
        println!("Settings: {}", loaded);
    }
    if stepstone_rt::was_repaired() {
        println!("Block 0 is wearing; type install loader self small");
    }
    if let Some(report) = crash::take_last() {
        println!("Before the reset:\n{}", report);
    }
}

/// Adds the full loader's line to the small one's log.
pub fn show_full(from_small: FromSmall) {
    match from_small.slot {
        Some((number, _)) => println!("Stepstone {} full, from loader slot {}", VERSION, number),
        None => println!("Stepstone {} full", VERSION),
    }
}
