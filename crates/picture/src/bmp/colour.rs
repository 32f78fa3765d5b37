//! From a pixel's stored value to its colour.

use super::{RGB888, number};

/// What a file's pixel values mean.
#[derive(Clone, Copy)]
pub(super) enum Colours<'a> {
    /// They count entries of so many bytes, which start with blue, green and red.
    Table(&'a [u8], usize),
    /// These bits of them are red, green, blue and alpha.
    Masks([u32; 4]),
}

impl Colours<'_> {
    /// A value beyond the table is black.
    pub fn rgb565(&self, value: u32) -> u16 {
        let rgb = match *self {
            Self::Table(table, entry) => number(table, value as usize * entry, 3).unwrap_or_default(),
            Self::Masks(RGB888) => value,
            Self::Masks([red, green, blue, alpha]) => {
                let opacity = if alpha == 0 { 0xFF } else { channel(value, alpha) };
                let over_black = |mask| (channel(value, mask) * (opacity + 1)) >> 8;
                over_black(red) << 16 | over_black(green) << 8 | over_black(blue)
            }
        };
        (rgb >> 8 & 0xF800 | rgb >> 5 & 0x07E0 | rgb >> 3 & 0x001F) as u16
    }
}

/// The bits of `value` under `mask`, stretched or shrunk to eight.
fn channel(value: u32, mask: u32) -> u32 {
    if mask == 0 {
        return 0;
    }
    let mut level = (value & mask) << mask.leading_zeros();
    // Repeating the bits makes the brightest level 0xFF.
    let mut filled = mask.count_ones();
    while filled < 8 {
        level |= level >> filled;
        filled *= 2;
    }
    level >> 24
}
