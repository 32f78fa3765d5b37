//! TFTP's packets: a big-endian opcode, then a number or NUL-terminated words.

use super::{MAX_NAME, Options};
use ufmt::uwrite;

const READ_REQUEST: u8 = 1;
const DATA: u8 = 3;
const ACKNOWLEDGE: u8 = 4;
const ERROR: u8 = 5;
const OPTIONS: u8 = 6;

/// The code in an error packet.
#[derive(PartialEq, Eq)]
pub struct Refusal(pub u16);

impl Refusal {
    pub const NOT_FOUND: Self = Self(1);
    pub const DENIED: Self = Self(2);
    pub const OPTIONS: Self = Self(8);
}

/// What a server sends.
pub enum Packet<'a> {
    Data { block: u16, data: &'a [u8] },
    Error(Refusal),
    Options(&'a [u8]),
}

impl<'a> Packet<'a> {
    pub fn parse(datagram: &'a [u8]) -> Option<Self> {
        match *datagram {
            [0, DATA, high, low, ref data @ ..] => {
                Some(Self::Data { block: u16::from_be_bytes([high, low]), data })
            }
            [0, ERROR, high, low, ..] => Some(Self::Error(Refusal(u16::from_be_bytes([high, low])))),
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

/// The last packet that the client built. The buffer holds the longest request, so no write fails.
#[derive(Default)]
pub struct Outgoing(heapless::Vec<u8, { MAX_NAME + 64 }>);

impl Outgoing {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn request(&mut self, name: &str, options: Option<Options>) {
        self.start(&[0, READ_REQUEST]);
        let Ok(()) = uwrite!(self, "{}\0octet\0", name);
        if let Some(Options { block_size, window_size }) = options {
            let Ok(()) = uwrite!(self, "tsize\x000\0blksize\0{}\0windowsize\0{}\0", block_size, window_size);
        }
    }

    pub fn acknowledge(&mut self, block: u16) {
        let [high, low] = block.to_be_bytes();
        self.start(&[0, ACKNOWLEDGE, high, low]);
    }

    /// Error 0, "not defined", with an empty message.
    pub fn abort(&mut self) {
        self.start(&[0, ERROR, 0, 0, 0]);
    }

    fn start(&mut self, bytes: &[u8]) {
        self.0.clear();
        self.0.extend_from_slice(bytes).ok();
    }
}

impl ufmt::uWrite for Outgoing {
    type Error = core::convert::Infallible;

    fn write_str(&mut self, text: &str) -> Result<(), Self::Error> {
        self.0.extend_from_slice(text.as_bytes()).ok();
        Ok(())
    }
}
