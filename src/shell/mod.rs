//! Runs commands: from the prompt, from a variable, or as `bootcmd`. Errors end their way here, and are printed.

mod autoboot;
mod prompt;

use crate::board::{Board, console};
use crate::commands::{Args, Commands, Failure, Scripts};
use crate::error::Text;
use crate::errors;
use portable_atomic::{AtomicU8, Ordering::Relaxed};
use stepstone_shell::{self as shell, Script, TEXT_LIMIT, Words};

/// How many variables may be running inside one another.
const NESTING_LIMIT: u8 = 8;

errors! {
    enum Error {
        NotSet(name: Text) => "{} is not set",
        TooDeep(limit: u8, name: Text) => "more than {} levels of run: does {} run itself?",
        InputLost => "input was lost, so the rest was dropped: paste less at once",
    }
}

/// The shell of a loader with these commands.
pub struct Shell(pub &'static Commands);

impl Shell {
    fn execute(&self, board: &mut Board, words: &Words) -> Result<(), Failure> {
        let (name, suffix) = shell::split_suffix(words.get(0).unwrap_or_default());
        let command = self.0.find(name)?;
        let args = Args { command, words, suffix, shell: self };
        let takes_suffix = command.usage.bytes().take_while(|&byte| byte != b' ').any(|byte| byte == b'.');
        if !suffix.is_empty() && !takes_suffix {
            return Err(args.misuse());
        }
        (command.run)(board, &args)
    }
}

impl Scripts for Shell {
    /// It runs up to the end or the first failure that no `||` handles.
    fn run(&self, board: &mut Board, text: &str) -> Result<(), Failure> {
        let mut words = Words::default();
        let mut script = Script::new(text, &mut words)?;
        let mut last: Option<Result<(), Failure>> = None;
        while script.next(!matches!(last, Some(Err(_))), &|name| board.settings.get(name), &mut words)? {
            if let Some(outcome) = last {
                // Ctrl-C ends the script, whatever its last command made of it.
                console::check_interrupt()?;
                outcome.unwrap_or_else(Failure::report);
            }
            last = Some(self.execute(board, &words));
        }
        last.unwrap_or(Ok(()))
    }

    fn run_variable(&self, board: &mut Board, name: &str) -> Result<(), Failure> {
        static DEPTH: AtomicU8 = AtomicU8::new(0);
        let text = board.settings.get(name).ok_or_else(|| Error::NotSet(name.into()))?;
        // A copy, since the script may change its own variable.
        let mut copy = heapless::String::<TEXT_LIMIT>::new();
        copy.push_str(text).map_err(|_| shell::Error::TooLong)?;
        let depth = DEPTH.load(Relaxed);
        if depth == NESTING_LIMIT {
            return Err(Error::TooDeep(NESTING_LIMIT, name.into()).into());
        }
        DEPTH.store(depth + 1, Relaxed);
        let result = self.run(board, &copy);
        DEPTH.store(depth, Relaxed);
        result
    }

    fn commands(&self) -> &'static Commands {
        self.0
    }
}
