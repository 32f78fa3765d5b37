//! The raw Image: Linux as it runs. It has no header, so only its first instructions tell anything.

use super::little_endian;

/// Linux is linked for some offset from here.
pub const RAM_START: u32 = 0x3000_0000;

/// That offset is 0x8000 above a whole MiB, since Linux puts its first page tables just below itself.
const ABOVE_A_MIB: u32 = 0x8000;
const WHOLE_MIB: u32 = 0x00F0_0000;
/// A virtual address has these bits of the kernel's half of the address space.
const SPLIT: u32 = 0xF000_0000;

/// `add` and `sub` with a constant, but for their registers and that constant.
const ADD: u32 = 0xE280_0000;
const SUB: u32 = 0xE240_0000;
const OPERATION: u32 = 0xFFF0_0000;
/// How much of the start-up code is looked at.
const START_UP_CODE: usize = 1024;

/// The address that a raw Image must run at, if it shows one. Most are linked for 0x30008000, and those that can
/// wake an iPAQ from sleep, such as any from `s3c2410_defconfig`, for 0x30108000.
pub fn linked_address(image: &[u8]) -> Option<u32> {
    (0..START_UP_CODE).step_by(4).find_map(|at| {
        let word = little_endian(image, at)?;
        let offset = match word & OPERATION {
            // Since Linux 5.11 it subtracts the offset from its own address, to find RAM.
            SUB if at < 64 => constant(word),
            // Before, its code holds words that point to themselves.
            _ if word & SPLIT > RAM_START => word.wrapping_sub(at as u32) & !SPLIT,
            _ => return None,
        };
        (offset & !WHOLE_MIB == ABOVE_A_MIB).then(|| RAM_START + offset)
    })
}

/// What an instruction adds, if it adds a constant.
pub fn added_offset(instruction: u32) -> Option<u32> {
    (instruction & OPERATION == ADD).then_some(constant(instruction))
}

/// An instruction's constant is its last byte, turned right by twice the digit before that.
fn constant(instruction: u32) -> u32 {
    (instruction & 0xFF).rotate_right(2 * (instruction >> 8 & 0xF))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_subtraction_of_linuxs_offset_tells_the_address() {
        const SUBTRACT_0X8000: u32 = SUB | 0x902;
        const SUBTRACT_0XF000_0000: u32 = SUB | 0x20F;
        assert_eq!(linked_address(&SUBTRACT_0X8000.to_le_bytes()), Some(0x3000_8000));
        assert_eq!(linked_address(&SUBTRACT_0XF000_0000.to_le_bytes()), None);
    }
}
