//! One command after quotes and variables have been resolved.

use crate::{Error, TEXT_LIMIT};
use heapless::Vec;

/// The words of one command; the first is its name.
#[derive(Default)]
pub struct Words {
    /// Each finished word and a NUL.
    text: Vec<u8, { TEXT_LIMIT + 1 }>,
    count: usize,
    /// Where the word that has begun and not ended starts. It may still be empty, as after `""`.
    open: Option<usize>,
    /// A variable without a value stood where a word would have been, so the later words have moved up.
    pub lacks_one: bool,
}

impl Words {
    /// How many words there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The word at `index`.
    #[inline(never)]
    pub fn get(&self, index: usize) -> Option<&str> {
        str::from_utf8(self.text.split(|&byte| byte == 0).nth(index).filter(|_| index < self.count)?).ok()
    }

    /// The words in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|index| self.get(index))
    }

    pub(crate) fn begin_word(&mut self) {
        self.open.get_or_insert(self.text.len());
    }

    pub(crate) fn push(&mut self, byte: u8) -> Result<(), Error> {
        if byte == 0 {
            return Err(Error::NotText);
        }
        self.begin_word();
        self.text.push(byte).map_err(|_| Error::TooLong)
    }

    pub(crate) fn end_word(&mut self) -> Result<(), Error> {
        let Some(start) = self.open.take() else { return Ok(()) };
        str::from_utf8(self.text.get(start..).unwrap_or_default()).map_err(|_| Error::NotText)?;
        self.text.push(0).map_err(|_| Error::TooLong)?;
        self.count += 1;
        Ok(())
    }
}
