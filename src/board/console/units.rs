//! Numbers as the console shows them.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Eight hexadecimal digits.
#[derive(Clone, Copy)]
pub struct Hex(pub u32);

impl uDisplay for Hex {
    #[inline(never)]
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "{:08x}", self.0)
    }
}

/// A number of bytes, in the largest unit that shows it exactly.
#[derive(Clone, Copy)]
pub struct Size(pub u32);

impl uDisplay for Size {
    #[inline(never)]
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let (shift, unit) = match self.0.trailing_zeros() {
            20..32 => (20, "MiB"),
            10..20 => (10, "KiB"),
            _ => (0, "bytes"),
        };
        uwrite!(f, "{} {}", self.0 >> shift, unit)
    }
}
