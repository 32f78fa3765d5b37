//! From a linked program to the bytes that go into flash.

use crate::Error;
use object::elf::SHF_ALLOC;
use object::read::elf::{ElfFile32, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use stepstone_formats::program;
use stepstone_io::text::Shown;

/// A parsed ELF file for the board.
pub type Elf<'a> = ElfFile32<'a, LittleEndian>;

/// The largest SDRAM; a header that claims more is not ours.
const LARGEST_IMAGE: u32 = 128 << 20;

/// The value of a symbol, such as one of `link.ld`'s.
pub fn symbol(elf: &[u8], name: &str) -> Option<u32> {
    Some(Elf::parse(elf).ok()?.symbol_by_name(name)?.address() as u32)
}

/// The sealed flat image of a program on the runtime: each section at its load address.
pub fn flatten(elf: &[u8]) -> Result<Vec<u8>, Error> {
    let file = Elf::parse(elf)?;
    let size =
        symbol(elf, "__image_size").filter(|&size| size <= LARGEST_IMAGE).ok_or(Error::NotOnRuntime)?;
    let mut image = vec![0; size as usize];
    for section in file.sections() {
        let (name, bytes) = (section.name()?, section.data()?);
        let allocated = section.elf_section_header().sh_flags(LittleEndian) & SHF_ALLOC != 0;
        if !allocated || section.size() == 0 || [".bss", ".noinit"].contains(&name) {
            continue;
        }
        symbol(elf, &format!("__{}_load", name.trim_start_matches('.')))
            .and_then(|load| image.get_mut(load as usize..)?.get_mut(..bytes.len()))
            .ok_or_else(|| Error::StraySection(name.to_owned()))?
            .copy_from_slice(bytes);
    }
    program::seal(&mut image).map_err(Shown)?;
    Ok(image)
}
