//! A command's arguments. Asking for one that is missing or malformed fails with the usage.

use super::{Command, Commands, Failure};
use crate::board::Board;
use crate::error::Text;
use crate::errors;
use alloc::vec::Vec;
use stepstone_shell::{self as shell, Words};

errors! {
    enum Error {
        Usage(usage: &'static str) => "usage:\n{}",
        NoRoom => "out of memory: does a script run itself?",
        NotANumber(word: Text, kind: &'static str) => "{} is not a {} number of 32 bits",
    }
}

/// What a command may ask of the shell that runs it.
pub trait Scripts {
    /// Runs a script, and ends as its last command did. The errors of its commands are printed as they happen.
    fn run(&self, board: &mut Board, text: &str) -> Result<(), Failure> {
        self.run_bytes(board, text.as_bytes())
    }

    /// Runs a script from a file, whose comments need not be UTF-8.
    fn run_bytes(&self, board: &mut Board, text: &[u8]) -> Result<(), Failure>;

    /// Runs the script in a variable.
    fn run_variable(&self, board: &mut Board, name: &str) -> Result<(), Failure>;

    /// Runs `bootcmd` as the board does by itself, counting a system that is on trial.
    fn boot(&self, board: &mut Board) -> Result<(), Failure>;

    /// The commands that it knows.
    fn commands(&self) -> &'static Commands;
}

/// A copy of a script to run, since it may change its own variable or load a file over itself.
pub fn copy_of_script(text: &[u8]) -> Result<Vec<u8>, Failure> {
    /// What is left of the heap for the script's commands.
    const RESERVE: usize = 64 << 10;
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(text.len() + RESERVE).map_err(|_| Error::NoRoom)?;
    drop(probe);
    Ok(text.into())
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
        self.words.iter().skip(index + 1)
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
