//! The command language and its line editor, free of any console or command.
//!
//! [`Editor`] turns keys into a line. [`run`] reads a line or a script and hands the [`Words`] of one command
//! after another to a [`Host`], where [`find`] picks the command that a word means.
//!
//! | Layer | Holds | Linked by |
//! |---|---|---|
//! | `reader` | words, quotes and variables | both loaders |
//! | `script`, `guard` | `;`, `&&`, `\|\|`, and what may follow a failure | both loaders |
//! | `control` | `if`, loops, local variables and `$?` | the full loader |
//! | [`expression`], [`pattern`] | what `test`, `itest` and `setexpr` work out | the full loader |

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

mod control;
mod editor;
mod error;
pub mod expression;
mod guard;
mod history;
pub mod pattern;
mod prefix;
mod reader;
mod script;
mod state;
mod stop_key;
mod words;

pub use editor::{Completions, Editor, Line, Terminal};
pub use error::{Error, Mistake};
pub use guard::{Guard, Guarded};
pub use prefix::{Unmatched, find, split_suffix};
pub use script::{Host, run};
pub use state::{State, Status};
pub use stop_key::{BadStopKey, StopKey};
pub use words::Words;

/// What the shell shows when it is ready for a line.
pub const PROMPT: &str = "stepstone> ";
/// What it shows while a quote, an `if` or a loop is still open.
pub const CONTINUATION: &str = "> ";
/// How a question ends.
pub const QUESTION: &str = " [y/N] ";
/// How the request ends to follow a change of `baudrate`.
pub const TRY_RATE: &str = "baud and press ENTER";
/// How the line that explains a failure begins.
pub const ERROR_PREFIX: &str = "error: ";

/// The most bytes in a typed line, and in one command after expansion.
pub const TEXT_LIMIT: usize = 2048;
/// The most bytes in a script.
pub const SCRIPT_LIMIT: usize = 64 * 1024;
/// How many scripts, `if`s and loops may be open inside one another.
pub const NESTING_LIMIT: u8 = 32;
