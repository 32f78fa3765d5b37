//! Flat images.

use super::Problems;
use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_formats::program::{self, Header, loader::LoaderFile};
use stepstone_io::text::Shown;

#[derive(Serialize)]
pub struct Program {
    length: u32,
    run_address: u32,
    checksum: u32,
    fits_loader_area: bool,
    /// Present if the full loader follows, as in `stepstone-full.bin`.
    full_loader_length: Option<u32>,
}

impl Program {
    /// `None` if the bytes do not start with a flat image.
    pub fn examine(bytes: &[u8], problems: &mut Problems) -> Option<Self> {
        let Header { length, run_address, checksum, .. } = Header::read(bytes).ok()?;
        let file = LoaderFile::parse(bytes).inspect_err(|&error| problems.push(Shown(error).to_string()));
        let full_loader_length = file.ok().and_then(|file| file.full).map(|(label, _)| label.length);
        Some(Self {
            length,
            run_address,
            checksum,
            fits_loader_area: length as usize <= program::LOADER_LIMIT,
            full_loader_length,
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
        if let Some(length) = self.full_loader_length {
            write!(f, "; then the full loader, {length} bytes")?;
        }
        if self.fits_loader_area { Ok(()) } else { write!(f, "; larger than the loader's area") }
    }
}
