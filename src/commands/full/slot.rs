//! The command for a board with two systems, A and B.

use super::flash_info::describe_kernel;
use crate::board::Board;
use crate::board::console;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use stepstone_storage::boot_script;
use stepstone_storage::install::holds_data;
use stepstone_storage::partitions::{Partition, Role, Table};
use stepstone_storage::slots::{self, Slot, Status};

errors! {
    enum Error {
        OneSystem => "there is one system; slot layout makes room for two",
    }
}

pub const COMMANDS: &[Command] = &[Command {
    name: "slot",
    usage: "slot\nslot layout\nslot try\nslot confirm",
    help: "show or change the A/B slots\n\
           layout splits the flash into two slots, try starts a trial of the idle one, confirm ends a trial.",
    run: slot,
}];

fn slot(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let action = if args.is_empty() { "" } else { args.choice(0, &["layout", "try", "confirm"])?.0 };
    if !action.is_empty() {
        board.script.guard.allow_writing()?;
    }
    match (action, board.has_slots()?) {
        ("layout", false) => lay_out(board)?,
        (_, false) => return Err(Error::OneSystem.into()),
        ("try", _) => _ = slots::try_idle(board.flash.chip()?, &mut board.settings)?,
        ("confirm", _) => _ = slots::confirm(board.flash.chip()?, &mut board.settings)?,
        _ => {}
    }
    for slot in Slot::BOTH {
        println!("Slot {} {}", slot.letter(), Status::of(&board.settings, slot));
        let area = board.slot_kernel(slot)?;
        describe_kernel(board.flash.chip()?, area);
    }
    println!(
        "Slot {} boots; install writes slot {}",
        slots::upcoming(&board.settings).slot.letter(),
        Slot::idle(&board.settings).letter()
    );
    Ok(())
}

fn lay_out(board: &mut Board) -> Result<(), Failure> {
    super::checks::allow_slots(board)?;
    let table = Table::of(&board.settings, board.flash.geometry())?;
    if let Some(flaw) = boot_script::flaw(&board.settings, &table, Some(Slot::B), 0) {
        println!("warning: {}", flaw);
        console::confirm("Go on?")?;
    }
    let chip = board.flash.chip()?;
    let (mut has_root, mut has_other) = (false, false);
    for &Partition { name, area } in table.partitions() {
        has_root |= area.role == Role::Root && holds_data(chip, area)?;
        if area.role == Role::Other && holds_data(chip, area)? {
            println!("Partition {} holds data, which will be lost.", name);
            has_other = true;
        }
    }
    if has_root {
        console::confirm("The root loses its second half, and may need installing again. Go on?")?;
    } else if has_other {
        console::confirm("Go on?")?;
    }
    slots::lay_out(chip, &mut board.settings, has_root || has_other)?;
    crate::commands::loader::follow_layout(board)
}
