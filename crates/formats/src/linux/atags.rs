//! The ATAG list: how a kernel without a device tree, such as every Mini2440 kernel, learns about the board.

use super::{Facts, Output};
use crate::span::Span;

/// The customary place, below the page tables that Linux builds at 0x3000_4000. Old kernels look nowhere else.
pub const PLACE: Span = Span::new(0x3000_0100, 0x500);

const CORE: u32 = 0x5441_0001;
const MEM: u32 = 0x5441_0002;
const INITRD2: u32 = 0x5442_0005;
const CMDLINE: u32 = 0x5441_0009;
const NONE: u32 = 0;

/// Writes the list, or returns `None` if it does not fit. Each tag opens with its length in words and its number.
pub fn write(facts: &Facts, bytes: &mut [u8]) -> Option<()> {
    let order = u32::to_le_bytes;
    let mut out = Output { bytes, length: 0 };
    // With flags of zero the root is mounted read-write, as it is by the factory's loader and by U-Boot.
    out.words(&[5, CORE, 0, 0, 0, 4, MEM, facts.ram.len(), facts.ram.start], order)?;
    if !facts.initrd.is_empty() {
        out.words(&[4, INITRD2, facts.initrd.start, facts.initrd.len()], order)?;
    }
    if !facts.command_line.is_empty() {
        out.words(&[3 + facts.command_line.len() as u32 / 4, CMDLINE], order)?;
        out.text(facts.command_line)?;
    }
    out.words(&[0, NONE], order)
}
