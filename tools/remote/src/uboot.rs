//! Starting Stepstone from RAM through U-Boot.
//!
//! Every build has its own prompt, but all answer Ctrl-C alike. And all take an empty line as an order to repeat
//! the last command, which may have been `nand erase`. So a line end only ever follows text that was echoed.

use crate::transfer::RAM_ADDRESS;
use crate::wire::PATIENCE;
use crate::{Error, Link};
use stepstone_io::number::hex;
use stepstone_io::text::CTRL_C;

/// U-Boot's answer to Ctrl-C at its prompt.
pub(crate) const INTERRUPTED: &str = "<INTERRUPT>";
/// How its line ends that says that a download can start.
const READY: &str = " bps...";

impl Link<'_> {
    /// Returns the machine number that U-Boot gives to Linux, if it tells.
    pub(crate) fn start_through_uboot(&mut self, loader: &[u8]) -> Result<Option<u32>, Error> {
        self.note("Found U-Boot; starting Stepstone from RAM");
        let prompt = &self.uboot_prompt()?;
        let mut machine = self.uboot_number("printenv machid", "machid", prompt)?;
        if machine.is_none() {
            machine = self.uboot_number("bdinfo", "arch_number", prompt)?;
        }

        self.type_slowly(&format!("loady {RAM_ADDRESS:x}"))?;
        if self.wire.listen(&[READY, prompt], PATIENCE)?.ok_or(Error::Lost)? != READY {
            return Err(Error::NoLoady(RAM_ADDRESS));
        }
        self.send_loader(loader, true)?;
        self.wire.expect(prompt, PATIENCE)?;

        self.type_slowly(&format!("go {RAM_ADDRESS:x}"))?;
        Ok(machine)
    }

    /// Cancels whatever has been typed, and returns the prompt that follows.
    fn uboot_prompt(&mut self) -> Result<String, Error> {
        self.wire.let_it_finish()?;
        self.wire.send([CTRL_C])?;
        self.wire.expect(INTERRUPTED, PATIENCE)?;
        self.wire.heard.clear();
        self.wire.let_it_finish()?;
        let text = self.wire.text();
        let prompt = text.rsplit(['\r', '\n']).next().filter(|prompt| !prompt.is_empty());
        prompt.map(str::to_owned).ok_or(Error::Lost)
    }

    /// The hexadecimal number that `command` shows as `name = number`.
    fn uboot_number(&mut self, command: &str, name: &str, prompt: &str) -> Result<Option<u32>, Error> {
        self.type_slowly(command)?;
        // A prompt such as "=> " or "# " could also be part of the answer.
        self.wire.expect(prompt, PATIENCE)?;
        self.wire.let_it_finish()?;
        let text = self.wire.text();
        let mut lines = text.lines().filter_map(|line| line.split_once('='));
        Ok(lines.find(|(shown, _)| shown.trim() == name).and_then(|(_, number)| hex(number.trim())))
    }

    /// Types a line at the pace of its echo, since some builds have no FIFO and draw each character on the LCD.
    fn type_slowly(&mut self, line: &str) -> Result<(), Error> {
        for key in line.split_inclusive(|_| true) {
            self.wire.send(key)?;
            self.wire.expect(key, PATIENCE)?;
        }
        self.wire.send("\r")?;
        self.wire.expect("\n", PATIENCE)?;
        self.wire.heard.clear();
        Ok(())
    }
}
