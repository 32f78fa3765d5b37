//! TFTP's packets: a big-endian opcode, then a number or NUL-terminated words.

use super::{MAX_NAME, Options};
use alloc::string::String;
use ufmt::uwrite;

const READ_REQUEST: u8 = 1;
const DATA: u8 = 3;
const ACKNOWLEDGE: u8 = 4;
const ERROR: u8 = 5;
const OPTIONS: u8 = 6;

/// Error 0, "not defined", with an empty text.
pub const ABORT: [u8; 5] = [0, ERROR, 0, 0, 0];

/// An error packet.
pub struct Refusal<'a> {
    pub code: u16,
    pub text: &'a [u8],
}

impl Refusal<'_> {
    pub const NOT_FOUND: u16 = 1;
    pub const DENIED: u16 = 2;
    pub const OPTIONS: u16 = 8;

    /// A line's worth of the text, with nothing in it that a terminal would obey.
    pub fn printable_text(&self) -> String {
        const LONGEST: usize = 160;
        let text = self.text.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii();
        text.iter()
            .take(LONGEST)
            .map(|&byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '?' })
            .collect()
    }
}

/// What a server sends.
pub enum Packet<'a> {
    Data { block: u16, data: &'a [u8] },
    Error(Refusal<'a>),
    Options(&'a [u8]),
}

impl<'a> Packet<'a> {
    pub fn parse(datagram: &'a [u8]) -> Option<Self> {
        match *datagram {
            [0, DATA, high, low, ref data @ ..] => {
                Some(Self::Data { block: u16::from_be_bytes([high, low]), data })
            }
            [0, ERROR, high, low, ref text @ ..] => {
                Some(Self::Error(Refusal { code: u16::from_be_bytes([high, low]), text }))
            }
            [0, OPTIONS, ref list @ ..] => Some(Self::Options(list)),
            _ => None,
        }
    }
}

/// The options that a server agreed to, and the file's size or 0.
pub fn parse_options(list: &[u8]) -> Option<(Options, u32)> {
    let (mut options, mut size) = (Options::PLAIN, 0);
    let mut words = list.split(|&byte| byte == 0);
    while let (Some(name), Some(value)) = (words.next(), words.next()) {
        let known = [
            ("blksize", &mut options.block_size),
            ("windowsize", &mut options.window_size),
            ("tsize", &mut size),
        ];
        if let Some((_, field)) =
            known.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes()))
        {
            // Saturating, so that a file of 4 GiB or more counts as too large.
            *field = value.iter().try_fold(0u32, |number, &byte| {
                byte.is_ascii_digit()
                    .then(|| number.saturating_mul(10).saturating_add(u32::from(byte - b'0')))
            })?;
        }
    }
    Some((options, size))
}

/// The request for a file, whose name is at most [`MAX_NAME`] bytes, so that all of it fits.
pub fn request(name: &str, options: Option<Options>) -> heapless::String<{ MAX_NAME + 64 }> {
    let mut request = heapless::String::new();
    uwrite!(request, "\0{}{}\0octet\0", char::from(READ_REQUEST), name).ok();
    if let Some(Options { block_size, window_size }) = options {
        uwrite!(request, "tsize\x000\0blksize\0{}\0windowsize\0{}\0", block_size, window_size).ok();
    }
    request
}

pub fn acknowledgement(block: u16) -> [u8; 4] {
    let [high, low] = block.to_be_bytes();
    [0, ACKNOWLEDGE, high, low]
}
