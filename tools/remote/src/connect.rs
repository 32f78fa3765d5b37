//! Getting a board to the prompt, whatever it was doing.

use crate::wire::Wire;
use crate::{Error, Event, Link, Options, Serial, supervivi};
use std::time::Duration;
use stepstone_io::text::CTRL_C;
use stepstone_shell::PROMPT;

/// The loader looks for a key for 50 ms after reset, so one must come more often than that.
const KEY_PERIOD: Duration = Duration::from_millis(20);
/// Every so many keys, whatever is running or half typed is cancelled.
const KEYS_BETWEEN_CANCELS: usize = 50;
/// Longer than the delay in a USB adapter.
pub(crate) const SETTLING: Duration = Duration::from_millis(40);
/// The longest that the board takes to give up a transfer, with some to spare.
const RECOVERY: Duration = Duration::from_secs(20);

impl<'a> Link<'a> {
    /// Catches the prompt. A board in supervivi is given the loader to run from RAM, which changes no flash.
    pub fn connect(
        serial: &'a mut dyn Serial,
        options: Options<'a>,
        observer: &'a mut dyn FnMut(Event),
    ) -> Result<Self, Error> {
        let wire = Wire { serial, heard: Vec::new() };
        let mut link = Self { wire, options, observer, rate: options.fastest_baud, visiting: None };
        let prompts = [PROMPT, supervivi::MENU, supervivi::PROMPT];
        let mut found = link.hold_key(&prompts, options.wait.min(Duration::from_secs(1)))?;
        if found.is_none() {
            link.note("Waiting for the board: switch it on, or press its reset button");
            found = link.hold_key(&prompts, options.wait)?;
        }
        match (found, options.loader) {
            (Some(PROMPT), _) => {}
            (Some(prompt), Some(loader)) => {
                link.start_through_supervivi(prompt, loader)?;
                link.visiting = Some(loader);
            }
            _ if link.wire.heard.is_empty() => return Err(Error::Silent),
            _ => return Err(Error::Foreign(last_words(&link.wire.text()))),
        }
        link.regain_prompt()?;
        Ok(link)
    }

    /// Holds the space bar, which stops both loaders from booting, until one of `prompts` shows.
    pub(crate) fn hold_key<'t>(
        &mut self,
        prompts: &[&'t str],
        limit: Duration,
    ) -> Result<Option<&'t str>, Error> {
        let deadline = self.wire.serial.now() + limit;
        for count in 0.. {
            // Only a line end makes supervivi's shell show its prompt.
            self.wire.send(if count % KEYS_BETWEEN_CANCELS == 0 { &[CTRL_C, b'\r'][..] } else { b" " })?;
            let found = self.wire.listen(prompts, KEY_PERIOD)?;
            if found.is_some() || self.wire.serial.now() >= deadline {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Leaves the board at an empty prompt, with nothing more to say.
    pub(crate) fn regain_prompt(&mut self) -> Result<(), Error> {
        let deadline = self.wire.serial.now() + RECOVERY;
        while self.wire.serial.now() < deadline {
            self.wire.heard.clear();
            self.wire.send([CTRL_C])?;
            // The pause lets a board that still waits for a block see that the line has gone quiet.
            self.wire.listen(&[PROMPT], 10 * SETTLING)?;
            while !self.wire.is_quiet(SETTLING)? && self.wire.serial.now() < deadline {}
            if self.wire.heard.ends_with(format!("^C\r\n{PROMPT}").as_bytes()) {
                return Ok(());
            }
        }
        Err(Error::Lost)
    }
}

fn last_words(text: &str) -> String {
    let line = text.lines().map(str::trim).rfind(|line| !line.is_empty());
    line.unwrap_or_default().chars().take(60).collect()
}
