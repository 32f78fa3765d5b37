//! Runs commands: from the prompt, from a variable, or as `bootcmd`. Errors end their way here, and are printed.

mod autoboot;
mod prompt;

use crate::board::Board;
use crate::board::console::{self, Stopped};
use crate::boot;
use crate::commands::{Args, Commands, Failure, NotSet, Scripts, Unknown, copy_of_script};
use crate::error::Text;
use crate::errors;
use core::cell::Cell;
use stepstone_shell::{self as shell, Host, Mistake, State, Status, Words};
use stepstone_transfer::modem;

errors! {
    enum Error {
        NoRoomForLocal(name: Text) => "no room for {} in 16 KiB of locals",
        InputLost => "input was lost, and the rest dropped: paste less at once",
    }
}

/// The shell of a loader. Only the `FULL` one links control flow, the stop keys and `bootretry`.
pub struct Shell<const FULL: bool> {
    commands: &'static Commands,
    /// Set when a command is found, which shows that the input is no mere noise.
    obeyed: Cell<bool>,
    /// Set when a script needs more than the small loader has.
    lacked: Cell<bool>,
    /// Whether a boot is under way, and so has been counted.
    booting: Cell<bool>,
}

impl<const FULL: bool> Shell<FULL> {
    /// A shell with these commands.
    pub fn new(commands: &'static Commands) -> Self {
        Self { commands, obeyed: false.into(), lacked: false.into(), booting: false.into() }
    }

    fn interpret(&self, board: &mut Board, text: &[u8]) -> Result<Status, Mistake> {
        shell::run(&mut Running { shell: self, board }, text).inspect_err(|mistake| {
            self.lacked.update(|lacked| lacked || matches!(mistake.error, shell::Error::NoControlFlow(_)));
        })
    }

    fn execute(&self, board: &mut Board, words: &Words) -> Result<(), Failure> {
        let (name, suffix) = shell::split_suffix(words.get(0).unwrap_or_default());
        let command = self.commands.find(name).inspect_err(|unknown| {
            self.lacked.update(|lacked| lacked || matches!(unknown, Unknown::NotInSmall(..)));
        })?;
        self.obeyed.set(true);
        let args = Args { command, words, suffix, shell: self };
        let takes_suffix = command.usage.bytes().take_while(|&byte| byte != b' ').any(|byte| byte == b'.');
        if !suffix.is_empty() && !takes_suffix {
            return Err(args.misuse());
        }
        (self.commands.run)(board, &args)
    }
}

impl<const FULL: bool> Scripts for Shell<FULL> {
    fn run_bytes(&self, board: &mut Board, text: &[u8]) -> Result<(), Failure> {
        Failure::unless_success(self.interpret(board, text)?)
    }

    fn run_variable(&self, board: &mut Board, name: &str) -> Result<(), Failure> {
        let text = board.variable(name).ok_or_else(|| NotSet::Name(name.into()))?;
        // The small loader's heap holds the deepest nesting of the longest variable.
        let text = if FULL { copy_of_script(text.as_bytes())? } else { text.into() };
        self.run_bytes(board, &text)
    }

    fn boot(&self, board: &mut Board) -> Result<(), Failure> {
        if FULL && self.booting.replace(true) {
            return self.run_variable(board, "bootcmd");
        }
        let outcome = self.count_and_boot(board);
        self.booting.set(false);
        outcome
    }

    fn commands(&self) -> &'static Commands {
        self.commands
    }
}

/// The board, as the language sees it.
struct Running<'a, const FULL: bool> {
    shell: &'a Shell<FULL>,
    board: &'a mut Board,
}

impl<const FULL: bool> Host for Running<'_, FULL> {
    const HAS_CONTROL_FLOW: bool = FULL;

    fn state(&mut self) -> &mut State {
        &mut self.board.script
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.board.variable(name)
    }

    fn set_local(&mut self, name: &str, value: &str) -> Status {
        let outcome = self.board.locals.get_or_insert_default().set(name, value);
        conclude(self.board, outcome.map_err(|_| Error::NoRoomForLocal(name.into()).into()))
    }

    fn execute(&mut self, words: &Words) -> Status {
        let outcome = self.shell.execute(self.board, words);
        conclude(self.board, outcome)
    }

    fn is_interrupted(&mut self) -> bool {
        conclude(self.board, console::check_interrupt().map_err(Failure::from)) != Status::Success
    }
}

/// Prints a command's error. One that means that a person wants the prompt ends every script.
fn conclude(board: &mut Board, outcome: Result<(), Failure>) -> Status {
    let Err(failure) = outcome else { return Status::Success };
    if matches!(failure.get(), Some(Stopped::CtrlC))
        || matches!(failure.get(), Some(boot::Error::StoppedByKey))
        || (matches!(failure.get(), Some(modem::Error::Cancelled)) && !console::is_deaf())
    {
        board.script.abort();
    }
    let status = failure.status();
    failure.report();
    status
}
