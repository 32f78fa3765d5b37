//! XMODEM and YMODEM, both ends, over any serial [`Line`].
//!
//! YMODEM is XMODEM with a block 0 that gives the file's name and size, and an empty block 0 after
//! the file. The receiver tells them apart by the first block's number, so it needs no mode.

mod frame;
mod receive;
mod send;

pub use frame::PADDING;
pub use receive::receive;
pub use send::Sender;

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The last line that the shell prints before a transfer. The host program looks for it.
pub const READY: &str = "Start the transfer now; Ctrl-C cancels";

/// A serial line.
pub trait Line {
    /// The next byte, or `None` if none arrives within `milliseconds`.
    fn read(&mut self, milliseconds: u32) -> Option<u8>;
    /// Sends bytes.
    fn write(&mut self, bytes: &[u8]);
}

/// Why a transfer failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The other end, or the user, gave up.
    Cancelled,
    /// The other end never started, or stopped answering.
    Silent,
    /// One block was damaged again and again.
    Noisy,
    /// Blocks are missing, or the file ended before its announced size.
    Incomplete,
    /// The file is larger than this many bytes.
    TooLarge(u32),
    /// The sender offered no file, or more than one.
    NotOneFile,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::Cancelled => "the transfer was cancelled",
            Self::Silent => "the transfer timed out: check the cable and the baud rate",
            Self::Noisy => "too many damaged blocks: try a lower baud rate",
            Self::Incomplete => "part of the file is missing: send it again",
            Self::TooLarge(room) => {
                return uwrite!(f, "the file is larger than the {} bytes free there", room);
            }
            Self::NotOneFile => "send exactly one file",
        })
    }
}
