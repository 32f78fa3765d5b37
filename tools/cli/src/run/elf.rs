//! From any linked ARM program to the bytes that go into flash, as `objcopy -O binary` makes them.

use anyhow::{Context, Result, ensure};
use object::elf::{EM_ARM, ET_EXEC, PT_LOAD, SHF_ALLOC};
use object::read::elf::{ElfFile32, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as Le, Object, ObjectSection};

/// A program cannot be larger than the RAM that it runs in.
const LARGEST: u64 = 64 << 20;

/// Each section that has contents, at its load address less the lowest one. Gaps hold zeros.
pub fn flatten(elf: &[u8]) -> Result<Vec<u8>> {
    let file =
        ElfFile32::<Le>::parse(elf).context("it is not a whole ELF file for a 32-bit ARM processor")?;
    let header = file.elf_header();
    ensure!(header.e_machine(Le) == EM_ARM, "it is not a program for ARM; build it with an ARM compiler");
    ensure!(header.e_type(Le) == ET_EXEC, "it has not been linked to a fixed address, as by `ld -Ttext=0`");
    let mut stored = Vec::new();
    for section in
        file.sections().filter(|section| section.elf_section_header().sh_flags(Le) & SHF_ALLOC != 0)
    {
        // A section's header has only its run address. The segment that holds it has the load address.
        let offset = section.elf_section_header().sh_offset(Le);
        let loaded = file.elf_program_headers().iter().filter(|segment| segment.p_type(Le) == PT_LOAD);
        let mut addresses = loaded.filter_map(|segment| {
            let within =
                offset.checked_sub(segment.p_offset(Le)).filter(|&within| within < segment.p_filesz(Le))?;
            Some(u64::from(segment.p_paddr(Le)) + u64::from(within))
        });
        if let (Some(address), bytes @ [_, ..]) = (addresses.next(), section.data()?) {
            stored.push((address, bytes, section.name()?));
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
