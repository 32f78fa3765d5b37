//! Text without the weight of `core`'s own: `ufmt` messages that the host can show too, and splitting at a byte.

use core::fmt;
use ufmt::{uDisplay, uWrite};

/// The key that stops a command or a transfer.
pub const CTRL_C: u8 = 0x03;

/// The text before and after the first `separator`, which is ASCII. `str::split_once` would bring a Unicode searcher.
pub fn split_once(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == separator)?;
    text.get(..at).zip(text.get(at + 1..))
}

/// Gives a `ufmt` value the standard `Display`, and makes it a standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown<T>(pub T);

impl<T: uDisplay> fmt::Display for Shown<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        ufmt::uwrite!(Standard(formatter), "{}", self.0)
    }
}

impl<T: uDisplay + fmt::Debug> core::error::Error for Shown<T> {}

struct Standard<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl uWrite for Standard<'_, '_> {
    type Error = fmt::Error;

    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_str(text)
    }
}
