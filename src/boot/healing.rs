//! Reading a kernel from flash that wears, and rewriting what needed repair before more bits flip.

use crate::board::Board;
use crate::println;
use core::ops::Range;
use stepstone_nand::{self as nand, Left, Reading, Refreshed};
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::Table;

/// Says so if the ECC had work to do.
pub fn report_repairs(bits: u32) {
    if bits > 0 {
        println!("Repaired {} flipped bits", bits);
    }
}

/// Refreshes the worn blocks that reading the kernel in `range` has found. The boot goes on whatever happens.
pub fn tend_kernel(board: &mut Board, range: Range<u32>, reading: &Reading) {
    let table = Table::of(&board.settings, board.flash.geometry());
    let (true, Ok(table), Ok(chip)) = (reading.is_whole() && reading.shows_wear(), table, board.flash.chip())
    else {
        return;
    };
    // The erased blocks of a borrowed loader slot are not free.
    let slots = Place::in_the_way(chip, &table, &(reading.end..range.end));
    let room_end = slots.iter().flatten().fold(range.end, |end, slot| end.min(slot.range.start));
    let done = nand::refresh(chip, reading, room_end);
    if done != Refreshed::default() {
        let advice =
            if matches!(done.left, None | Some(Left::ForLater)) { "" } else { "; type install kernel self" };
        println!("Kernel: {}{}", done, advice);
    }
}
