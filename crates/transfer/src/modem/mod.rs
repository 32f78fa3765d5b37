//! XMODEM and YMODEM, both ends, over any serial [`Line`].
//!
//! YMODEM is XMODEM with a block 0 that gives the file's name and size, and an empty block 0 after
//! the file. The receiver tells them apart by the first block's number, so it needs no mode.

mod frame;
mod receive;
mod send;

pub use crate::line::{Error, Line};
pub use frame::PADDING;
pub use receive::receive;
pub use send::Sender;

/// The last line that the shell prints before a transfer. The host program looks for it.
pub const READY: &str = "Start the transfer now; Ctrl-C cancels";
