//! Runs commands: from the prompt, from a variable, or from the boot script.

mod args;
mod prompt;

pub use args::Args;
pub use prompt::prompt;

use crate::board::Board;
use crate::{commands, console, print, println};
use portable_atomic::{AtomicU8, Ordering::Relaxed};
use stepstone_shell::{self as shell, Script, TEXT_LIMIT, Unmatched, Words};
use ufmt::uDisplay;

/// How many variables may be running inside one another.
const NESTING_LIMIT: u8 = 8;

/// A command, with all that `help` says about it.
pub struct Command {
    /// What to type, without any suffix.
    pub name: &'static str,
    /// Its forms, one to a line. Only if the first has a dot after the name is a suffix accepted.
    pub usage: &'static str,
    /// A summary, and then any detail on further lines.
    pub help: &'static str,
    /// Does it.
    pub run: fn(&mut Board, &Args) -> Result<(), Failed>,
}

/// A command failed, and has said why.
pub struct Failed;

impl<E: uDisplay> From<E> for Failed {
    #[inline(never)]
    fn from(error: E) -> Self {
        crate::fail!("{}", error)
    }
}

/// Says why a command fails, with `ufmt`'s syntax, and gives [`Failed`].
#[macro_export]
macro_rules! fail {
    ($($text:tt)*) => {{
        let failed = $crate::shell::begin_error();
        $crate::println!($($text)*);
        failed
    }};
}

/// Starts the line that says why. The host program looks for this beginning.
#[inline(never)]
pub fn begin_error() -> Failed {
    print!("{}", shell::ERROR_PREFIX);
    Failed
}

/// Runs a script up to its end or the first failure that no `||` handles.
pub fn run(board: &mut Board, text: &str) -> Result<(), Failed> {
    let mut words = Words::default();
    let mut script = Script::new(text, &mut words)?;
    let mut last = None;
    while script.next(!matches!(last, Some(Err(_))), &|name| board.settings.get(name), &mut words)? {
        if last.is_some() {
            console::check_interrupt()?;
        }
        last = Some(execute(board, &words));
    }
    last.unwrap_or(Ok(()))
}

/// Runs the script in a variable.
pub fn run_variable(board: &mut Board, name: &str) -> Result<(), Failed> {
    static DEPTH: AtomicU8 = AtomicU8::new(0);
    let text = board.settings.get(name).ok_or_else(|| fail!("{} is not set", name))?;
    // A copy, since the script may change its own variable.
    let mut copy = heapless::String::<TEXT_LIMIT>::new();
    copy.push_str(text).map_err(|_| shell::Error::TooLong)?;
    let depth = DEPTH.load(Relaxed);
    if depth == NESTING_LIMIT {
        return Err(fail!("more than {} levels of run: does {} run itself?", NESTING_LIMIT, name));
    }
    DEPTH.store(depth + 1, Relaxed);
    let result = run(board, &copy);
    DEPTH.store(depth, Relaxed);
    result
}

/// The command that `name` means: itself, or the only one that begins with it.
pub fn find(name: &str) -> Result<&'static Command, Failed> {
    let name = if name == "?" { "help" } else { name };
    if let Some(advice) = commands::instead(name) {
        return Err(fail!("there is no {}: {}", name, advice));
    }
    let found = shell::find(name, &mut commands::all().map(|command| command.name));
    if found == Err(Unmatched::Ambiguous) {
        let failed = begin_error();
        print!("{} could be", name);
        commands::all()
            .filter(|command| command.name.starts_with(name))
            .for_each(|command| print!(" {}", command.name));
        println!();
        return Err(failed);
    }
    found
        .ok()
        .and_then(|position| commands::all().nth(position))
        .ok_or_else(|| fail!("unknown command {}: try help", name))
}

fn execute(board: &mut Board, words: &Words) -> Result<(), Failed> {
    let (name, suffix) = shell::split_suffix(words.get(0).unwrap_or_default());
    let command = find(name)?;
    let args = Args { command, words, suffix };
    let takes_suffix = command.usage.bytes().take_while(|&byte| byte != b' ').any(|byte| byte == b'.');
    if !suffix.is_empty() && !takes_suffix {
        return Err(args.misuse());
    }
    (command.run)(board, &args)
}
