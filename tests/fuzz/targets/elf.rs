//! ELF programs, fixed and position-independent.

#![no_main]

use stepstone_formats::load::{self, Span};
use stepstone_fuzz::{FREE_RAM, with_file_in_ram};

const ADDRESS: u32 = 0x3200_0000;

libfuzzer_sys::fuzz_target!(|input: (bool, u16, u8, &[u8])| {
    let (movable, entry, segments, rest) = input;
    let entry = u32::from(entry) + if movable { 0 } else { FREE_RAM.start };
    // The header's words: identity, type and machine, version, entry, tables, flags, sizes and counts.
    let kind = 40 << 16 | if movable { 3 } else { 2 };
    let header =
        [0x464c_457f, 0x0001_0101, 0, 0, kind, 1, entry, 52, 0, 0, 32 << 16 | 52, segments.into(), 0];
    let file = [header.map(u32::to_le_bytes).as_flattened(), rest].concat();
    for file in [&file[..], rest] {
        with_file_in_ram(ADDRESS, file, |memory| {
            if let Ok(program) = load::program(memory, ADDRESS, Some(file.len() as u32)) {
                assert!(FREE_RAM.contains(Span::new(program.entry & !1, 1)));
            }
        });
    }
});
