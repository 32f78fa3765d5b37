//! Where this program is, as `link.ld` laid it out.

use core::ops::Range;
use stepstone_boot::{symbol, symbols};
use stepstone_formats::program;

/// A part of the program.
pub struct Section {
    /// Its name, such as ".text".
    pub name: &'static str,
    /// Its offset in the flat image; `None` for `.bss`, which takes no flash.
    pub load: Option<usize>,
    /// Where it runs.
    pub run: Range<usize>,
}

/// The stage, `.text`, `.rodata`, `.data` and `.bss`.
pub fn sections() -> [Section; 5] {
    let section = |name, load, run| Section { name, load, run };
    [
        section(".stage", Some(symbol!(__stage_load)), symbol!(__stage_start)..symbol!(__stage_end)),
        section(".text", Some(symbol!(__text_load)), symbol!(__text_start)..symbol!(__text_end)),
        section(".rodata", Some(symbol!(__rodata_load)), symbol!(__rodata_start)..symbol!(__rodata_end)),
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

/// The SDRAM that the runtime never touches: below the loader, or above any other program.
pub fn free() -> Range<usize> {
    let (sdram, occupied) = (sdram(), occupied());
    if occupied.start > sdram.start {
        sdram.start..occupied.start
    } else {
        occupied.end..symbol!(__crash_record)
    }
}

/// This program's own flat image, ready to burn, unless it was started from an ELF file.
pub fn flat_image() -> Option<&'static [u8]> {
    let words = symbols::image_room();
    // SAFETY: the image's copy holds only code and constants; `.data` has its own place.
    program::verify(unsafe { core::slice::from_raw_parts(words.cast(), words.len() * 4) }).ok()
}
