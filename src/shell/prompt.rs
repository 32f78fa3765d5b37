//! Reading lines from a person, or from a paste.

use super::{Error, Shell};
use crate::board::Board;
use crate::board::console::{self, Output};
use crate::boot::{guard, lock, stop};
use crate::commands::{Failure, Scripts};
use crate::println;
use alloc::vec::Vec;
use stepstone_hal::time::Instant;
use stepstone_io::text::CTRL_C;
use stepstone_shell::{self as shell, Editor, Line, Mistake, SCRIPT_LIMIT};

/// A paste has ended after this much silence.
const PASTE_END_MS: u32 = 500;
const LONGEST_PASTE: u32 = 1 << 20;

impl Shell<false> {
    /// Runs typed lines for ever, unless the board is locked.
    pub fn prompt(&self, board: &mut Board) -> ! {
        guard::end(board);
        if lock::shuts_small_loader(board) {
            lock::stay_shut();
        }
        let mut editor = open(board);
        loop {
            editor.begin(shell::PROMPT, &mut Output);
            let outcome = loop {
                if let Some(line) = editor.key(console::read_key(), &mut Output) {
                    board.script.begin_line();
                    break whole(line).and_then(|line| self.run(board, line));
                }
            };
            outcome.unwrap_or_else(Failure::report);
            // The rest of a paste could be the inside of an `if` that has just been refused.
            if self.lacked.take() && (console::has_input() || console::is_pasting()) {
                drop_paste();
            }
        }
    }
}

impl Shell<true> {
    /// Runs typed commands for ever, as far as a lock and `bootretry` allow.
    pub fn prompt(&self, board: &mut Board) -> ! {
        guard::end(board);
        // One that is set at the prompt waits for the next reset.
        let retries = board.settings.decimal("bootretry").is_some();
        loop {
            if lock::await_owner(board, retry_deadline(board, retries)) {
                self.converse(board, retries);
            }
            if retry_seconds(board, retries).is_some() {
                println!("\nNo command came within bootretry");
                self.boot_again(board);
            }
        }
    }

    /// Runs lines until no command has come for `bootretry` seconds.
    fn converse(&self, board: &mut Board, retries: bool) {
        let (mut editor, mut script) = (open(board), Vec::new());
        let (mut deadline, mut follows_unseen_failure) = (retry_deadline(board, retries), false);
        while let Some(read) = self.read_line(board, &mut editor, &mut script, deadline) {
            self.obeyed.set(false);
            if follows_unseen_failure {
                board.script.begin_pasted_line();
            } else {
                board.script.begin_line();
            }
            match read.map(|()| self.interpret(board, &script)) {
                Ok(Err(Mistake { error: shell::Error::Unfinished(_), .. })) => {
                    script.push(b'\n');
                    continue;
                }
                Ok(Ok(_)) => {}
                Ok(Err(mistake)) => refuse(mistake.into(), &script),
                Err(failure) => refuse(failure, &script),
            }
            script.clear();
            follows_unseen_failure =
                board.script.guard.allow_writing().is_err() && console::has_typed_ahead();
            // Noise has line ends too, and must not keep the board here.
            if self.obeyed.get() {
                deadline = retry_deadline(board, retries);
            }
        }
    }

    /// Adds a line to `script`, which holds any earlier lines of an open quote, `if` or loop. `None` at the deadline.
    fn read_line(
        &self,
        board: &Board,
        editor: &mut Editor,
        script: &mut Vec<u8>,
        deadline: Instant,
    ) -> Option<Result<(), Failure>> {
        editor.begin(if script.is_empty() { shell::PROMPT } else { shell::CONTINUATION }, &mut Output);
        let line = loop {
            let key = console::read_key_by(deadline)?;
            if key == CTRL_C {
                script.clear();
            }
            if !(key == b'\t' && self.complete(board, editor))
                && let Some(line) = editor.key(key, &mut Output)
            {
                break whole(line);
            }
        };
        Some(line.and_then(|line| {
            if script.len() + line.len() > SCRIPT_LIMIT {
                return Err(shell::Error::ScriptTooLong.into());
            }
            script.extend_from_slice(line.as_bytes());
            Ok(())
        }))
    }

    /// Completes a word. Returns false if the tab was pasted and stands for a space.
    fn complete(&self, board: &Board, editor: &mut Editor) -> bool {
        let pasted = console::has_input() || console::is_pasting();
        let names = |context: &[u8], offer: &mut dyn FnMut(&str)| {
            if matches!(context.trim_ascii_end(), [] | [.., b';' | b'&' | b'|'] | b"help") {
                self.commands.all().for_each(|command| offer(command.name));
            } else if !pasted {
                board.settings.iter().for_each(|(name, _)| offer(name));
            }
        };
        editor.complete(&names, pasted, &mut Output)
    }
}

/// Readies the console for a person.
fn open(board: &Board) -> Editor {
    console::attend();
    stop::drop_keys(board);
    // A key that was held to get here may have overrun the UART before anyone read it.
    console::take_loss();
    Editor::default()
}

/// Refuses a line with a piece missing, which could be a different and harmful command.
fn whole(line: Line<'_>) -> Result<&str, Failure> {
    if console::take_loss() {
        drop_paste();
        return Err(Error::InputLost.into());
    }
    Ok(line?)
}

/// Says why a script is not run. If it has several lines, the rest of a paste could be the inside of its `if`.
fn refuse(failure: Failure, script: &[u8]) {
    failure.report();
    if script.contains(&b'\n') {
        drop_paste();
    }
}

/// Drops input until it pauses. Noise may never do so, and `bootretry` must get its turn.
fn drop_paste() {
    (0..LONGEST_PASTE).map_while(|_| console::read_within(PASTE_END_MS)).for_each(drop);
    console::take_loss();
}

/// How long to wait for a command before booting again. A negative `bootretry` means never.
fn retry_seconds(board: &Board, retries: bool) -> Option<u32> {
    board.settings.decimal("bootretry").filter(|_| retries && !board.owner_is_here)
}

/// Even 0 leaves a second, in which to paste the line that mends it.
fn retry_deadline(board: &Board, retries: bool) -> Instant {
    Instant::now().plus_ms(
        retry_seconds(board, retries).map_or(u32::MAX, |seconds| seconds.max(1).saturating_mul(1000)),
    )
}
