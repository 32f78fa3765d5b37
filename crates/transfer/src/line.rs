//! What the protocols of the serial line share.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// In the milliseconds that [`Line::read`] takes.
pub const SECOND: u32 = 1000;
/// A line that is silent for this many milliseconds has nothing more under way.
pub const QUIET: u32 = 100;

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

/// Adds a byte to a CRC-16/XMODEM, which starts at 0. This form of x^16 + x^12 + x^5 + 1 needs no table.
pub fn crc16(crc: u16, byte: u8) -> u16 {
    let mut top = (crc >> 8) ^ u16::from(byte);
    top ^= top >> 4;
    (crc << 8) ^ (top << 12) ^ (top << 5) ^ top
}

/// Drops input until the line is quiet for `milliseconds`, or it is clear that it never will be.
/// Returns how many bytes that was.
pub fn discard(line: &mut dyn Line, milliseconds: u32) -> usize {
    const MORE_THAN_ANY_PACKET: usize = 4096;
    (0..MORE_THAN_ANY_PACKET).take_while(|_| line.read(milliseconds).is_some()).count()
}

/// The decimal number that `text` starts with, or 0. One that is too large counts as `u32::MAX`.
pub fn leading_number(text: &[u8]) -> u32 {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |number, digit| number.saturating_mul(10).saturating_add(u32::from(digit - b'0')))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_crc_has_the_catalogued_check_value() {
        assert_eq!(b"123456789".iter().copied().fold(0, super::crc16), 0x31C3);
    }
}
