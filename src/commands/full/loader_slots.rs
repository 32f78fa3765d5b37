//! What the commands that write a kernel do about the loader slots that are borrowed from its partition.

use crate::board::Board;
use crate::board::console::{self, Hex};
use crate::commands::Failure;
use crate::{errors, println};
use core::ops::Range;
use stepstone_formats::image;
use stepstone_nand as nand;
use stepstone_storage::loader::{self, Place, Stored};
use stepstone_storage::partitions::Table;

errors! {
    enum Error {
        FitNeedsIt => "this FIT image would overwrite the full loader, which it needs; add a partition loader_slots to mtdparts, and install the loader",
    }
}

/// The borrowed slots with a label that `range` touches, and where their kernel partition starts.
fn touched(board: &mut Board, range: &Range<u32>) -> Result<([Option<Stored>; 2], Option<u32>), Failure> {
    let Ok(table) = Table::of(&board.settings, board.flash.geometry()) else {
        return Ok(([None, None], None));
    };
    let lender = Place::of(&table).and_then(|place| place.lender);
    Ok((Place::in_the_way(board.flash.chip()?, &table, range), lender.map(|area| area.start)))
}

/// Refuses a FIT image that takes `range`, if that would leave no full loader to boot it.
pub fn keep_one_for(board: &mut Board, is_fit: bool, range: &Range<u32>) -> Result<(), Failure> {
    if !is_fit {
        return Ok(());
    }
    let lost = touched(board, range)?.0.iter().flatten().count();
    let stored = touched(board, &(0..u32::MAX))?.0.iter().flatten().count();
    if lost > 0 && lost == stored { Err(Error::FitNeedsIt.into()) } else { Ok(()) }
}

/// Asks before a kernel that takes `range` overwrites a slot, or the splash.
pub fn confirm_giving_way(board: &mut Board, range: &Range<u32>) -> Result<(), Failure> {
    if let ([Some(_), _] | [_, Some(_)], _) = touched(board, range)? {
        println!(
            "This kernel needs room that the full loader has borrowed; the small loader can boot it alone."
        );
        console::confirm("Overwrite that loader slot?")?;
    }
    let table = Table::of(&board.settings, board.flash.geometry())?;
    let splash = stepstone_splash::Stored::find(board.flash.chip()?, &table);
    if splash.is_some_and(|splash| range.contains(&splash.range.start)) {
        console::confirm("This needs the room of the splash. Overwrite that?")?;
    }
    Ok(())
}

/// The parts of `range` to erase. An erase from the kernel's start makes room for a kernel, so it spares the slots.
pub fn spare(board: &mut Board, range: Range<u32>) -> Result<[Range<u32>; 2], Failure> {
    let (slots, kernel) = touched(board, &range)?;
    let slots = || slots.iter().flatten().filter(|_| kernel == Some(range.start)).map(|slot| &slot.range);
    match slots().map(|slot| slot.start).min().zip(slots().map(|slot| slot.end).max()) {
        Some((start, end)) => {
            println!("Keeping the full loader at {}", Hex(start));
            Ok([range.start..start, end.min(range.end)..range.end])
        }
        None => Ok([range.clone(), range.end..range.end]),
    }
}

/// Clears the way for writing `length` bytes at `address` to `range`, and returns how many to write.
///
/// Tutorials write the whole partition's size, whatever the kernel's. If the kernel ends before the slots, the write
/// ends there too. Otherwise the slots give way, as the erase that spared them would have had it.
pub fn make_way(board: &mut Board, range: Range<u32>, address: u32, length: u32) -> Result<u32, Failure> {
    let reach = range.start..loader::reach(board.flash.chip()?, range.clone(), length)?;
    let (slots, kernel) = touched(board, &reach)?;
    let Some(first) = slots.iter().flatten().map(|slot| slot.range.start).min() else { return Ok(length) };
    let file = board.ram.readable(address, length)?;
    let kernel_length = match image::check_kernel(file) {
        Ok((image::Kind::RawImage, _)) => {
            board.named_file().filter(|file| file.start == address).map(|file| file.len())
        }
        checked => checked.ok().map(|(_, length)| length as u32),
    };
    let needed =
        kernel_length.filter(|_| kernel == Some(range.start)).map_or(length, |needed| needed.min(length));
    let chip = board.flash.chip()?;
    let end = loader::reach(chip, range.clone(), needed)?;
    // A write that is going to be refused must cost nothing.
    let first_block = nand::first_good(chip, range.start..first)?;
    let geometry = nand::Chip::geometry(chip);
    match first_block {
        Some(block)
            if nand::is_erased(chip, geometry.page_at(range.start).max(geometry.first_page(block)))? => {}
        _ => return Ok(length),
    }
    for slot in slots.into_iter().flatten() {
        if slot.range.start < end {
            nand::erase(chip, slot.range, &mut |_| true)?;
            println!("Loader slot {} gives way", slot.number);
        } else {
            println!("The kernel ends before loader slot {}, which stays", slot.number);
        }
    }
    Ok(needed)
}
