//! The command language and its line editor, free of any console or command.
//!
//! [`Editor`] turns keys into a line, [`Script`] turns text into the [`Words`] of one command after
//! another, and [`find`] picks the command that a word means.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

mod editor;
mod history;
mod prefix;
mod script;
mod words;

pub use editor::{Completions, Editor, Line, Terminal};
pub use prefix::{Unmatched, find, split_suffix};
pub use script::{Script, Variables};
pub use words::Words;

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What the shell shows when it is ready for a line.
pub const PROMPT: &str = "stepstone> ";
/// How a question ends.
pub const QUESTION: &str = " [y/N] ";
/// How the line that explains a failure begins.
pub const ERROR_PREFIX: &str = "error: ";

/// The most bytes in a typed line, in a script, and in one command after expansion.
pub const TEXT_LIMIT: usize = 2048;
/// The most words in one command.
pub const WORD_LIMIT: usize = 64;

/// Why text cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// A quote or a variable's bracket lacks this closing character.
    Unclosed(u8),
    /// `&&` or `||` has no command on one side.
    MissingCommand,
    /// More than [`TEXT_LIMIT`] bytes.
    TooLong,
    /// More than [`WORD_LIMIT`] words.
    TooManyWords,
    /// Bytes that are not UTF-8, as a terminal at the wrong baud rate sends.
    NotText,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Unclosed(closer) => uwrite!(f, "a closing {} is missing", char::from(closer)),
            Self::MissingCommand => f.write_str("&& and || need a command on each side"),
            Self::TooLong => uwrite!(f, "longer than {} bytes: split it up", TEXT_LIMIT),
            Self::TooManyWords => uwrite!(f, "more than {} words: put quotes around some", WORD_LIMIT),
            Self::NotText => f.write_str("not UTF-8 text: check the terminal's settings"),
        }
    }
}
