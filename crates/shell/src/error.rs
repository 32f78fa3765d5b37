//! Why text cannot be run.

use crate::{NESTING_LIMIT, SCRIPT_LIMIT, TEXT_LIMIT};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What is wrong with a line or a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The text ends where this must still come. At the prompt, the next line may bring it.
    Unfinished(&'static str),
    /// This must come here, and something else does.
    Missing(&'static str),
    /// A word of `if` or of a loop that belongs to none.
    Misplaced(&'static str),
    /// The host has no control flow, and the text has this word of it.
    NoControlFlow(&'static str),
    /// A line or a command of more than [`TEXT_LIMIT`] bytes.
    TooLong,
    /// A script of more than [`SCRIPT_LIMIT`] bytes.
    ScriptTooLong,
    /// More than [`NESTING_LIMIT`] levels.
    TooDeep,
    /// Bytes that are not UTF-8, as a terminal at the wrong baud rate sends.
    NotText,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Unfinished(what) | Self::Missing(what) => uwrite!(f, "{} is missing", what),
            Self::Misplaced(word) => uwrite!(f, "{} is out of place", word),
            Self::NoControlFlow(word) => uwrite!(f, "{} needs the full loader", word),
            Self::TooLong => uwrite!(f, "longer than {} bytes: split it up", TEXT_LIMIT),
            Self::ScriptTooLong => {
                uwrite!(f, "the script is longer than {} bytes: split it up", SCRIPT_LIMIT)
            }
            Self::TooDeep => {
                uwrite!(f, "more than {} levels: does a script run itself?", usize::from(NESTING_LIMIT))
            }
            Self::NotText => f.write_str("not UTF-8 text: check the terminal or the editor"),
        }
    }
}

/// An [`Error`], and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// What is wrong.
    pub error: Error,
    /// The line on which the faulty command begins, counted from 1. Without control flow it is not counted.
    pub line: usize,
}

impl uDisplay for Mistake {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        if self.line > 1 {
            uwrite!(f, "line {}: ", self.line)?;
        }
        self.error.fmt(f)
    }
}
