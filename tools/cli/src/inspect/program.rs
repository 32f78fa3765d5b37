//! Flat images.

use super::Problems;
use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_formats::program::{self, Header};
use stepstone_io::text::Shown;

#[derive(Serialize)]
pub struct Program {
    length: u32,
    run_address: u32,
    checksum: u32,
    fits_loader_area: bool,
}

impl Program {
    /// `None` if the bytes do not start with a flat image.
    pub fn examine(bytes: &[u8], problems: &mut Problems) -> Option<Self> {
        let Header { length, run_address, checksum, .. } = Header::read(bytes).ok()?;
        problems.extend(program::verify(bytes).err().map(|error| Shown(error).to_string()));
        Some(Self {
            length,
            run_address,
            checksum,
            fits_loader_area: length as usize <= program::LOADER_LIMIT,
        })
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "flat image, {} bytes, runs at {:#x}, checksum {:08x}",
            self.length, self.run_address, self.checksum
        )?;
        if self.fits_loader_area { Ok(()) } else { write!(f, "; larger than the loader's area") }
    }
}
