//! Writing a value for `mtdparts`.

use core::ops::Range;
use stepstone_nand::Geometry;
use ufmt::uwrite;

/// Room for a value of `mtdparts`.
pub type Text = heapless::String<512>;

/// The value that lists these names and ranges in this order, as briefly as a person would.
pub fn describe(partitions: &[(&str, Range<u32>)], geometry: Geometry) -> Option<Text> {
    let (mut text, mut separator, mut next) = (Text::new(), "mtdparts=nand:", 0);
    for (index, (name, range)) in partitions.iter().enumerate() {
        text.push_str(separator).ok()?;
        if range.end == geometry.size() && index + 1 == partitions.len() {
            text.push_str("-").ok()?;
        } else {
            amount(&mut text, range.end.checked_sub(range.start)?)?;
        }
        if range.start != next {
            text.push_str("@").ok()?;
            amount(&mut text, range.start)?;
        }
        uwrite!(text, "({})", name).ok()?;
        (separator, next) = (",", range.end);
    }
    Some(text)
}

fn amount(text: &mut Text, bytes: u32) -> Option<()> {
    let (shift, unit) = match bytes.trailing_zeros() {
        20.. => (20, "m"),
        10.. => (10, "k"),
        _ => (0, ""),
    };
    uwrite!(text, "{}{}", bytes >> shift, unit).ok()
}
