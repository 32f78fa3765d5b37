//! A board's working life: boot after boot, while bits keep flipping.

use crate::moment::explain;
use crate::{Failure, System};
use std::time::Duration;
use stepstone_board_tests::{Setup, geometry};
use stepstone_shell::PROMPT;
use stepstone_sim::{Fault, FlashAction, NandPart, Stop, Until};
use stepstone_storage::partitions::{FIXED_END, loader_area};

/// The blocks from the kernel's first on that flips arrive in. The kernel has the first few.
const KERNEL_BLOCKS: u32 = 3;
const AGEING_BLOCKS: u32 = 12;

/// What a life came to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Aged {
    /// Boots in which the loader wrote to flash.
    pub boots_that_wrote: u64,
    /// The erases of the block that had the most.
    pub most_erases: u32,
    /// The longest time from reset to the kernel.
    pub longest_boot: Duration,
}

/// Boots a board `boots` times. Before each boot one more bit flips, anywhere in the data or spare bytes of the
/// settings, the kernel and the free blocks behind it. Every boot must start the whole kernel with the saved settings.
pub fn age(part: NandPart, boots: u64, seed: u64) -> Result<Aged, Failure> {
    const ARGUMENTS: &str = "these are the saved settings";
    let shape = geometry(part);
    let kernel = System::probe((KERNEL_BLOCKS * shape.block_size()) as usize - 5000);
    let mut board = Setup::new(part).set("bootargs", ARGUMENTS).install("kernel", &kernel).start();
    let end = FIXED_END + AGEING_BLOCKS * shape.block_size();
    let pages = shape.page_at(loader_area(shape).end).0..shape.page_at(end).0;

    let (mut random, mut aged) = (fastrand::Rng::with_seed(seed), Aged::default());
    let mut erases = vec![0; part.blocks() as usize];
    for boot in 1..=boots {
        let (page, byte) = (random.u32(pages.clone()), random.u32(..part.raw_page_size() as u32));
        board
            .inject(Fault::BitFlip { page, byte, bit: random.u32(..8) })
            .map_err(|error| error.to_string())?;
        board.power_cycle();
        board.take_output();
        let start = board.now();
        let stop = board.run(&Until::after(Duration::from_secs(5)).text("Starting Linux").text(PROMPT));
        aged.longest_boot = aged.longest_boot.max(board.now() - start);
        if stop != Ok(Stop::Text(0)) {
            return Err(explain(&board, &format!("boot {boot} fails ({stop:?})")));
        }
        let entry = crate::cutter::entry(&mut board)?;
        if !entry.runs(&kernel) || !entry.command_line().contains(ARGUMENTS) {
            return Err(explain(
                &board,
                &format!("boot {boot} has a corrupt kernel, or has lost the settings"),
            ));
        }
        let log = board.take_flash_log();
        aged.boots_that_wrote += u64::from(!log.is_empty());
        for operation in log {
            if let FlashAction::Erase(block) = operation.action {
                erases[block as usize] += 1;
            }
        }
    }
    Ok(Aged { most_erases: erases.into_iter().max().unwrap_or(0), ..aged })
}
