//! The boot log. It is only queued here, and goes out while the kernel is being read.

use crate::board::Board;
use crate::console::{Hex, Size};
use crate::{print, println, ram};
use stepstone_hal::clock::Clocks;
use stepstone_nand::Chip;
use stepstone_rt::{crash, layout};
use stepstone_storage::settings::Loaded;

/// Says where the loader came from, what it found, and where it has put itself.
pub fn show(board: &mut Board, settings: Option<Loaded>) {
    const MHZ: u32 = 1_000_000;
    let (source, cause) = (stepstone_rt::boot_source(), stepstone_rt::reset_cause());
    println!("\nStepstone {}, started from {} (reset: {})", env!("CARGO_PKG_VERSION"), source, cause);
    let Clocks { fclk, hclk, pclk } = Clocks::read();
    print!("Clocks {}/{}/{} MHz, RAM {}, ", fclk / MHZ, hclk / MHZ, pclk / MHZ, Size(ram::all().len()));
    if let Ok(shape) = board.flash.chip().map(|chip| chip.geometry()) {
        println!("NAND {} in pages of {}", Size(shape.size()), Size(shape.page_size() as u32));
    }
    for layout::Section { name, load, run } in layout::sections() {
        match load {
            Some(offset) => print!("{}\tloaded from {:05x}", name, offset as u32),
            None => print!("{}\tzeroed           ", name),
        }
        println!(", runs at {}-{}", Hex(run.start as u32), Hex(run.end as u32));
    }
    if let Some(loaded) = settings {
        println!("Settings: {}", loaded);
    }
    if let Some(report) = crash::take_last() {
        println!("Before the reset:\n{}", report);
    }
}
