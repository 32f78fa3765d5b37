//! What both ends agree on.
//!
//! A block is `SOH` or `STX`, its number, the number inverted, 128 or 1024 bytes, and their CRC-16.

use super::Line;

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
/// A line that is silent for this many milliseconds has nothing more under way.
pub const QUIET: u32 = 100;

/// Adds a byte to a CRC-16/XMODEM, which starts at 0. This form of x^16 + x^12 + x^5 + 1 needs no table.
pub fn crc16(crc: u16, byte: u8) -> u16 {
    let mut top = (crc >> 8) ^ u16::from(byte);
    top ^= top >> 4;
    (crc << 8) ^ (top << 12) ^ (top << 5) ^ top
}

/// Drops input until the line is quiet for `milliseconds`, or it is clear that it never will be.
/// Returns how many bytes that was.
pub fn discard(line: &mut dyn Line, milliseconds: u32) -> usize {
    (0..4 * LONG).take_while(|_| line.read(milliseconds).is_some()).count()
}

/// Tells the other end to stop, and drops what it still sends, which must not be taken for commands.
pub fn cancel(line: &mut dyn Line) {
    line.write(&[CAN; 5]);
    discard(line, 5 * QUIET);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_crc_has_the_catalogued_check_value() {
        assert_eq!(b"123456789".iter().copied().fold(0, super::crc16), 0x31C3);
    }
}
