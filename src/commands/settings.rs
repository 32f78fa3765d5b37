//! Commands for the variables.

use crate::board::Board;
use crate::board::console;
use crate::boot::chain::HOW_TO_GET_IT;
use crate::boot::lock::STOP_KEYS;
use crate::commands::{Args, Command, Failure, Unknown};
use crate::error::Text;
use crate::{errors, println};
use stepstone_fit::TRUSTED_KEY;
use stepstone_shell::{self as shell, TEXT_LIMIT};
use stepstone_storage::partitions::Table;
use stepstone_storage::settings;

errors! {
    /// A variable is needed, and is not there.
    pub enum NotSet {
        Name(name: Text) => "{} is not set",
    }
}

/// Those that both loaders have.
pub const COMMANDS: &[Command] = &[
    Command {
        name: "printenv",
        usage: "printenv [NAME...]",
        help: "print all variables, or some",
        run: |board, args| show(board, args, 0),
    },
    Command {
        name: "setenv",
        usage: "setenv NAME [VALUE...]",
        help: "set a variable, or without a value remove it",
        run: |board, args| set(board, args, 0),
    },
];

/// The full loader's `saveenv`.
pub const SAVE: Command = Command {
    name: "saveenv",
    usage: "saveenv [-f]",
    help: "save the variables to flash\n-f may erase the last good settings block: keep the power on.",
    run: |board, args| save(board, args, 0),
};

/// The small loader's, which never risks the last good settings block.
pub const SAVE_IN_SMALL: Command = Command {
    name: "saveenv",
    usage: "saveenv",
    help: "save the variables to flash",
    run: |board, args| {
        if let Some(option) = args.get(0) {
            return Err(Unknown::NotInSmall(option.into(), HOW_TO_GET_IT).into());
        }
        board.script.guard.allow_writing()?;
        settings::save(board.flash.chip()?, &board.settings)?;
        println!("Saved");
        Ok(())
    },
};

/// Does `printenv` with the arguments from `first` on.
pub fn show(board: &mut Board, args: &Args, first: usize) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for name in args.from(first) {
        match board.settings.get(name) {
            Some(value) => println!("{}={}", name, value),
            None => {
                console::report(&NotSet::Name(name.into()));
                outcome = Err(Failure::quiet());
            }
        }
    }
    if args.len() == first {
        for (name, value) in board.settings.iter() {
            println!("{}={}", name, value);
        }
        println!("\n{} of {} bytes used", board.settings.used(), settings::CAPACITY);
    }
    outcome
}

/// Does `setenv` with the arguments from `first` on.
pub fn set(board: &mut Board, args: &Args, first: usize) -> Result<(), Failure> {
    let name = args.word(first)?;
    let mut value = heapless::String::<TEXT_LIMIT>::new();
    for (index, word) in args.from(first + 1).enumerate() {
        let gap = if index == 0 { "" } else { " " };
        value.push_str(gap).and(value.push_str(word)).map_err(|_| shell::Error::TooLong)?;
    }
    (args.shell.commands().admit)(board, name, &value)?;
    Ok(board.settings.set(name, &value)?)
}

/// The small loader cannot try a baud rate, listen for a stop key or check a signature, so it lets nobody get shut out
/// by them. Nor can it bring other settings into line with `board`.
pub fn admit_in_small(board: &mut Board, name: &str, value: &str) -> Result<(), Failure> {
    let shuts_out =
        STOP_KEYS.contains(&name) || name == TRUSTED_KEY || (name == "baudrate" && value != "115200");
    if name == "board" || shuts_out && !value.is_empty() {
        return Err(Unknown::NotInSmall(name.into(), HOW_TO_GET_IT).into());
    }
    check(board, name, value)
}

/// Refuses a value that neither loader could use. It asks before two slots become one, since Linux would mount both
/// roots as one file system.
pub fn check(board: &mut Board, name: &str, value: &str) -> Result<(), Failure> {
    let mut alone = settings::Settings::new();
    alone.set(name, value)?;
    let geometry = board.flash.geometry();
    alone.check(geometry)?;
    let has_slots = |settings| Table::of(settings, geometry).is_ok_and(|table| table.has_slots());
    if name == "mtdparts" && has_slots(&board.settings) && !has_slots(&alone) {
        console::confirm("That leaves one slot, which needs a new install. Go on?")?;
    }
    Ok(())
}

/// Does `saveenv` with the arguments from `first` on.
pub fn save(board: &mut Board, args: &Args, first: usize) -> Result<(), Failure> {
    let forced = args.get(first) == Some("-f");
    args.at_most(first + usize::from(forced))?;
    board.script.guard.allow_writing()?;
    let save = if forced { settings::save_in_place } else { settings::save };
    save(board.flash.chip()?, &board.settings)?;
    println!("Saved");
    super::loader::follow_layout(board)
}
