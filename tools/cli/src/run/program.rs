//! The files of programs that go into the simulated flash or RAM.

use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use stepstone_sim::NandPart;

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// The most RAM that a board can have. Nothing larger is read, so that an endless pipe is refused too.
const LARGEST: u64 = 128 << 20;

/// A program as it lies in flash.
pub struct Program {
    pub flat: Vec<u8>,
    /// The file that it was made from, if that was an ELF file.
    pub elf: Option<Vec<u8>>,
}

impl Program {
    /// Reads a flat image or an ELF file. The file is read once, so it may be a pipe.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let size = file.metadata()?.len();
        if NandPart::ALL.iter().any(|part| part.image_size() == size) {
            bail!("{name} is the image of a whole NAND chip; give it to --nand");
        }
        let mut bytes = Vec::new();
        if size <= LARGEST {
            file.take(LARGEST + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        }
        ensure!(size.max(bytes.len() as u64) <= LARGEST, "{name} is larger than any board's RAM");
        ensure!(!bytes.is_empty(), "{name} is empty");
        if !bytes.starts_with(ELF_MAGIC) {
            return Ok(Program { flat: bytes, elf: None });
        }
        let flat = crate::elf::flatten(&bytes).with_context(|| format!("cannot use {name}"))?;
        Ok(Program { flat, elf: Some(bytes) })
    }
}

/// Whether `path` is a regular file that holds a flash chip's contents as they are, so that writes can go back into it.
pub fn is_flat_file(path: &Path) -> bool {
    let mut start = Vec::new();
    let read_start = |file: File| file.take(ELF_MAGIC.len() as u64).read_to_end(&mut start);
    path.is_file()
        && File::open(path).and_then(read_start).is_ok_and(|length| length > 0)
        && start != ELF_MAGIC
}
