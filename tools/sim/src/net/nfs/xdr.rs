//! The encoding of RPC messages (RFC 4506): big-endian words, and byte strings padded to whole words.

use super::Failure;

/// The part of a call that has not been read yet.
pub struct Arguments<'a>(pub &'a [u8]);

impl<'a> Arguments<'a> {
    pub fn fixed(&mut self, length: usize) -> Result<&'a [u8], Failure> {
        let padded = self.0.split_off(..length.next_multiple_of(4)).ok_or(Failure::Garbage)?;
        Ok(&padded[..length])
    }

    pub fn word(&mut self) -> Result<u32, Failure> {
        Ok(self.fixed(4)?.iter().fold(0, |word, &byte| word << 8 | u32::from(byte)))
    }

    pub fn long(&mut self) -> Result<u64, Failure> {
        Ok(u64::from(self.word()?) << 32 | u64::from(self.word()?))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], Failure> {
        let length = self.word()?;
        self.fixed(length as usize)
    }

    pub fn text(&mut self) -> Result<&'a str, Failure> {
        str::from_utf8(self.bytes()?).map_err(|_| Failure::INVALID)
    }

    /// A value that follows a word which says whether it is there.
    pub fn optional<T>(&mut self, read: fn(&mut Self) -> Result<T, Failure>) -> Result<Option<T>, Failure> {
        (self.word()? != 0).then(|| read(self)).transpose()
    }
}

/// A reply as far as it has been written.
#[derive(Default)]
pub struct Reply(pub Vec<u8>);

impl Reply {
    pub fn fixed(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self
    }

    pub fn words(&mut self, words: &[u32]) -> &mut Self {
        self.0.extend(words.iter().flat_map(|word| word.to_be_bytes()));
        self
    }

    pub fn longs(&mut self, longs: &[u64]) -> &mut Self {
        self.0.extend(longs.iter().flat_map(|long| long.to_be_bytes()));
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.words(&[bytes.len() as u32]).fixed(bytes)
    }
}
