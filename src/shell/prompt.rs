//! Reading lines from a person, or from a paste.

use super::{Failed, run};
use crate::board::Board;
use crate::console::{self, Output};
use crate::{commands, fail};
use stepstone_shell::{self as shell, Editor};

/// A paste has ended after this much silence.
const PASTE_END_MS: u32 = 500;

/// Runs typed commands for ever.
pub fn prompt(board: &mut Board) -> ! {
    let mut editor = Editor::default();
    // A key that was held to get here may have overrun the UART before anyone read it.
    console::take_loss();
    loop {
        editor.begin(shell::PROMPT, &mut Output);
        // A failure has been explained, and the prompt goes on regardless.
        let _ = read_and_run(board, &mut editor);
    }
}

// This is packed and `prompt` is not, so the prompt shows first and keys wait in the buffer.
#[inline(never)]
fn read_and_run(board: &mut Board, editor: &mut Editor) -> Result<(), Failed> {
    loop {
        let key = console::read_key();
        if key == b'\t' && complete(board, editor) {
            continue;
        }
        if let Some(line) = editor.key(key, &mut Output) {
            // A line with a piece missing could be a different and harmful command.
            if console::take_loss() {
                while console::read_within(PASTE_END_MS).is_some() {}
                console::take_loss();
                return Err(fail!("input was lost, so the rest was dropped: paste less at once"));
            }
            return run(board, line?);
        }
    }
}

/// Completes a word. Returns false if the tab was pasted and stands for a space.
fn complete(board: &Board, editor: &mut Editor) -> bool {
    let pasted = console::has_input() || console::is_pasting();
    let names = |context: &[u8], offer: &mut dyn FnMut(&str)| {
        if matches!(context.trim_ascii_end(), [] | [.., b';' | b'&' | b'|'] | b"help") {
            commands::all().for_each(|command| offer(command.name));
        } else if !pasted {
            board.settings.iter().for_each(|(name, _)| offer(name));
        }
    };
    editor.complete(&names, pasted, &mut Output)
}
