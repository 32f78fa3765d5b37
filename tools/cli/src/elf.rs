//! From any linked ARM program to the bytes that go into flash.

use anyhow::{Context, Result, ensure};
use object::elf::{EM_ARM, ET_EXEC, PT_LOAD, SHF_ALLOC};
use object::read::elf::{ElfFile32, ElfSection32, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as Le, Object, ObjectSection};

/// A program cannot be larger than the RAM that it runs in.
const LARGEST: u64 = 64 << 20;

/// The bytes that go into flash for any ELF file.
pub fn flatten(elf: &[u8]) -> Result<Vec<u8>> {
    // The image of a program on our runtime has a header to fill in.
    match stepstone_build::symbol(elf, "__stage_bytes") {
        Some(_) => Ok(stepstone_build::flatten(elf)?),
        None => flatten_as_objcopy(elf),
    }
}

/// The sections that take up memory when the program runs.
pub fn allocated<'a, 'f>(file: &'f ElfFile32<'a, Le>) -> impl Iterator<Item = ElfSection32<'a, 'f, Le>> {
    file.sections()
        .filter(|section| section.elf_section_header().sh_flags(Le) & SHF_ALLOC != 0 && section.size() > 0)
}

/// Where a section is stored, if it is. Its own header has only its run address, so its segment must tell.
pub fn load_address(section: &ElfSection32<Le>) -> Option<u32> {
    let (offset, _) = section.file_range()?;
    let segments = section.elf_file().elf_program_headers().iter();
    segments.filter(|segment| segment.p_type(Le) == PT_LOAD).find_map(|segment| {
        let (start, length) = segment.file_range(Le);
        let within = offset.checked_sub(start).filter(|&within| within < length)?;
        segment.p_paddr(Le).checked_add(within as u32)
    })
}

/// Each section that has contents, at its load address less the lowest one. Gaps hold zeros.
fn flatten_as_objcopy(elf: &[u8]) -> Result<Vec<u8>> {
    let file =
        ElfFile32::<Le>::parse(elf).context("it is not a whole ELF file for a 32-bit ARM processor")?;
    let header = file.elf_header();
    ensure!(header.e_machine(Le) == EM_ARM, "it is not a program for ARM; build it with an ARM compiler");
    ensure!(header.e_type(Le) == ET_EXEC, "it has not been linked to a fixed address, as by `ld -Ttext=0`");
    let mut stored = Vec::new();
    for section in allocated(&file) {
        if let Some(address) = load_address(&section) {
            stored.push((u64::from(address), section.data()?, section.name()?));
        }
    }
    let start = stored
        .iter()
        .map(|&(address, ..)| address)
        .min()
        .context("none of its sections has anything to store")?;
    let mut image = Vec::new();
    for (address, bytes, name) in stored {
        let size = address - start + bytes.len() as u64;
        ensure!(
            size <= LARGEST,
            "its section {name} has the load address {address:#x}, so the image would be {} MiB, nearly all padding; \
             in the linker script, use AT(...) to store it after the other sections",
            size >> 20
        );
        image.resize(image.len().max(size as usize), 0);
        image[(address - start) as usize..size as usize].copy_from_slice(bytes);
    }
    Ok(image)
}
