//! Other builds of the loaders, made by changing the shipped ones, for tests of updates.

use crate::loaders;
use stepstone_build::{Firmware, Loaders};
use stepstone_formats::program;
use stepstone_sim::Symbols;

/// Both loaders with `letter` for the first of `Stepstone` in their log, so that it shows which build runs.
pub fn other_build(letter: u8) -> Loaders {
    const BANNER: &[u8] = b"Stepstone ";
    let [small, full] = [&loaders().small, &loaders().full].map(|firmware| {
        let mut firmware = firmware.clone();
        let places: Vec<_> =
            (0..firmware.flat.len()).filter(|&at| firmware.flat[at..].starts_with(BANNER)).collect();
        assert!(!places.is_empty(), "the loader names itself");
        // The same letters name a loader slot's label, but there `Stepstone` has no space behind it.
        places.into_iter().for_each(|at| firmware.flat[at] = letter);
        program::seal(&mut firmware.flat).expect("it is a flat image");
        firmware
    });
    Loaders::new(small, full).expect("both are flat images")
}

/// A program with `code` at the start of a function, or of `_start`, and a checksum that is right all the same.
pub fn patched(firmware: &Firmware, function: &str, offset: usize, code: &[u8]) -> Firmware {
    let address = Symbols::from_elf(&firmware.elf).expect("it is an ELF file").address(function);
    let start = address.unwrap_or_else(|| panic!("no {function}"))
        - firmware.symbol("__image_start").expect("link.ld has it");
    let mut firmware = firmware.clone();
    firmware.flat[start as usize + offset..][..code.len()].copy_from_slice(code);
    program::seal(&mut firmware.flat).expect("it is a flat image");
    firmware
}
