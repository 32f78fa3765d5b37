//! What both ends agree on.
//!
//! A block is `SOH` or `STX`, its number, the number inverted, 128 or 1024 bytes, and their CRC-16.

use crate::line::{Line, QUIET, discard};

/// Starts a block of [`SHORT`] bytes.
pub const SOH: u8 = 0x01;
/// Starts a block of [`LONG`] bytes.
pub const STX: u8 = 0x02;
/// Ends the file.
pub const EOT: u8 = 0x04;
pub const ACK: u8 = 0x06;
pub const NAK: u8 = 0x15;
/// Two in a row end the transfer.
pub const CAN: u8 = 0x18;
/// Fills the last block.
pub const PADDING: u8 = 0x1A;
/// The receiver asks for a first block, with a CRC.
pub const START: u8 = b'C';

pub const SHORT: usize = 128;
pub const LONG: usize = 1024;

/// How often one block may fail.
pub const TRIES: u32 = 10;

/// Tells the other end to stop, and drops what it still sends, which must not be taken for commands.
pub fn cancel(line: &mut dyn Line) {
    line.write(&[CAN; 5]);
    discard(line, 5 * QUIET);
}
