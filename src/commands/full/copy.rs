//! Copying to free RAM.

use crate::board::console::Progress;
use crate::board::{Board, ram};
use crate::commands::Failure;
use stepstone_formats::load::Span;

/// Long work is done in pieces of this many bytes, with a look at the console in between.
const PIECE: usize = 1 << 18;

/// Where `length` bytes from `address` are in RAM. Those in NOR are first copied to the end of free RAM, since NOR
/// can neither be changed in place nor be read while it is written.
pub fn out_of_nor(board: &mut Board, address: u32, length: u32) -> Result<u32, Failure> {
    if !ram::is_in_bank_zero(address) {
        return Ok(address);
    }
    let copy = board.ram.free().end - ram::NOR_SIZE + address;
    to_ram(board, address, copy, length).map(|()| copy)
}

/// Copies from RAM or bank 0. The copy is as fit to be started after a failure as the original was.
pub fn to_ram(board: &mut Board, from: u32, to: u32, length: u32) -> Result<(), Failure> {
    let is_sound = board.allow_using(from).is_ok();
    board.script.guard.forget(to);
    move_bytes(board, from, to, length)?;
    if is_sound {
        board.script.guard.loaded(to..to + length);
    }
    Ok(())
}

fn move_bytes(board: &mut Board, from: u32, to: u32, length: u32) -> Result<(), Failure> {
    board.ram.get_mut(to, length)?;
    if let Some(source) = ram::in_bank_zero(from, length) {
        board.ram.get_mut(to, length)?.copy_from_slice(source);
        return Ok(());
    }
    board.ram.get(from, length)?;
    let start = from.min(to);
    // Only the target counts as written over, and not the source or what lies between.
    let mut memory = board.ram.memory();
    let both = memory.get(Span::new(start, from.abs_diff(to) + length)).expect("both ends are in free RAM");
    in_pieces("Copying", length, &mut |offset, count| {
        // Upwards, the last piece goes first, in case the two ranges overlap.
        let offset = if to > from { length as usize - offset - count } else { offset };
        let source = (from - start) as usize + offset;
        both.copy_within(source..source + count, (to - start) as usize + offset);
        Ok(())
    })
}

/// Calls `work` with the offset and length of each piece of `length` bytes.
pub fn in_pieces(
    label: &str,
    length: u32,
    work: &mut dyn FnMut(usize, usize) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut progress = Progress::new(label, length);
    for offset in (0..length as usize).step_by(PIECE) {
        progress.update(offset as u32)?;
        work(offset, PIECE.min(length as usize - offset))?;
    }
    Ok(())
}
