//! Installing the running loader because a JTAG adapter has asked for it. `tools/openocd/mini2440.cfg` is the other end.

use super::{Failure, loader};
use crate::board::Board;
use stepstone_hal::cpu;
use stepstone_rt::{Source, layout};
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::Table;

const INSTALL: u32 = u32::from_le_bytes(*b"INST");
const INSTALLED: u32 = u32::from_le_bytes(*b"DONE");
const FAILED: u32 = u32::from_le_bytes(*b"FAIL");

/// Installs both loaders if they were started from RAM with the request in its last word, and answers in that word.
/// Returns whether there was such a request.
pub fn install_if_asked(board: &mut Board) -> bool {
    let word = (layout::mailbox().end - size_of::<u32>()) as *mut u32;
    // SAFETY: the word is aligned and in the mailbox, beyond the small loader's note.
    if board.started.source != Source::Ram || unsafe { word.read_volatile() } != INSTALL {
        return false;
    }
    let answer = if install(board).map_err(Failure::report) == Ok(true) { INSTALLED } else { FAILED };
    // SAFETY: the same word.
    unsafe { word.write_volatile(answer) };
    cpu::flush_range(word.addr(), size_of::<u32>());
    true
}

/// Returns whether the full loader has found room too.
fn install(board: &mut Board) -> Result<bool, Failure> {
    loader::install_file(board, None, true, false)?;
    let (table, own) =
        (Table::of(&board.settings, board.flash.geometry())?, loader::file(None, board.from_small)?);
    Ok(Place::find(board.flash.chip()?, &table)
        .iter()
        .flatten()
        .any(|slot| slot.label.starts_under(own.checksum)))
}
