//! Reads the image from the start of NAND, skipping bad blocks as whoever wrote it did.

use crate::words;
use core::mem::MaybeUninit;
use core::ptr::{slice_from_raw_parts, slice_from_raw_parts_mut};
use stepstone_formats::program::Checksum;
use stepstone_hal::nand::Nand;
use stepstone_nand::ecc::{Order, Step, Verdict};
use stepstone_nand::{Chip, Geometry, MAX_SPARE};

/// Fills `image`, repairing single flipped bits if `repair` gives the order of the ECC.
/// Returns its checksum, or `None` if the chip is unknown or stays busy.
///
/// # Safety
/// Nothing else may use the NAND controller, and up to a page after `image` is overwritten.
#[inline(never)]
#[unsafe(link_section = ".stage.read_nand")]
pub unsafe fn read(image: *mut [u32], repair: Option<Order>) -> Option<Checksum> {
    // SAFETY: the caller's promise.
    let mut chip = unsafe { Nand::probe() }.ok()?;
    let geometry = chip.geometry();
    let page_words = geometry.page_size() / 4;
    // The spare bytes are needed only for repairs. Zeroing the buffer would call `memset`.
    let spare_words = if repair.is_some() { geometry.spare_size() / 4 } else { 0 };
    let mut spare = MaybeUninit::<[u32; MAX_SPARE / 4]>::uninit();

    let (mut offset, mut filled, mut summed, mut checksum) = (0, 0, 0, Checksum::START);
    while filled < image.len() && offset < geometry.size() {
        if offset & (geometry.block_size() - 1) == 0 && chip.is_bad(geometry.block_at(offset)).ok()? {
            offset += geometry.block_size();
            continue;
        }
        // SAFETY: the caller gives us the page, and both slices are written before they are read.
        let (data, spare) = unsafe {
            (
                &mut *slice_from_raw_parts_mut(image.cast::<u32>().add(filled), page_words),
                &mut *slice_from_raw_parts_mut(spare.as_mut_ptr().cast::<u32>(), spare_words),
            )
        };
        chip.start_read(geometry.page_at(offset)).ok()?;
        // The page before is summed while the chip fetches this one, so checking costs no time.
        // SAFETY: those words are filled, and end where `data` starts.
        checksum = words::sum(checksum, unsafe { part(image, summed, filled) });
        summed = filled;
        receive(&mut chip, data, spare)?;
        if let Some(order) = repair {
            // SAFETY: the same memory, as bytes.
            let spare = unsafe { &*slice_from_raw_parts(spare.as_ptr().cast::<u8>(), spare_words * 4) };
            repair_page(data, spare, geometry, order);
        }
        (offset, filled) = (offset + geometry.page_size() as u32, filled + page_words);
    }
    // SAFETY: the rest of the image.
    Some(words::sum(checksum, unsafe { part(image, summed, image.len()) }))
}

#[inline(always)]
unsafe fn part<'a>(image: *mut [u32], start: usize, end: usize) -> &'a [u32] {
    // SAFETY: the caller keeps within the image. Indexing would bring in a panic.
    unsafe { &*slice_from_raw_parts(image.cast::<u32>().add(start), end - start) }
}

/// ARM code, which has the registers to store four words in one burst.
#[inline(never)]
#[instruction_set(arm::a32)]
#[unsafe(link_section = ".stage.receive")]
fn receive(chip: &mut Nand, data: &mut [u32], spare: &mut [u32]) -> Option<()> {
    if chip.finish_read_into::<false>(data, spare).is_ok() { Some(()) } else { None }
}

/// Repairs what the ECC can. What it cannot is left for the checksum to find.
#[inline(never)]
#[unsafe(link_section = ".stage.repair_page")]
fn repair_page(data: &mut [u32], spare: &[u8], geometry: Geometry, order: Order) {
    let mut index = 0;
    while let Some(step) = Step::new(geometry, order, index) {
        if let Verdict::DataBit(bit) = step.check(data, spare) {
            step.flip(bit, data);
        }
        index += 1;
    }
}
