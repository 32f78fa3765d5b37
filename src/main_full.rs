//! The full loader, which lives in the loader slots, or behind the small one in NOR or RAM.
//!
//! The small loader has read and checked it, has written the boot log, and has left a note on what to do.

#![no_std]
#![no_main]

use stepstone_formats::program::loader::FULL_LIMIT;
use stepstone_hal::Peripherals;
use stepstone_loader::board::{Board, heap};
use stepstone_loader::boot::log;
use stepstone_loader::boot::note::{Note, Request};
use stepstone_loader::commands::{full, jtag};
use stepstone_loader::shell::Shell;

stepstone_rt::link_option!(mib_from_top = 1);
stepstone_rt::link_option!(flash_limit = FULL_LIMIT);

#[stepstone_rt::entry]
fn main(chip: Peripherals) -> ! {
    // There is none if a debugger has loaded the ELF file.
    let note = Note::received();
    let (board, shell) =
        (&mut Board::new(chip, note.map(|note| note.handed_over())), Shell::<true>::new(&full::FULL));
    // SAFETY: the console has taken what the small loader left in its variables, and only its image is still of use.
    unsafe { heap::init(board.small_loaders_ram()) };

    let settings = board.load_settings(|chip, settings| full::takeover::examine(chip, settings, &full::FULL));
    full::trust::begin(board);
    full::screen::show_splash(board);
    match board.from_small {
        Some(from_small) => log::show_full(from_small),
        None => log::show(board, full::FULL.loader, settings),
    }
    full::takeover::announce(board);

    if let Err(failure) = full::healing::refresh_slot(board, note.map_or(0, |note| note.flips_to_refresh())) {
        failure.report();
    }
    let boots = note.is_none_or(|note| note.request() == Request::Boot);
    if !jtag::install_if_asked(board) && boots && !full::sd::unattended(board) {
        // This returns only if there is nothing to boot, or someone wants the prompt.
        shell.autoboot(board);
    }
    shell.prompt(board)
}
