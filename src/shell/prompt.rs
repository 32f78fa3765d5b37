//! Reading lines from a person, or from a paste.

use super::{Error, Shell};
use crate::board::Board;
use crate::board::console::{self, Output};
use crate::boot::{guard, stop};
use crate::commands::{Failure, Scripts};
use stepstone_shell::{self as shell, Editor};

/// A paste has ended after this much silence.
const PASTE_END_MS: u32 = 500;

impl Shell {
    /// Runs typed commands for ever.
    pub fn prompt(&self, board: &mut Board) -> ! {
        guard::end(board);
        stop::drop_keys(board);
        let mut editor = Editor::default();
        // A key that was held to get here may have overrun the UART before anyone read it.
        console::take_loss();
        loop {
            editor.begin(shell::PROMPT, &mut Output);
            self.read_and_run(board, &mut editor).unwrap_or_else(Failure::report);
        }
    }

    fn read_and_run(&self, board: &mut Board, editor: &mut Editor) -> Result<(), Failure> {
        loop {
            let key = console::read_key();
            if key == b'\t' && self.complete(board, editor) {
                continue;
            }
            if let Some(line) = editor.key(key, &mut Output) {
                // A line with a piece missing could be a different and harmful command.
                if console::take_loss() {
                    while console::read_within(PASTE_END_MS).is_some() {}
                    console::take_loss();
                    return Err(Error::InputLost.into());
                }
                return self.run(board, line?);
            }
        }
    }

    /// Completes a word. Returns false if the tab was pasted and stands for a space.
    fn complete(&self, board: &Board, editor: &mut Editor) -> bool {
        let pasted = console::has_input() || console::is_pasting();
        let names = |context: &[u8], offer: &mut dyn FnMut(&str)| {
            if matches!(context.trim_ascii_end(), [] | [.., b';' | b'&' | b'|'] | b"help") {
                self.0.all().for_each(|command| offer(command.name));
            } else if !pasted {
                board.settings.iter().for_each(|(name, _)| offer(name));
            }
        };
        editor.complete(&names, pasted, &mut Output)
    }
}
