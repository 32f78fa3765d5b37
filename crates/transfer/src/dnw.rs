//! DNW, the factory's USB download: one frame on a bulk endpoint, and no reply.
//!
//! | Bytes | Little-endian field |
//! |---|---|
//! | 4 | load address |
//! | 4 | length of the whole frame |
//! | n | data |
//! | 2 | sum of the data bytes |

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The factory's USB vendor ID.
pub const VENDOR_ID: u16 = 0x5345;
/// The factory's USB product ID.
pub const PRODUCT_ID: u16 = 0x1234;
/// The bulk OUT endpoint that takes the frame.
pub const OUT_ENDPOINT: u8 = 0x03;
/// A bulk IN endpoint that carries nothing, but that the factory's Windows driver expects.
pub const IN_ENDPOINT: u8 = 0x81;

/// Bytes before the data.
pub const HEADER_LEN: usize = 8;
/// Bytes after the data.
pub const TRAILER_LEN: usize = 2;
const OVERHEAD: u32 = (HEADER_LEN + TRAILER_LEN) as u32;

/// Why a frame was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The frame would hold no data, or 4 GiB of it.
    Length,
    /// The data do not add up to the frame's last two bytes.
    Checksum {
        /// What the sender put there.
        sent: u16,
        /// The sum of what arrived.
        computed: u16,
    },
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Length => f.write_str("a DNW frame holds from 1 byte to under 4 GiB"),
            Self::Checksum { sent, computed } => uwrite!(
                f,
                "checksum {:#06x} sent, {:#06x} computed: try again, or with stepstone dnw",
                u32::from(sent),
                u32::from(computed)
            ),
        }
    }
}

/// The start of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Where the sender wants the data. Many senders carry another board's address.
    pub address: u32,
    /// Bytes of data.
    pub length: u32,
}

impl Header {
    /// Reads a frame's first bytes.
    pub fn parse([a0, a1, a2, a3, length @ ..]: [u8; HEADER_LEN]) -> Result<Self, Error> {
        match u32::from_le_bytes(length).saturating_sub(OVERHEAD) {
            0 => Err(Error::Length),
            length => Ok(Self { address: u32::from_le_bytes([a0, a1, a2, a3]), length }),
        }
    }
}

/// Checks received data against the frame's last bytes.
pub fn verify(data: &[u8], trailer: [u8; TRAILER_LEN]) -> Result<(), Error> {
    let (sent, computed) = (u16::from_le_bytes(trailer), checksum(data));
    if sent == computed { Ok(()) } else { Err(Error::Checksum { sent, computed }) }
}

/// The bytes of the frame that sends `data` to `address`.
pub fn frame(address: u32, data: &[u8]) -> Result<impl Iterator<Item = u8>, Error> {
    let length = u32::try_from(data.len()).ok().filter(|&length| length != 0);
    let total = length.and_then(|length| length.checked_add(OVERHEAD)).ok_or(Error::Length)?;
    let header = address.to_le_bytes().into_iter().chain(total.to_le_bytes());
    Ok(header.chain(data.iter().copied()).chain(checksum(data).to_le_bytes()))
}

fn checksum(data: &[u8]) -> u16 {
    data.iter().fold(0, |sum, &byte| sum.wrapping_add(byte.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_has_the_factorys_layout() {
        let bytes: Vec<u8> = frame(0x3000_8000, &[0xff, 0x02, 0x03]).unwrap().collect();
        assert_eq!(bytes, [0, 0x80, 0, 0x30, 13, 0, 0, 0, 0xff, 2, 3, 0x04, 0x01]);
    }

    #[test]
    fn a_frame_without_data_is_refused_at_both_ends() {
        assert_eq!(frame(0, &[]).err(), Some(Error::Length));
        for total in 0..=10 {
            assert_eq!(Header::parse([0, 0, 0, 0x30, total, 0, 0, 0]), Err(Error::Length));
        }
    }

    #[test]
    fn random_frames_read_back_and_any_changed_byte_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let address = random.u32(..);
            let mut data: Vec<u8> = (0..random.usize(1..2000)).map(|_| random.u8(..)).collect();
            let bytes: Vec<u8> = frame(address, &data).unwrap().collect();
            let header = Header::parse(*bytes.first_chunk().unwrap());
            assert_eq!(header, Ok(Header { address, length: data.len() as u32 }));
            let trailer = *bytes.last_chunk().unwrap();
            assert_eq!(verify(&data, trailer), Ok(()));
            let changed = random.usize(..data.len());
            data[changed] ^= random.u8(1..);
            assert!(matches!(verify(&data, trailer), Err(Error::Checksum { .. })));
        }
    }
}
