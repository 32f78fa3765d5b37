//! What a board with a trusted key allows at its prompt and in its scripts.
//!
//! A signature check is worth nothing beside a command that patches the loader or removes the key. So such a board
//! runs only the commands that are listed here, and a new command is refused until someone has thought about it.

use crate::board::Board;
use crate::board::console;
use crate::boot::{self, flash, lock};
use crate::commands::{Args, Failure};
use crate::{errors, println};
use alloc::boxed::Box;
use stepstone_fit::{self as fit, TRUSTED_KEY};
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::Table;

/// These write only to free RAM and to variables, or check what they start or install.
const ALLOWED: &str = "boot bootm bootnand bootz nboot iminfo install source run reset \
     loadb loadx loady sendy dhcp ping tftpboot nfs dnw usbslave \
     load ls size fatload fatls fatsize ext2load ext2ls ext2size ext4load ext4ls ext4size mmcinfo mmcinit \
     printenv setenv saveenv env mtdparts setexpr showvar test itest true false exit echo sleep \
     help version bdinfo md cmp unzip lz4 fdt bmp";

/// Commands that are allowed alone, and with these first arguments.
const ALLOWED_FORMS: [(&str, &str); 3] = [
    ("nand", "info bad health dump read"),
    ("mmc", "info init rescan list dev part read boot"),
    ("slot", "try confirm"),
];

/// With another `mtdparts`, `install` could write anything over the full loader.
const FROZEN: [&str; 2] = [TRUSTED_KEY, "mtdparts"];

errors! {
    enum Error {
        NotAllowed(name: &'static str) => "this board takes only what is signed, so that {} is not allowed; start from NOR for it",
        Frozen(name: &'static str) => "this board takes only what is signed, so {} stays; start from NOR to change it",
        NoPartition => "a board with a key needs a partition loader_slots; add 1536k(loader_slots) to mtdparts first",
    }
}

/// Lets the board boot FIT images and, if it has started from NAND with a key, holds it to that key.
pub fn begin(board: &mut Board) {
    board.trust.loader =
        Some(|memory, origin, companions, request| Ok(fit::load(memory, origin, companions, request)?));
    board.trust.unwrapper = Some(|file, request| Ok(fit::payload(file, fit::Role::Firmware, request)?));
    if lock::wants_signatures(board) {
        board.trust.frozen = Some(FROZEN.map(|name| board.settings.get(name).unwrap_or_default().into()));
    }
}

/// Runs a command, if the board allows it.
pub fn run(board: &mut Board, args: &Args) -> Result<(), Failure> {
    if board.trust.frozen.is_none() {
        return (args.command.run)(board, args);
    }
    let name = args.command.name;
    let has = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let action = args.get(0).map(|word| stepstone_shell::split_suffix(word).0);
    let is_allowed_form = |&(command, actions): &(&str, &str)| {
        command == name && action.is_none_or(|action| has(actions, action))
    };
    if !has(ALLOWED, name) && !ALLOWED_FORMS.iter().any(is_allowed_form) {
        return Err(Error::NotAllowed(name).into());
    }
    let outcome = (args.command.run)(board, args);
    keep_frozen(board).and(outcome)
}

/// Puts the key and the layout back, and fails if they had changed.
///
/// That is done after each command. One that takes variables from outside and goes on to use them does it in between.
pub fn keep_frozen(board: &mut Board) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for (name, value) in FROZEN.into_iter().zip(board.trust.frozen.iter().flatten()) {
        if board.settings.get(name).unwrap_or_default() != &**value {
            outcome = Err(Error::Frozen(name).into());
            if board.settings.set(name, value).is_err() {
                // The room has been filled. What is saved has the key.
                stepstone_storage::settings::load(board.flash.chip()?, &mut board.settings);
            }
        }
    }
    outcome
}

/// Makes sure that the board will still boot with a new key.
pub fn admit_key(board: &mut Board, key: &str) -> Result<(), Failure> {
    if board.trust.frozen.is_some() {
        return Err(Error::Frozen(TRUSTED_KEY).into());
    }
    fit::check_key(key)?;
    check_layout(&board.partitions()?)?;
    if would_refuse_kernel(board, key)? {
        console::confirm("Trust the key all the same?")?;
    }
    Ok(())
}

/// Refuses a layout for a board with a key, if a kernel could grow over the only loader that checks signatures.
pub fn check_layout(table: &Table) -> Result<(), Failure> {
    if Place::of(table).is_some_and(|place| place.lender.is_none()) {
        Ok(())
    } else {
        Err(Error::NoPartition.into())
    }
}

/// Whether the installed kernel would not boot with `key`. If so, it says why. Free RAM is overwritten.
pub fn would_refuse_kernel(board: &mut Board, key: &str) -> Result<bool, Failure> {
    let before = Box::new(board.settings.clone());
    board.settings.set(TRUSTED_KEY, key)?;
    let kernel =
        board.partition("kernel").map_err(boot::Error::from).and_then(|area| flash::read(board, area));
    board.settings.clone_from(&before);
    board.forget_download();
    match kernel {
        Ok(_) | Err(boot::Error::NoKernel) => Ok(false),
        Err(error) => {
            println!("With this key, the installed kernel is {}", error);
            Ok(true)
        }
    }
}
