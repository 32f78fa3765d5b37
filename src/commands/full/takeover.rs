//! The full loader's part in taking a board over from another loader.

use crate::board::Board;
use crate::board::console::{self, Hex};
use crate::commands::{Args, Command, Commands, Failure};
use crate::{errors, println};
use core::ops::Range;
use stepstone_nand::Chip;
use stepstone_rt::Source;
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::{Area, Role};
use stepstone_storage::settings::{self, Settings};
use stepstone_storage::takeover::{self, Found, Origin, tree};

errors! {
    enum Error {
        TreeHasMoved => "the settings have the device tree's block now; download the tree and type install device_tree",
    }
}

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "takeover",
    usage: "takeover [MACHINE]",
    help: "show what was taken over from the old loader\n\
           MACHINE is the hexadecimal number that U-Boot gave to Linux, which it does not save.",
    run,
}];

fn run(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let machine = args.optional_hex(0)?;
    if !is_unsaved(board) {
        println!("This board has its own settings");
        return Ok(());
    }
    // The U-Boot that tells it may be in NOR, while the system in NAND was another loader's.
    let is_uboots = !matches!(board.taken_over.origin, Some(Origin::Vivi | Origin::Superboot));
    if let Some(machine) = machine.filter(|&number| is_uboots && Some(number) != board.settings.hex("machid"))
    {
        board.settings.set_hex("machid", machine)?;
        board.taken_over.origin.get_or_insert(Origin::UBootBuiltIn);
        board.taken_over.noted_in(&mut board.settings);
    }
    if board.taken_over.is_something() {
        report(board);
    } else {
        println!("The flash holds nothing to take over");
    }
    Ok(())
}

/// Looks at all that an old loader left, for a shell with these commands.
pub fn examine(chip: &mut dyn Chip, settings: &mut Settings, commands: &Commands) -> Found {
    let is_command = |word: &str| commands.find(stepstone_shell::split_suffix(word).0).is_ok();
    takeover::examine(chip, settings, &is_command, &|table| Place::of(table).is_some())
}

/// Says what was found. If NAND has started us, the old loader is gone and its settings become ours for good.
pub fn announce(board: &mut Board) {
    if board.taken_over.is_something() {
        report(board);
    }
    if board.started.source == Source::Nand {
        keep(board).unwrap_or_else(Failure::report);
    }
}

/// Saves what was taken over, unless another loader in NAND still needs those blocks, and rescues a device tree.
pub fn keep(board: &mut Board) -> Result<(), Failure> {
    if board.taken_over.is_something() && is_unsaved(board) && takeover::starts_stepstone(board.flash.chip()?)
    {
        settings::save(board.flash.chip()?, &board.settings)?;
        println!("Saved the settings that were taken over");
    }
    rescue_tree(board)
}

/// Moves the JZ2440's device tree out of the second settings copy, once the first is saved.
fn rescue_tree(board: &mut Board) -> Result<(), Failure> {
    if board.partitions().is_ok_and(|table| table.device_tree().is_some())
        && let Some(offset) = tree::rescue(board.flash.chip()?)?
    {
        println!("Moved the device tree to {}", Hex(offset));
    }
    Ok(())
}

/// Asks before the first `length` bytes of a partition are erased by its name, if that could destroy more.
pub fn confirm_erasing(board: &mut Board, area: Area, length: u32) -> Result<(), Failure> {
    if let Some(hazard) = takeover::hazard(board.flash.chip()?, &board.settings, area, length) {
        println!("Careful: {}.", hazard);
        console::confirm("Erase all the same?")?;
    }
    Ok(())
}

/// Comes before an install, after which the flash may no longer tell the layout, or hold the old settings.
pub fn before_installing(board: &mut Board, area: Area) -> Result<(), Failure> {
    if area.role == Role::DeviceTree && is_unsaved(board) {
        settings::save(board.flash.chip()?, &board.settings)?;
    }
    keep(board)
}

/// Where to read the partition `area` from: the device tree may not have been moved yet.
pub fn locate(board: &mut Board, area: Area) -> Result<Range<u32>, Failure> {
    let chip = board.flash.chip()?;
    let found = if area.role == Role::DeviceTree { tree::find(chip, area) } else { None };
    Ok(found.map_or(area.range(), |(range, _)| range))
}

/// Refuses `nand erase` and `nand write` on the partition that the device tree has had to leave.
pub fn check_writable(area: Area) -> Result<(), Failure> {
    if area.role == Role::DeviceTree { Err(Error::TreeHasMoved.into()) } else { Ok(()) }
}

fn report(board: &Board) {
    println!("Settings: {}", board.taken_over.report(&board.settings, board.flash.geometry()));
}

fn is_unsaved(board: &mut Board) -> bool {
    board.flash.chip().is_ok_and(|chip| settings::load(chip, &mut Settings::new()).current.is_none())
}
