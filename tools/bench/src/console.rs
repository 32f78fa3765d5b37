//! Waits on a loader that may never answer, which is a result and not a reason to panic.

use anyhow::{Error, Result, anyhow};
use std::time::Duration;
use stepstone_sim::{Machine, Stop, Until, Violation};

/// How U-Boot and barebox end their offer to stop the boot.
pub const COUNTDOWN: &str = "autoboot";

/// No loader that works takes longer.
pub const LIMIT: Duration = Duration::from_secs(8);

/// Runs until `text` appears.
pub fn expect(board: &mut Machine, text: &str) -> Result<()> {
    expect_within(board, text, LIMIT)
}

/// The same, for what takes longer than a loader.
pub fn expect_within(board: &mut Machine, text: &str, limit: Duration) -> Result<()> {
    match board.run(&Until::after(limit).text(text)) {
        Ok(Stop::Text(_)) => Ok(()),
        outcome => Err(no_boot(board, outcome)),
    }
}

/// Tables show only the two words. The cause has the gist in its first line, and then all that was printed.
pub fn no_boot(board: &Machine, outcome: Result<Stop, Violation>) -> Error {
    let outcome = outcome.map_or_else(|violation| violation.to_string(), |stop| format!("{stop:?}"));
    let transcript = board.transcript();
    let last = transcript.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
    anyhow!("{outcome}, after {last:?}\n{transcript}").context("no boot")
}
