//! Runs the shipped loader on the simulated board, and talks to it as a user would.
//!
//! ```no_run
//! use stepstone_board_tests::{Setup, kernels};
//!
//! let kernel = kernels::zimage(100_000);
//! let mut board = Setup::default().prompt();
//! board.download(&kernel);
//! board.command("install kernel");
//! board.power_cycle();
//! assert!(board.entry().runs(&kernel));
//! ```
//!
//! Whatever goes wrong panics, with the end of the console's transcript.

mod board;
pub mod builds;
mod cable;
mod entry;
pub mod fit;
pub mod kernels;
pub mod pictures;
mod pty;
pub mod roots;
mod setup;

pub use board::{Board, LOAD_ADDRESS};
pub use cable::Cable;
pub use entry::Entry;
pub use pty::PtyBoard;
pub use setup::{Setup, example, geometry, loader, loaders, small_loader, test_program};
