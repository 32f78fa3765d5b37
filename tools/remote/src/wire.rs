//! Text and X/YMODEM over a [`Serial`] line.

use crate::{Error, Serial};
use std::io;
use std::time::Duration;
use stepstone_transfer::modem;

/// Longer than the delay in a USB adapter.
pub(crate) const SETTLING: Duration = Duration::from_millis(40);
/// How long an old loader may take over a step.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// The line, and what has been heard on it.
pub(crate) struct Wire<'a> {
    pub serial: &'a mut dyn Serial,
    /// What the board has said since this was last cleared.
    pub heard: Vec<u8>,
}

impl Wire<'_> {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        self.serial.write(bytes.as_ref()).map_err(Error::Unplugged)
    }

    /// Listens until one of `texts` has just been heard and returns it, or for at most `limit`.
    pub fn listen<'t>(&mut self, texts: &[&'t str], limit: Duration) -> Result<Option<&'t str>, Error> {
        let deadline = self.serial.now() + limit;
        while let Some(left) = deadline.checked_sub(self.serial.now()).filter(|left| !left.is_zero()) {
            let Some(byte) = self.serial.read(left).map_err(Error::Unplugged)? else { continue };
            self.heard.push(byte);
            if let Some(text) = texts.iter().find(|text| self.heard.ends_with(text.as_bytes())) {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    /// Listens for `text`, which must come within `limit`.
    pub fn expect(&mut self, text: &str, limit: Duration) -> Result<(), Error> {
        self.listen(&[text], limit)?.map(drop).ok_or(Error::Lost)
    }

    /// Listens for `period`, and tells whether the board said nothing.
    pub fn is_quiet(&mut self, period: Duration) -> Result<bool, Error> {
        let before = self.heard.len();
        self.listen(&[], period)?;
        Ok(self.heard.len() == before)
    }

    /// Waits until the board has nothing more to say.
    pub fn let_it_finish(&mut self) -> Result<(), Error> {
        let deadline = self.serial.now() + PATIENCE;
        while !self.is_quiet(5 * SETTLING)? && self.serial.now() < deadline {}
        Ok(())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.heard).into_owned()
    }

    /// Runs a transfer. The outer error is the port's, and the inner one the protocol's.
    pub fn modem<T>(&mut self, transfer: impl FnOnce(&mut dyn modem::Line) -> T) -> Result<T, Error> {
        let mut line = ModemLine { serial: self.serial, failure: None };
        let outcome = transfer(&mut line);
        line.failure.map_or(Ok(outcome), |failure| Err(Error::Unplugged(failure)))
    }
}

/// After a failure the line is silent at once, which soon ends the transfer.
struct ModemLine<'a> {
    serial: &'a mut dyn Serial,
    failure: Option<io::Error>,
}

impl ModemLine<'_> {
    fn attempt<T>(&mut self, action: impl FnOnce(&mut dyn Serial) -> io::Result<T>) -> Option<T> {
        if self.failure.is_some() {
            return None;
        }
        action(self.serial).map_err(|failure| self.failure = Some(failure)).ok()
    }
}

impl modem::Line for ModemLine<'_> {
    fn read(&mut self, milliseconds: u32) -> Option<u8> {
        self.attempt(|serial| serial.read(Duration::from_millis(milliseconds.into())))?
    }

    fn write(&mut self, bytes: &[u8]) {
        self.attempt(|serial| serial.write(bytes));
    }
}
