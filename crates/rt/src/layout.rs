//! Where this program is, as `link.ld` laid it out.

use core::ops::Range;
use stepstone_boot::{Source, symbol, symbols};

/// A part of the program.
pub struct Section {
    /// Its name, such as ".text".
    pub name: &'static str,
    /// Its offset in the flat image; `None` for `.bss`, which takes no flash.
    pub load: Option<usize>,
    /// Where it runs.
    pub run: Range<usize>,
}

/// Every section that the stage copies or zeroes, in the order in which flash holds them.
pub fn sections() -> [Section; 7] {
    let section = |name, load, run| Section { name, load, run };
    [
        section(".head", Some(symbol!(__head_load)), symbol!(__head_start)..symbol!(__head_end)),
        section(".stage", Some(symbol!(__stage_load)), symbol!(__stage_start)..symbol!(__stage_end)),
        section(".text", Some(symbol!(__text_load)), symbol!(__text_start)..symbol!(__text_end)),
        section(".rodata", Some(symbol!(__rodata_load)), symbol!(__rodata_start)..symbol!(__rodata_end)),
        section(".unwind", Some(symbol!(__unwind_load)), symbol!(__unwind_start)..symbol!(__unwind_end)),
        section(".data", Some(symbol!(__data_load)), symbol!(__data_start)..symbol!(__data_end)),
        section(".bss", None, symbol!(__bss_start)..symbol!(__bss_end)),
    ]
}

/// All of SDRAM.
pub fn sdram() -> Range<usize> {
    symbol!(__sdram_start)..symbol!(__sdram_end)
}

/// The SDRAM that this program takes, with its stacks and page tables.
pub fn occupied() -> Range<usize> {
    symbol!(__ram_start)..symbol!(__ram_end)
}

/// The SDRAM above this program's variables that is its own to use, for example as a heap.
pub fn free() -> Range<usize> {
    symbol!(__ram_end)..symbol!(__ram_limit)
}

/// The last KiB of SDRAM, which the runtime never touches in any program: a place for a message to the next one.
pub fn mailbox() -> Range<usize> {
    sdram().end - 1024..sdram().end
}

/// This program's own flat image, ready to burn, unless it was started from an ELF file.
pub fn flat_image() -> Option<&'static [u8]> {
    let words = symbols::image();
    // SAFETY: the image's copy holds only code and constants; `.data` has its own place.
    let image = unsafe { core::slice::from_raw_parts(words.cast(), words.len() * 4) };
    (crate::boot_source() != Source::Elf).then_some(image)
}
