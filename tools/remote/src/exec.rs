//! Starting a program on the board.

use crate::transfer::Share;
use crate::{Error, Link};
use object::LittleEndian;
use object::read::elf::{ElfFile32, ProgramHeader};

/// The middle of RAM, clear of programs that run at its bottom or its top.
const ADDRESS: u32 = 0x3200_0000;
const LIMIT: usize = 24 << 20;

impl Link<'_> {
    /// Sends an ELF program and starts it. What comes on the line from then on is the loader's word on
    /// that, the program's output and, if it returns, the prompt.
    pub fn start(mut self, elf: &[u8]) -> Result<(), Error> {
        let needed = loaded_part(elf).filter(|needed| needed.len() <= LIMIT);
        let needed = needed
            .ok_or_else(|| Error::Unsuitable("it is not a 32-bit ELF program of at most 24 MiB".into()))?;
        self.upload(ADDRESS, needed, Share { step: "Sending the program", before: 0, total: needed.len() })?;
        self.type_line(&format!("bootelf {ADDRESS:x}"))
    }
}

/// The file without the debugging information at its end, which is most of it.
fn loaded_part(elf: &[u8]) -> Option<&[u8]> {
    let file = ElfFile32::<LittleEndian>::parse(elf).ok()?;
    let headers = file.elf_program_headers();
    let table = (file.elf_header().e_phoff.get(LittleEndian).into(), size_of_val(headers) as u64);
    let ranges = headers.iter().map(|header| header.file_range(LittleEndian)).filter(|(_, size)| *size > 0);
    elf.get(..ranges.chain([table]).map(|(start, size)| start + size).max()? as usize)
}
