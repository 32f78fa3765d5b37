//! A loader's table of commands. Dispatch, completion and `help` all read it.

use super::{Args, Failure};
use crate::board::Board;
use crate::error::Text;
use crate::errors;
use alloc::string::String;
use stepstone_shell::{self as shell, Unmatched};

/// Other names for commands. Tutorials type `set`, which `setexpr` would make ambiguous.
const ALIASES: [(&str, &str); 4] =
    [("?", "help"), ("set", "setenv"), ("bootd", "boot"), ("autoscr", "source")];

/// A command, with all that `help` says about it.
pub struct Command {
    /// What to type, without any suffix.
    pub name: &'static str,
    /// Its forms, one to a line. Only if the first has a dot after the name is a suffix accepted.
    pub usage: &'static str,
    /// A summary, and then any detail on further lines.
    pub help: &'static str,
    /// Does it.
    pub run: fn(&mut Board, &Args) -> Result<(), Failure>,
}

/// All of a loader's commands.
pub struct Commands {
    /// `small` or `full`.
    pub loader: &'static str,
    /// The commands, under the titles and in the order in which `help` lists them.
    pub groups: &'static [(&'static str, &'static [&'static [Command]])],
    /// Other loaders' commands that have no place here, with spaces between them, and what to type instead.
    pub instead: &'static [(&'static str, &'static str)],
    /// How to get a loader that has more.
    pub how_to_get_more: Option<&'static str>,
    /// Runs a command, if the board allows it.
    pub run: fn(&mut Board, &Args) -> Result<(), Failure>,
    /// Refuses a value that the loader could not use for the variable of a name. An empty one removes it.
    pub admit: fn(&mut Board, &str, &str) -> Result<(), Failure>,
}

errors! {
    /// Why a name is no command.
    pub enum Unknown {
        Name(name: Text) => "unknown command {}: try help",
        Ambiguous(name: Text, candidates: Text) => "{} could be{}",
        Foreign(name: Text, advice: &'static str) => "there is no {}: {}",
        NotInSmall(name: Text, advice: &'static str) => "the small loader has no {}; for the full one, {}",
    }
}

impl Commands {
    /// Every command.
    pub fn all(&self) -> impl Iterator<Item = &'static Command> {
        (0..).map_while(|position| self.nth(position))
    }

    #[inline(never)]
    fn nth(&self, mut position: usize) -> Option<&'static Command> {
        for (_, tables) in self.groups {
            for table in *tables {
                match position.checked_sub(table.len()) {
                    Some(later) => position = later,
                    None => return table.get(position),
                }
            }
        }
        None
    }

    /// The command that `name` means: itself, or the only one that begins with it.
    pub fn find(&self, name: &str) -> Result<&'static Command, Unknown> {
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, meant)| meant);
        let is_among =
            |names: &str| names.as_bytes().split(|&byte| byte == b' ').any(|it| it == name.as_bytes());
        if let Some((_, advice)) = self.instead.iter().find(|(names, _)| is_among(names)) {
            return Err(Unknown::Foreign(name.into(), advice));
        }
        let found = shell::find(name, &mut self.all().map(|command| command.name));
        if found == Err(Unmatched::Ambiguous) {
            let mut candidates = String::new();
            for command in self.all().filter(|command| command.name.starts_with(name)) {
                candidates = candidates + " " + command.name;
            }
            return Err(Unknown::Ambiguous(name.into(), candidates.as_str().into()));
        }
        found.ok().and_then(|position| self.nth(position)).ok_or_else(|| match self.how_to_get_more {
            Some(advice) => Unknown::NotInSmall(name.into(), advice),
            None => Unknown::Name(name.into()),
        })
    }
}
