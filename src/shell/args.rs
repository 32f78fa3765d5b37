//! A command's arguments. Asking for one that is missing or malformed shows the usage and fails.

use super::{Command, Failed};
use crate::fail;
use stepstone_shell::{self as shell, Words};

/// The words after a command's name, counted from 0.
pub struct Args<'a> {
    pub(super) command: &'static Command,
    pub(super) words: &'a Words,
    pub(super) suffix: &'a str,
}

impl Args<'_> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.words.count() - 1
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
    pub fn word(&self, index: usize) -> Result<&str, Failed> {
        self.get(index).ok_or_else(|| self.misuse())
    }

    /// A hexadecimal number that must be there.
    pub fn hex(&self, index: usize) -> Result<u32, Failed> {
        self.number(index, stepstone_io::number::hex, "hexadecimal")
    }

    /// A hexadecimal number that may be left out.
    pub fn optional_hex(&self, index: usize) -> Result<Option<u32>, Failed> {
        self.get(index).map(|_| self.hex(index)).transpose()
    }

    /// A decimal number that must be there.
    pub fn decimal(&self, index: usize) -> Result<u32, Failed> {
        self.number(index, stepstone_io::number::decimal, "decimal")
    }

    /// The one of `names` that an argument is or uniquely begins, and the argument's suffix.
    pub fn choice(&self, index: usize, names: &[&'static str]) -> Result<(&'static str, &str), Failed> {
        let (word, suffix) = shell::split_suffix(self.word(index)?);
        let name =
            shell::find(word, &mut names.iter().copied()).ok().and_then(|position| names.get(position));
        Ok((name.ok_or_else(|| self.misuse())?, suffix))
    }

    /// Refuses more than `count` arguments.
    pub fn at_most(&self, count: usize) -> Result<(), Failed> {
        if self.len() > count { Err(self.misuse()) } else { Ok(()) }
    }

    /// Shows the usage.
    #[inline(never)]
    pub fn misuse(&self) -> Failed {
        fail!("usage:\n{}", self.command.usage)
    }

    fn number(&self, index: usize, parse: fn(&str) -> Option<u32>, kind: &str) -> Result<u32, Failed> {
        let word = self.word(index)?;
        parse(word).ok_or_else(|| fail!("{} is not a {} number of 32 bits", word, kind))
    }
}
