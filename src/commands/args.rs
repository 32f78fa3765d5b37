//! A command's arguments. Asking for one that is missing or malformed fails with the usage.

use super::{Command, Commands, Failure};
use crate::board::Board;
use crate::error::Text;
use crate::errors;
use stepstone_shell::{self as shell, Words};

errors! {
    enum Error {
        Usage(usage: &'static str) => "usage:\n{}",
        NotANumber(word: Text, kind: &'static str) => "{} is not a {} number of 32 bits",
    }
}

/// What a command may ask of the shell that runs it.
pub trait Scripts {
    /// Runs a script.
    fn run(&self, board: &mut Board, text: &str) -> Result<(), Failure>;

    /// Runs the script in a variable.
    fn run_variable(&self, board: &mut Board, name: &str) -> Result<(), Failure>;

    /// The commands that it knows.
    fn commands(&self) -> &'static Commands;
}

/// The words after a command's name, counted from 0.
pub struct Args<'a> {
    pub(crate) command: &'static Command,
    pub(crate) words: &'a Words,
    pub(crate) suffix: &'a str,
    /// The shell that runs the command.
    pub shell: &'a dyn Scripts,
}

impl Args<'_> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.words.count() - 1
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The `e` of `nboot.e`, or nothing.
    pub fn suffix(&self) -> &str {
        self.suffix
    }

    /// An argument that may be left out.
    pub fn get(&self, index: usize) -> Option<&str> {
        self.words.get(index + 1)
    }

    /// The arguments from `index` on.
    pub fn from(&self, index: usize) -> impl Iterator<Item = &str> {
        (index..self.len()).filter_map(|index| self.get(index))
    }

    /// An argument that must be there.
    pub fn word(&self, index: usize) -> Result<&str, Failure> {
        self.get(index).ok_or_else(|| self.misuse())
    }

    /// A hexadecimal number that must be there.
    pub fn hex(&self, index: usize) -> Result<u32, Failure> {
        self.number(index, stepstone_io::number::hex, "hexadecimal")
    }

    /// A hexadecimal number that may be left out.
    pub fn optional_hex(&self, index: usize) -> Result<Option<u32>, Failure> {
        self.get(index).map(|_| self.hex(index)).transpose()
    }

    /// A decimal number that must be there.
    pub fn decimal(&self, index: usize) -> Result<u32, Failure> {
        self.number(index, stepstone_io::number::decimal, "decimal")
    }

    /// The one of `names` that an argument is or uniquely begins, and the argument's suffix.
    pub fn choice(&self, index: usize, names: &[&'static str]) -> Result<(&'static str, &str), Failure> {
        let (word, suffix) = shell::split_suffix(self.word(index)?);
        let name =
            shell::find(word, &mut names.iter().copied()).ok().and_then(|position| names.get(position));
        Ok((name.ok_or_else(|| self.misuse())?, suffix))
    }

    /// Refuses more than `count` arguments.
    pub fn at_most(&self, count: usize) -> Result<(), Failure> {
        if self.len() > count { Err(self.misuse()) } else { Ok(()) }
    }

    /// The failure that shows the usage.
    #[inline(never)]
    pub fn misuse(&self) -> Failure {
        Error::Usage(self.command.usage).into()
    }

    fn number(
        &self,
        index: usize,
        parse: fn(&str) -> Option<u32>,
        kind: &'static str,
    ) -> Result<u32, Failure> {
        let word = self.word(index)?;
        parse(word).ok_or_else(|| Error::NotANumber(word.into(), kind).into())
    }
}
