//! Whether a page came back as it was written.
//!
//! The two are compared bit by bit, so the answer says something about the cells, whatever the data is.

use crate::blank::is_blank;
use crate::ecc::{Order, Step};
use crate::{Chip, Error, Geometry, Page, PageBuffer};
use core::ops::Range;

/// A cell that is between its two states reads the same this often in one case out of 32.
const STEADY_READS: u32 = 6;

/// Whether `found` is `wanted`, give or take what an ECC in `order` repairs and the data sheets allow.
pub fn reads_back(wanted: &PageBuffer, found: &PageBuffer, geometry: Geometry, order: Order) -> bool {
    let in_spare = differing_bits(&wanted.spare_words[..geometry.spare_size() / 4], &found.spare_words);
    if in_spare == 0 && has_same_data(wanted, found, geometry) {
        return true;
    }
    in_spare <= geometry.sectors_per_page()
        && Step::all(geometry, order).all(|step| {
            let in_code = step.stored(wanted.spare(geometry)) ^ step.stored(found.spare(geometry));
            let in_data = differing_bits(&wanted.data_words[step.words()], &found.data_words[step.words()]);
            in_code.count_ones() + in_data <= 1
        })
}

/// Whether the pages in `range`, up to the first blank one, read the same every time. One whose programming was cut
/// short near its end does not, and may be readable now and not at the next boot.
pub fn is_steady(chip: &mut dyn Chip, range: Range<u32>) -> Result<bool, Error> {
    let (geometry, mut first, mut again) = (chip.geometry(), PageBuffer::erased(), PageBuffer::erased());
    for page in (geometry.page_at(range.start).0..geometry.page_at(range.end).0).map(Page) {
        chip.read_raw(page, &mut first)?;
        if is_blank(&first, geometry, 0) {
            break;
        }
        for _ in 1..STEADY_READS {
            chip.read_raw(page, &mut again)?;
            if first.spare_words != again.spare_words || !has_same_data(&first, &again, geometry) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

pub(crate) fn has_same_data(wanted: &PageBuffer, found: &PageBuffer, geometry: Geometry) -> bool {
    differing_bits(&wanted.data_words[..geometry.page_size() / 4], &found.data_words) == 0
}

/// Both lengths are multiples of four.
#[inline(never)]
#[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
fn differing_bits(mut left: &[u32], mut right: &[u32]) -> u32 {
    let mut bits = 0;
    while let ([a, b, c, d, left_rest @ ..], [e, f, g, h, right_rest @ ..]) = (left, right) {
        let differences = [a ^ e, b ^ f, c ^ g, d ^ h];
        if differences[0] | differences[1] | differences[2] | differences[3] != 0 {
            bits += differences.into_iter().map(u32::count_ones).sum::<u32>();
        }
        (left, right) = (left_rest, right_rest);
    }
    bits
}
