//! Starting Stepstone from RAM through the factory's loader.
//!
//! supervivi's menu downloads by USB only, but its shell also takes XMODEM.

use crate::transfer::{BLOCK, RAM_ADDRESS};
use crate::wire::PATIENCE;
use crate::{Error, Link};

pub(crate) const PROMPT: &str = "Supervivi> ";
const READY: &str = "Ready for downloading using xmodem...";

impl Link<'_> {
    pub(crate) fn start_through_supervivi(&mut self, loader: &[u8]) -> Result<(), Error> {
        self.note("Found supervivi; starting Stepstone from RAM");
        // This ends the line of the keys that were held.
        self.wire.let_it_finish()?;
        self.wire.send("\r")?;
        self.wire.expect(PROMPT, PATIENCE)?;

        let size = loader.len().next_multiple_of(BLOCK);
        self.type_line(&format!("load ram {RAM_ADDRESS:#x} {size:#x} x"))?;
        self.wire.expect(READY, PATIENCE)?;
        self.send_loader(loader, false)?;
        self.wire.expect(PROMPT, PATIENCE)?;
        self.type_line(&format!("go {RAM_ADDRESS:#x}"))
    }
}
