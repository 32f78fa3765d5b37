//! The small loader, which lives in NAND block 0. It does the plain boot, and starts the full loader for all else.
//!
//! When `main` starts, the stage has set up clocks and SDRAM, copied this program near the top of RAM, checked
//! it, and turned on the MMU and both caches.

#![no_std]
#![no_main]

use stepstone_formats::program::{LOADER_LIMIT, loader::SMALL_TAG};
use stepstone_hal::Peripherals;
use stepstone_loader::board::{Board, heap};
use stepstone_loader::boot::chain::Chain;
use stepstone_loader::boot::note::{Loader, Request};
use stepstone_loader::boot::{self, guard, lock, log};
use stepstone_loader::commands;
use stepstone_loader::shell::Shell;
use stepstone_storage::takeover;

// The top MiB is the full loader's.
stepstone_rt::link_option!(mib_from_top = 2);
stepstone_rt::link_option!(stack_size = 160 << 10);
stepstone_rt::link_option!(flash_limit = LOADER_LIMIT);
stepstone_rt::link_option!(tag = SMALL_TAG);

#[stepstone_rt::entry]
fn main(chip: Peripherals) -> ! {
    // SAFETY: nothing else uses the RAM above our variables.
    unsafe { heap::init(stepstone_rt::layout::free()) };
    let (board, shell) = (&mut Board::new(chip, None), Shell::<false>::new(&commands::SMALL));
    let failed = guard::begin(board);

    let settings = board.load_settings(takeover::glance);
    log::show(board, commands::SMALL.loader, settings);
    boot::repair_settings(board, settings);
    if lock::may_have_lost_key(board, settings) {
        guard::end(board);
        lock::stay_shut();
    }

    // Each `start` returns only if there is no full loader that works.
    let mut full_loader = Chain::find(board, failed);
    if full_loader.is_needed(board) {
        full_loader.start(board, Request::Boot);
    }
    if !failed.has(Loader::Small) && !lock::wants_signatures(board) {
        // This returns only if there is nothing to boot, or someone wants the prompt.
        shell.autoboot(board);
    }
    // The slot that was fallen back on may be one for the full loader.
    let request = if boot::flash::is_fit_next(board) { Request::Boot } else { Request::Prompt };
    full_loader.start(board, request);
    shell.prompt(board)
}
