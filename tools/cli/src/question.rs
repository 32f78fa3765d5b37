//! Questions that need a yes.

use std::io::{IsTerminal, stderr, stdin};

/// Asks `question` at a terminal. Without a terminal the answer is no.
pub fn agrees(question: &str) -> bool {
    if !(stdin().is_terminal() && stderr().is_terminal()) {
        return false;
    }
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
