//! Getting a board to the prompt, whatever it was doing.

use crate::transfer::{RAM_ADDRESS, Share};
use crate::wire::{PATIENCE, Wire};
use crate::{Error, Event, Link, Options, Serial, supervivi, uboot};
use std::time::Duration;
use stepstone_formats::program;
use stepstone_io::text::CTRL_C;
use stepstone_shell::PROMPT;

/// The loader looks for a key for 50 ms after reset, so one must come more often than that.
const KEY_PERIOD: Duration = Duration::from_millis(20);
/// Every so many keys, whatever is running or half typed is cancelled.
const KEYS_BETWEEN_CANCELS: usize = 50;
/// This many spaces that come back, and nothing else, show a shell that has them in its line.
const ECHOES: usize = 4;

/// How the menus end of supervivi and of the boards' U-Boots. In all of them, `q` leaves.
const MENUS: [&str; 2] = ["Enter your selection:", "Enter your Selection:"];
/// A menu may have been left inside another.
const MENU_DEPTH: usize = 3;
/// Part of Stepstone's first line.
const BANNER: &str = ", started from ";
/// Superboot's first word. It has no shell, but an SD card can make it start Stepstone.
const SUPERBOOT: &str = "Superboot";

impl<'a> Link<'a> {
    /// Catches the prompt. A board in supervivi or U-Boot is given the loader to run from RAM, which changes no flash.
    pub fn connect(
        serial: &'a mut dyn Serial,
        options: Options<'a>,
        observer: &'a mut dyn FnMut(Event),
    ) -> Result<Self, Error> {
        let wire = Wire { serial, heard: Vec::new() };
        let mut link = Self {
            wire,
            options,
            observer,
            rate: options.fastest_baud,
            visiting: None,
            lacks_full_loader: false,
        };
        let found = link.find_a_shell()?;
        let after_superboot = link.has_heard(SUPERBOOT);
        let mut machine = None;
        match (found, options.loader) {
            (Some(PROMPT), loader) => link.visiting = loader.filter(|_| after_superboot),
            (Some(shell @ (supervivi::PROMPT | uboot::INTERRUPTED)), Some(loader)) => {
                // Old loaders are slow to download, so they get only the small loader, which fetches the rest.
                let small = program::verify(loader).unwrap_or(loader);
                if shell == supervivi::PROMPT {
                    link.start_through_supervivi(small)?;
                } else {
                    machine = link.start_through_uboot(small)?;
                }
                link.hold_key(&[PROMPT], PATIENCE)?.ok_or(Error::Lost)?;
                link.visiting = Some(loader);
            }
            _ if after_superboot => return Err(Error::Superboot),
            _ if link.wire.heard.is_empty() => return Err(Error::Silent),
            _ => return Err(Error::Foreign(last_words(&link.wire.text()))),
        }
        link.regain_prompt()?;
        if let Some(loader) = options.loader
            && !link.command("version")?.ends_with("full")
        {
            link.start_full_loader(loader)?;
            link.lacks_full_loader = true;
        }
        if link.visiting.is_some() {
            let number = machine.map_or(String::new(), |number| format!(" {number:x}"));
            let found = link.command(&format!("takeover{number}"))?;
            link.note(found);
        }
        Ok(link)
    }

    /// Leaves the small loader, or an earlier release, for our own full loader in RAM.
    fn start_full_loader(&mut self, loader: &[u8]) -> Result<(), Error> {
        self.note("Starting the full loader from RAM");
        self.send(RAM_ADDRESS, loader, loader.len(), Share::of_loader(loader))?;
        self.type_line(&format!("go {RAM_ADDRESS:x}"))?;
        self.hold_key(&[PROMPT], PATIENCE)?.ok_or(Error::Lost)?;
        self.regain_prompt()
    }

    /// Waits for any loader that takes commands, leaves its menu, and returns the text that gave it away.
    fn find_a_shell(&mut self) -> Result<Option<&'static str>, Error> {
        let signs = [PROMPT, supervivi::PROMPT, uboot::INTERRUPTED, MENUS[0], MENUS[1]];
        let mut found = self.hold_key(&signs, self.options.wait.min(Duration::from_secs(1)))?;
        if found.is_none() {
            self.note("Waiting for the board: switch it on, or press its reset button");
            found = self.hold_key(&signs, self.options.wait)?;
        }
        for _ in 0..MENU_DEPTH {
            if found.is_some_and(|sign| MENUS.contains(&sign)) {
                // It answers each key that was held with the whole menu.
                self.wire.let_it_finish()?;
                self.wire.send("q")?;
                found = self.hold_key(&signs, PATIENCE)?;
            }
        }
        Ok(found)
    }

    /// Holds the space bar, which stops every loader from booting, until one of `signs` shows.
    pub(crate) fn hold_key<'t>(
        &mut self,
        signs: &[&'t str],
        limit: Duration,
    ) -> Result<Option<&'t str>, Error> {
        let deadline = self.wire.serial.now() + limit;
        let (mut echoes, mut has_ended_line) = (0, false);
        for count in 0.. {
            let key = if count % KEYS_BETWEEN_CANCELS == 0 {
                has_ended_line = false;
                CTRL_C
            } else if !has_ended_line && (echoes >= ECHOES || self.has_heard(BANNER)) {
                // Only a line end brings supervivi's prompt, or Stepstone's while a key is held. But an empty
                // line makes U-Boot repeat its last command.
                has_ended_line = true;
                b'\r'
            } else {
                b' '
            };
            let before = self.wire.heard.len();
            self.wire.send([key])?;
            let found = self.wire.listen(signs, KEY_PERIOD)?;
            if found.is_some() || self.wire.serial.now() >= deadline {
                return Ok(found);
            }
            let answer = &self.wire.heard[before..];
            let is_echo = key == b' ' && answer.iter().all(|&byte| byte == b' ');
            echoes = if is_echo { echoes + answer.len() } else { 0 };
        }
        Ok(None)
    }

    fn has_heard(&self, text: &str) -> bool {
        self.wire.text().contains(text)
    }
}

fn last_words(text: &str) -> String {
    let line = text.lines().map(str::trim).rfind(|line| !line.is_empty());
    line.unwrap_or_default().chars().take(60).collect()
}
