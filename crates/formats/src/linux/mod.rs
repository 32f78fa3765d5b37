//! What Linux is told when it starts, as ATAGs or in a device tree (`Documentation/arm/booting.rst`).

pub mod atags;
pub mod command_line;
pub mod device_tree;

use crate::span::Span;

/// The Mini2440's number in Linux's list of ARM machines.
pub const MINI2440_MACHINE: u32 = 1999;

/// The longest command line that ARM Linux keeps, not counting the NUL that ends it.
pub const COMMAND_LINE_MAX: usize = 1023;

/// The facts that Linux cannot find out for itself.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    /// All of the board's RAM, the loader's share included.
    pub ram: Span,
    /// When empty, Linux keeps the one in its device tree or the one that it was built with.
    pub command_line: &'a str,
    /// Empty when there is none.
    pub initrd: Span,
}

/// Appends to a buffer, and says when it is full.
struct Output<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl Output<'_> {
    fn put(&mut self, bytes: &[u8]) -> Option<()> {
        self.bytes.get_mut(self.length..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        self.length += bytes.len();
        Some(())
    }

    fn words(&mut self, words: &[u32], order: fn(u32) -> [u8; 4]) -> Option<()> {
        words.iter().try_for_each(|&word| self.put(&order(word)))
    }

    /// Text, its NUL, and padding to a whole word.
    fn text(&mut self, text: &str) -> Option<()> {
        self.put(text.as_bytes())?;
        self.put(&[0; 4][text.len() % 4..])
    }
}
