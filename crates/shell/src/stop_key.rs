//! The words that open the prompt of a locked board: U-Boot's `bootstopkey` and `bootstopkeysha256`.

use heapless::Vec;
use sha2::{Digest, Sha256};
use stepstone_io::number::digits;
use stepstone_io::text::split_once;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The most bytes in a key.
const LONGEST: usize = 64;
const DIGEST_SIZE: usize = 32;

/// A key that nothing typed could match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadStopKey {
    /// `bootstopkey` has more bytes than are remembered.
    TooLong,
    /// `bootstopkeysha256` is not a digest.
    NotADigest,
}

impl uDisplay for BadStopKey {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::TooLong => uwrite!(f, "bootstopkey can have at most {} bytes", LONGEST),
            Self::NotADigest => {
                f.write_str("bootstopkeysha256 must be the 64 digits from sha256sum, after any SALT:")
            }
        }
    }
}

/// Listens for a key.
pub struct StopKey<'a> {
    plain: Option<&'a str>,
    /// The salt, and the digest of the salt and the key.
    hashed: Option<(&'a str, [u8; DIGEST_SIZE])>,
    /// The latest bytes.
    typed: Vec<u8, LONGEST>,
    /// How many of them have come since a line ended.
    in_line: usize,
}

impl<'a> StopKey<'a> {
    /// Takes the values of `bootstopkey` and `bootstopkeysha256`. If both are set, either key will do.
    pub fn new(plain: Option<&'a str>, hashed: Option<&'a str>) -> Result<Self, BadStopKey> {
        if plain.is_some_and(|key| key.len() > LONGEST) {
            return Err(BadStopKey::TooLong);
        }
        let hashed = hashed.map(|value| salt_and_digest(value).ok_or(BadStopKey::NotADigest)).transpose()?;
        Ok(Self { plain, hashed, typed: Vec::new(), in_line: 0 })
    }

    /// Takes a byte, and says whether it completes a key.
    ///
    /// The plain key counts after anything. The hashed one must start a line, so that each guess costs a whole line.
    pub fn hear(&mut self, byte: u8) -> bool {
        if self.typed.is_full() {
            self.typed.remove(0);
        }
        // There is room now.
        _ = self.typed.push(byte);
        self.in_line = if byte.is_ascii_control() { 0 } else { self.in_line.saturating_add(1) };

        let line = self.typed.len().checked_sub(self.in_line).map(|start| &self.typed[start..]);
        let hashes_right = self.hashed.zip(line).is_some_and(|((salt, digest), line)| {
            !line.is_empty() && Sha256::new().chain_update(salt).chain_update(line).finalize()[..] == digest
        });
        hashes_right || self.plain.is_some_and(|key| self.typed.ends_with(key.as_bytes()))
    }
}

fn salt_and_digest(value: &str) -> Option<(&str, [u8; DIGEST_SIZE])> {
    let (salt, text) = split_once(value, b':').unwrap_or(("", value));
    let text: &[u8; 2 * DIGEST_SIZE] = text.trim_ascii().as_bytes().try_into().ok()?;
    let mut digest = [0; DIGEST_SIZE];
    for (byte, pair) in digest.iter_mut().zip(text.chunks(2)) {
        *byte = digits(pair, 16)? as u8;
    }
    Some((salt, digest))
}
