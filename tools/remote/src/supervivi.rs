//! Starting Stepstone from RAM through the factory's loader.
//!
//! supervivi's menu downloads by USB only, but its shell also takes XMODEM.

use crate::connect::SETTLING;
use crate::{Error, Event, Link};
use std::time::Duration;
use stepstone_transfer::modem::Sender;

pub(crate) const MENU: &str = "Enter your selection: ";
pub(crate) const PROMPT: &str = "Supervivi> ";
const READY: &str = "Ready for downloading using xmodem...";
const ADDRESS: u32 = 0x3000_8000;
const XMODEM_BLOCK: usize = 1024;
const PATIENCE: Duration = Duration::from_secs(10);

impl Link<'_> {
    pub(crate) fn start_through_supervivi(&mut self, prompt: &str, loader: &[u8]) -> Result<(), Error> {
        self.note("Found supervivi; starting Stepstone from RAM");
        // It answers each key that was held with the whole menu.
        let deadline = self.wire.serial.now() + PATIENCE;
        while !self.wire.is_quiet(5 * SETTLING)? && self.wire.serial.now() < deadline {}
        self.wire.send(if prompt == MENU { "q" } else { "\r" })?;
        self.wire.expect(PROMPT, PATIENCE)?;

        let size = loader.len().next_multiple_of(XMODEM_BLOCK);
        self.type_line(&format!("load ram {ADDRESS:#x} {size:#x} x"))?;
        self.wire.expect(READY, PATIENCE)?;
        let sent = self.wire.modem(|line| {
            let mut sender = Sender::xmodem(line)?;
            for (index, block) in loader.chunks(XMODEM_BLOCK).enumerate() {
                sender.write(block)?;
                (self.observer)(Event::progress("Sending the loader", (index + 1) * XMODEM_BLOCK, size));
            }
            sender.finish()
        });
        sent?.map_err(Error::Transfer)?;
        self.wire.expect(PROMPT, PATIENCE)?;

        self.type_line(&format!("go {ADDRESS:#x}"))?;
        self.hold_key(&[stepstone_shell::PROMPT], PATIENCE)?.map(drop).ok_or(Error::Lost)
    }
}
