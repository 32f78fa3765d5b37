//! One command after quotes and variables have been resolved.

use super::{Error, TEXT_LIMIT, WORD_LIMIT};
use heapless::Vec;

/// The words of one command; the first is its name.
#[derive(Default)]
pub struct Words {
    /// All the words, with nothing between them.
    text: Vec<u8, TEXT_LIMIT>,
    /// Where each finished word ends in `text`.
    ends: Vec<u16, WORD_LIMIT>,
    /// Whether a word has begun and not ended. It may still be empty, as after `""`.
    open: bool,
}

impl Words {
    /// How many words there are.
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The word at `index`.
    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        let start = self.ends.get(index.wrapping_sub(1)).copied().unwrap_or(0);
        str::from_utf8(self.text.get(start.into()..end.into())?).ok()
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.open = false;
    }

    pub(super) fn begin_word(&mut self) {
        self.open = true;
    }

    pub(super) fn push(&mut self, byte: u8) -> Result<(), Error> {
        self.open = true;
        self.text.push(byte).map_err(|_| Error::TooLong)
    }

    pub(super) fn end_word(&mut self) -> Result<(), Error> {
        if core::mem::take(&mut self.open) {
            self.ends.push(self.text.len() as u16).map_err(|_| Error::TooManyWords)?;
        }
        Ok(())
    }
}
