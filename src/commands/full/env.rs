//! The command `env`, and the full loader's checks of a new value.

use super::{baud, checks};
use crate::board::Board;
use crate::boot::lock::STOP_KEYS;
use crate::boot::stop;
use crate::commands::{Args, Command, Failure, settings};
use crate::{print, println};
use alloc::boxed::Box;
use alloc::vec::Vec;
use stepstone_checks::known;
use stepstone_io::number::decimal;
use stepstone_shell::{Status, StopKey};
use stepstone_storage::settings::chosen::Choosable;
use stepstone_storage::settings::exchange::{self, Format};
use stepstone_storage::settings::{FwEnvConfig, SIZE, Settings};

pub const COMMANDS: &[Command] = &[Command {
    name: "env",
    usage: "env default [-a] [NAME...]\n\
            env import [-d] [-t|-b|-c] ADDRESS [SIZE|-] [NAME...]\n\
            env export [-t|-b|-c] [-s SIZE] ADDRESS [NAME...]\n\
            env exists NAME\n\
            env delete|run NAME...\n\
            env config\n\
            env print|set|save ...",
    help: "go back to the defaults, or move variables to and from a file\n\
           -t is text, as in uEnv.txt; -b has a NUL after each variable; -c adds a checksum, as mkenvimage does.\n\
           -d first removes the old variables. config prints Linux's /etc/fw_env.config.",
    run: env,
}];

/// Sets a variable, or with an empty value removes it, if [`admit`] agrees.
pub fn set_variable(board: &mut Board, name: &str, value: &str) -> Result<(), Failure> {
    admit(board, name, value)?;
    Ok(board.settings.set(name, value)?)
}

/// Refuses a value that the loader could not use. A new `baudrate` is tried, and stays in use if it works.
pub fn admit(board: &mut Board, name: &str, value: &str) -> Result<(), Failure> {
    let value_of = |wanted| Some(value).filter(|value| name == wanted && !value.is_empty());
    let [plain, hashed] = STOP_KEYS.map(value_of);
    StopKey::new(plain, hashed)?;
    value_of(stepstone_fit::TRUSTED_KEY).map_or(Ok(()), |key| super::trust::admit_key(board, key))?;
    if plain.or(hashed).is_some() && stop::delay(board).unwrap_or(0) == 0 {
        println!("With bootdelay 0 there is no time to type this key; setenv bootdelay 1 gives a second");
    }
    known::validate(name, value, board.flash.geometry())?;
    settings::check(board, name, value)?;
    if name == "mtdparts" {
        checks::confirm_layout(board, value)?;
    }
    known::claim(&mut board.settings, name, value, board.flash.geometry())?;
    if name == "board" {
        board.settings.set_board(value, board.flash.geometry())?;
    }
    value_of("baudrate").map_or(Ok(()), |rate| baud::try_rate(decimal(rate.trim_ascii()).unwrap_or(0)))
}

fn env(board: &mut Board, args: &Args) -> Result<(), Failure> {
    const ACTIONS: &[&str] =
        &["import", "export", "exists", "delete", "run", "default", "config", "print", "set", "save"];
    let mut names = args.from(1).filter(|&word| word != "-f");
    match args.choice(0, ACTIONS)?.0 {
        "import" => import(board, args),
        "export" => export(board, args),
        "exists" => {
            args.at_most(2)?;
            Failure::unless_success(board.settings.get(args.word(1)?).map_or(Status::No, |_| Status::Success))
        }
        "delete" => args.word(1).and_then(|_| names.try_for_each(|name| set_variable(board, name, ""))),
        "run" => args.word(1).and_then(|_| names.try_for_each(|name| args.shell.run_variable(board, name))),
        "default" => restore_defaults(board, args),
        "config" => {
            args.at_most(1)?;
            print!("{}", FwEnvConfig(&board.partitions()?));
            Ok(())
        }
        "print" => settings::show(board, args, 1),
        "set" => settings::set(board, args, 1),
        _ => settings::save(board, args, 1),
    }
}

