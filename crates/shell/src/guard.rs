//! What may follow a failure.
//!
//! `;` goes on after a failure, so that `run sdboot; run nandboot` falls back. But the same rule would let
//! `tftp; nand erase kernel; nand write ...` replace a kernel with whatever was in RAM. So a failure that no `||`,
//! `if` or loop handles trips a guard for the rest of the line, and the commands that could do harm ask it first.

use core::ops::Range;
use heapless::Vec;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// More than the kernel, initrd, device tree and scripts of one boot. The oldest is forgotten first.
const MOST_FILES: usize = 8;

/// What a line knows of its own failures and loads.
#[derive(Default)]
pub struct Guard {
    pub(crate) tripped: bool,
    /// Where the files are that this line has loaded whole.
    files: Vec<Range<u32>, MOST_FILES>,
}

/// What the guard refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarded {
    /// Erasing or writing flash.
    Writing,
    /// Using what is at this address.
    Using(u32),
}

impl Guard {
    /// Refuses to change flash after a failure.
    pub fn allow_writing(&self) -> Result<(), Guarded> {
        if self.tripped { Err(Guarded::Writing) } else { Ok(()) }
    }

    /// After a failure, refuses to start or obey anything but a file that this line has loaded.
    pub fn allow_using(&self, address: u32) -> Result<(), Guarded> {
        let is_doubtful = self.tripped && !self.files.iter().any(|file| file.contains(&address));
        if is_doubtful { Err(Guarded::Using(address)) } else { Ok(()) }
    }

    /// Notes that a whole file has been loaded.
    pub fn loaded(&mut self, file: Range<u32>) {
        self.forget(file.start);
        if self.files.is_full() {
            self.files.remove(0);
        }
        // There is room now.
        _ = self.files.push(file);
    }

    /// Notes that the file at `address` may no longer be the one that was meant.
    pub fn forget(&mut self, address: u32) {
        self.files.retain(|file| !file.contains(&address));
    }
}

impl uDisplay for Guarded {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Writing => f.write_str("flash is left alone")?,
            Self::Using(address) => uwrite!(f, "what is at {:08x} is not used", address)?,
        }
        f.write_str(", because an earlier command failed; if that one may fail, put || true after it")
    }
}
