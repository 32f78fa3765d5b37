//! What happens when a program that is not built on the runtime is burned at the start of flash.

use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_formats::program::STEPPING_STONE;

/// More flash than any of these boards can load, and so a sure sign of padding.
const HUGE: u64 = 64 << 20;

/// A linked program as `objcopy -O binary` stores it: from its lowest load address on.
#[derive(Serialize)]
pub struct Start {
    /// The load address that comes first in flash.
    pub lowest_load_address: u32,
    pub stored_bytes: u64,
    /// The run address of what comes first in flash. The core runs that at 0.
    pub first_linked_at: u32,
    pub first_is_entry_point: bool,
}

impl Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { lowest_load_address: lowest, stored_bytes: size, first_linked_at: linked, .. } = *self;
        if lowest != 0 {
            writeln!(
                f,
                "The load addresses start at {lowest:#x}. A flat image stores that byte first, as drawn."
            )?;
        }
        write!(f, "Booted from flash, the first instruction runs at 0x0, ")?;
        if linked == 0 {
            writeln!(f, "where it is linked.")?;
        } else {
            writeln!(f, "although it is linked for {linked:#x}.")?;
            writeln!(
                f,
                "Until the code has copied itself there, b, bl and adr work, but `ldr =` and globals do not."
            )?;
        }
        if !self.first_is_entry_point {
            writeln!(f, "That instruction is not the entry point, which only a debugger or bootelf heeds.")?;
        }
        if size > HUGE {
            writeln!(
                f,
                "The flat image would be {} MiB; use AT(...) to store the sections together.",
                size >> 20
            )
        } else if size > STEPPING_STONE as u64 {
            writeln!(
                f,
                "From NAND the chip loads {STEPPING_STONE} of its {size} bytes. The program must load the rest."
            )
        } else {
            writeln!(f, "Its {size} bytes fit in the stepping stone.")
        }
    }
}

/// Whether a file starts as a bare program for the ARM does: with a branch to a place within it, or with four
/// instructions that have no condition. Nothing in such a file says so for certain.
pub fn looks_like_arm_code(file: &[u8]) -> bool {
    const ALWAYS: u8 = 0xE;
    const BRANCHES: [u8; 2] = [0xEA, 0xEB];
    let (words, _) = file.as_chunks::<4>();
    let Some(&[low, middle, high, top]) = words.first() else { return false };
    // A branch counts words from the second after it.
    let target = (i32::from_le_bytes([0, low, middle, high]) >> 8) + 2;
    BRANCHES.contains(&top) && usize::try_from(target).is_ok_and(|target| target < words.len())
        || words.len() >= 4 && words[..4].iter().all(|word| word[3] >> 4 == ALWAYS)
}