fn restore_defaults(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (geometry, model) = (board.flash.geometry(), board.settings.board());
    let mut names = args.from(1).filter(|word| !matches!(*word, "-a" | "-f")).peekable();
    let mut defaults = Settings::new();
    defaults.reset_for(model, geometry);
    if names.peek().is_none() || args.from(1).any(|name| name == "mtdparts") {
        admit(board, "mtdparts", defaults.get("mtdparts").unwrap_or_default())?;
    }
    if names.peek().is_none() {
        board.settings.reset_for(model, geometry);
    }
    for name in names {
        if let Some(setting) = Choosable::ALL.iter().find(|setting| setting.name == name) {
            board.settings.remove(setting.record);
        }
        board.settings.set(name, defaults.get(name).unwrap_or_default())?;
    }
    println!("Defaults set; saveenv keeps them");
    Ok(())
}

/// What comes before the address.
struct Options {
    format: Format,
    replace: bool,
    size: Option<u32>,
    /// The position of the address.
    end: usize,
}

impl Options {
    /// Parses the arguments that begin with `-`, whose letters must be among `letters`.
    fn parse(args: &Args, letters: &[u8]) -> Result<Self, Failure> {
        let mut options = Self { format: Format::Text, replace: false, size: None, end: 1 };
        while let Some(flags) = args.word(options.end)?.strip_prefix('-') {
            options.end += 1;
            for flag in flags.bytes() {
                match flag {
                    _ if !letters.contains(&flag) => return Err(args.misuse()),
                    b't' => options.format = Format::Text,
                    b'b' => options.format = Format::Binary,
                    b'c' => options.format = Format::Checked,
                    b'd' => options.replace = true,
                    b's' => (options.size, options.end) = (Some(args.hex(options.end)?), options.end + 1),
                    // -r asks for CR LF to be understood, which it always is.
                    _ => {}
                }
            }
        }
        Ok(options)
    }
}

/// Whether `name` is among the arguments from `first` on, or there are none.
fn is_named(args: &Args, first: usize, name: &str) -> bool {
    args.len() <= first || args.from(first).any(|word| word == name)
}

fn import(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let Options { format, replace, end, .. } = Options::parse(args, b"tbcdr")?;
    let (address, wanted) = (args.hex(end)?, |name: &str| is_named(args, end + 2, name));
    board.allow_using(address)?;
    let file = match args.get(end + 1) {
        None | Some("-") => board.ram.file(address)?,
        Some(_) => board.ram.readable(address, args.hex(end + 1)?)?,
    };
    let mut new = Box::new(board.settings.clone());
    for (name, _) in board.settings.iter().filter(|(name, _)| replace && wanted(name)) {
        new.remove(name);
    }
    exchange::import(&mut new, file, format, &wanted)?;

    let old = Box::new(board.settings.clone());
    let removed = old.iter().filter(|(name, _)| new.get(name).is_none()).map(|(name, _)| (name, ""));
    let changed = new.iter().filter(|&(name, value)| old.get(name) != Some(value));
    let mut changes: Vec<_> = removed.chain(changed).collect();
    // Admitting a board brings defaults, which the file may override. Admitting a rate switches the console.
    if let Some(rate) = changes.iter().position(|(name, _)| *name == "baudrate") {
        changes[rate..].rotate_left(1);
    }
    let admitted = changes.iter().try_for_each(|(name, value)| admit(board, name, value));
    let set = |()| Ok(changes.iter().try_for_each(|(name, value)| board.settings.set(name, value))?);
    admitted.and_then(set).inspect_err(|_| board.settings.clone_from(&old))
}

fn export(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let Options { format, size, end, .. } = Options::parse(args, b"tbcs")?;
    let address = board.start_download(Some(args.hex(end)?));
    let room = match (size, format) {
        (None, Format::Text) => board.ram.room(address)?,
        _ => board.ram.get_mut(address, size.unwrap_or(SIZE as u32))?,
    };
    let length = exchange::export(&board.settings, room, format, &|name| is_named(args, end + 1, name))?;
    Ok(board.downloaded(address, length as u32)?)
}
