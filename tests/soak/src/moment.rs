//! The moment at which the power is cut, and what a failure says.

use crate::Failure;
use stepstone_board_tests::Board;
use stepstone_sim::FlashOperation;

/// How much of the console's output a failure shows.
const SHOWN_BYTES: usize = 600;

/// The flash operation that has just begun.
pub(crate) fn operation(board: &Board) -> Result<FlashOperation, Failure> {
    board.flash_log().last().cloned().ok_or("a write is not in the log".into())
}

/// Runs to a random moment inside that operation, or just after it, and returns words for that moment.
pub(crate) fn run_into_operation(board: &mut Board, random: &mut fastrand::Rng) -> Result<String, Failure> {
    let (operation, percent) = (operation(board)?, random.u32(..=105));
    let time = (operation.end - operation.start) * percent / 100;
    board.run_for(time).map_err(|violation| violation.to_string())?;
    Ok(format!("cut {percent}% into {:?}", operation.action))
}

/// Adds the end of the console's output to a reason.
pub(crate) fn explain(board: &Board, why: &str) -> Failure {
    let output = board.output();
    format!("{why}\n{}", String::from_utf8_lossy(&output[output.len().saturating_sub(SHOWN_BYTES)..]))
}
