//! Typing commands and reading their answers.

use crate::wire::SETTLING;
use crate::{Error, Link};
use std::time::Duration;
use stepstone_image::CHIPS;
use stepstone_io::number::hex;
use stepstone_io::text::CTRL_C;
use stepstone_nand::{Block, Geometry};
use stepstone_shell::{ERROR_PREFIX, PROMPT, QUESTION, TEXT_LIMIT};

/// Slow commands show their progress, so this much silence means that the board is gone.
const SILENCE: Duration = Duration::from_secs(15);

/// An echo comes at once, so one that takes this long is lost.
const ECHO_TIME: Duration = Duration::from_secs(3);
/// How often a line is typed before the board is taken for gone.
const TRIES: u32 = 4;
/// The board waits a second for each byte of a block. Keys that come sooner would be taken for those bytes.
const LONGER_THAN_A_BYTE: Duration = Duration::from_millis(1200);
/// The longest that the board takes to give up a transfer, with some to spare.
const RECOVERY: Duration = Duration::from_secs(20);

/// Is shown what the board has printed, up to and including its question, and says whether to go on.
pub(crate) type Ask<'a> = &'a mut dyn FnMut(&str) -> bool;

impl Link<'_> {
    /// Runs a command, says yes if it asks, and returns what it printed.
    pub fn command(&mut self, command: &str) -> Result<String, Error> {
        self.type_line(command)?;
        self.answer(command, false)
    }

    /// Types a line, and ends it only once the echo shows that it arrived as it was meant.
    pub(crate) fn type_line(&mut self, line: &str) -> Result<(), Error> {
        if line.len() > TEXT_LIMIT || line.contains(char::is_control) {
            return Err(Error::Unsuitable(format!(
                "{line:?} is too long to type, or holds a control character"
            )));
        }
        for _ in 0..TRIES {
            if self.try_typing(line)? {
                return Ok(());
            }
            self.wire.send([CTRL_C])?;
            self.wire.listen(&[PROMPT], ECHO_TIME)?;
        }
        Err(Error::Lost)
    }

    /// Returns false if a byte was garbled, and then the board has not run the line.
    fn try_typing(&mut self, line: &str) -> Result<bool, Error> {
        self.wire.heard.clear();
        self.wire.send(line)?;
        while self.wire.heard.len() < line.len() && self.wire.listen(&[""], ECHO_TIME)?.is_some() {}
        if !self.wire.heard.ends_with(line.as_bytes()) && self.wire.listen(&[line], SETTLING)?.is_none() {
            return Ok(false);
        }
        self.wire.send("\r")?;
        // Either half of the line's end shows that the board has taken it.
        match self.wire.listen(&["\r", "\n"], ECHO_TIME)? {
            Some("\r") => _ = self.wire.listen(&[""], ECHO_TIME)?,
            Some(_) => {}
            None => return Ok(false),
        }
        self.wire.heard.clear();
        Ok(true)
    }

    /// Reads up to the prompt. If `watched`, the board's progress is passed on.
    pub(crate) fn answer(&mut self, command: &str, watched: bool) -> Result<String, Error> {
        self.answer_asking(command, watched, &mut |_| true)
    }

    /// Like [`Link::answer`], but passes the board's questions on.
    pub(crate) fn answer_asking(&mut self, command: &str, watched: bool, ask: Ask) -> Result<String, Error> {
        loop {
            match self.wire.listen(&[PROMPT, QUESTION, "%"], SILENCE)?.ok_or(Error::Lost)? {
                PROMPT => return self.verdict(command),
                QUESTION => {
                    let said = self.wire.text().replace("\r\n", "\n");
                    self.wire.send(if ask(said.trim_end_matches(QUESTION)) { "y\r" } else { "n\r" })?;
                }
                _ => {
                    let text = self.wire.text();
                    let shown = text
                        .rsplit(['\r', '\n'])
                        .next()
                        .and_then(|line| line.trim_end_matches('%').split_once(' '));
                    if let Some((step, Ok(percent))) = shown.map(|(step, percent)| (step, percent.parse()))
                        && watched
                    {
                        self.progress(step, percent, 100);
                    }
                }
            }
        }
    }

    /// What was heard before the prompt, as it would stand on a screen, unless that is a refusal.
    pub(crate) fn verdict(&self, command: &str) -> Result<String, Error> {
        let text = self.wire.text();
        let lines = text.trim_end_matches(PROMPT).lines().filter_map(|line| line.rsplit('\r').next());
        let text = lines.filter(|line| !line.contains(QUESTION)).collect::<Vec<_>>().join("\n");
        match format!("\n{text}").split_once(&format!("\n{ERROR_PREFIX}")) {
            Some((_, reason)) => {
                Err(Error::Refused { command: command.into(), reason: reason.trim().into() })
            }
            None => Ok(text.trim().into()),
        }
    }

    /// Leaves the board at an empty prompt, with nothing more to say.
    pub(crate) fn regain_prompt(&mut self) -> Result<(), Error> {
        let deadline = self.wire.serial.now() + RECOVERY;
        while self.wire.serial.now() < deadline {
            self.wire.heard.clear();
            self.wire.send([CTRL_C])?;
            // The pause lets a board that still waits for a block see that the line has gone quiet.
            self.wire.listen(&[PROMPT], LONGER_THAN_A_BYTE)?;
            while !self.wire.is_quiet(SETTLING)? && self.wire.serial.now() < deadline {}
            if self.wire.heard.ends_with(format!("^C\r\n{PROMPT}").as_bytes()) {
                return Ok(());
            }
        }
        Err(Error::Lost)
    }

    /// The CRC-32 of the board's memory.
    pub(crate) fn crc32(&mut self, address: u32, length: usize) -> Result<u32, Error> {
        let answer = self.command(&format!("crc32 {address:x} {length:x}"))?;
        last_number(&answer).ok_or(Error::Unexpected(answer))
    }

    /// The shape of the board's NAND chip.
    pub(crate) fn geometry(&mut self) -> Result<Geometry, Error> {
        let answer = self.command("nand info")?;
        let has_size = |geometry: &Geometry| answer.contains(&format!("{} MiB", geometry.size() >> 20));
        let mut chips = CHIPS.iter().map(|(_, geometry)| *geometry);
        chips.find(has_size).ok_or(Error::Unexpected(answer))
    }

    /// The blocks that are marked bad.
    pub(crate) fn bad_blocks(&mut self, geometry: Geometry) -> Result<Vec<Block>, Error> {
        Ok(self
            .command("nand bad")?
            .lines()
            .filter_map(last_number)
            .map(|offset| geometry.block_at(offset))
            .collect())
    }
}

/// The eight hexadecimal digits that end a line.
fn last_number(line: &str) -> Option<u32> {
    line.split_whitespace().last().filter(|word| word.len() == 8).and_then(hex)
}

/// Makes any text one word of a command.
pub(crate) fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use stepstone_shell::Words;

    #[test]
    fn quoted_text_stays_one_word() {
        let text = r#"it's; $(a) \ "b" && #c"#;
        assert!(Words::of(&super::quote(text)).unwrap().iter().eq([text]));
    }
}
