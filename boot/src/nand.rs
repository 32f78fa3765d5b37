//! Reads the image from the start of NAND, skipping bad blocks as whoever wrote it did.

use crate::words;
use core::mem::MaybeUninit;
use core::ptr::{slice_from_raw_parts, slice_from_raw_parts_mut};
use stepstone_formats::program::Checksum;
use stepstone_hal::nand::Nand;
use stepstone_nand::ecc::{Code, Order, Step, Verdict};
use stepstone_nand::{Chip, Condition, Geometry, MAX_SPARE};

/// What [`load`] came to.
pub enum Loaded {
    /// The image was right as it was read.
    Clean,
    /// It is right now, but flash is wearing.
    Repaired,
    /// No way of reading it gives the right checksum.
    Damaged,
    /// The chip is unknown, or stays busy.
    NoChip,
}

/// Fills `image` with a copy whose checksum is `expected`.
///
/// Whoever burned the image may have stored its ECC in one of three orders, or none, and a repair in the wrong
/// order does harm. A block whose marker has one wrong bit may be part of the image, or have been skipped. So
/// the checksum is the judge, and each combination gets a try. The first, without repairs, is the usual one.
///
/// # Safety
/// As for [`read`].
#[inline(always)]
pub unsafe fn load(image: *mut [u32], expected: u32) -> Loaded {
    /// The four ways to repair, times the four choices for two doubtful blocks.
    const TRIES: u32 = 4 * 4;
    let mut tries = 0;
    loop {
        let repair = match tries % 4 {
            0 => None,
            1 => Some(Order::Soft),
            2 => Some(Order::Hard),
            _ => Some(Order::Superboot),
        };
        // SAFETY: the caller's promise.
        let Some(checksum) = (unsafe { read(image, repair, tries / 4) }) else { return Loaded::NoChip };
        if checksum.value() == expected {
            return if repair.is_none() { Loaded::Clean } else { Loaded::Repaired };
        } else if tries == TRIES {
            // This copy is as it was read. Without ECC, only the checksum can show which bit has flipped.
            // SAFETY: the caller's promise, and `read` has filled it.
            let is_repaired = checksum.undo_flip(expected, unsafe { &mut *image });
            return if is_repaired { Loaded::Repaired } else { Loaded::Damaged };
        }
        tries += 1;
    }
}

/// Fills `image`, repairing single flipped bits if `repair` gives the order of the ECC. `skips` has a bit for
/// each doubtful block in turn, which is set to skip it.
/// Returns its checksum, or `None` if the chip is unknown or stays busy.
///
/// # Safety
/// Nothing else may use the NAND controller, and up to a page after `image` is overwritten.
#[inline(never)]
#[unsafe(link_section = ".stage.read_nand")]
unsafe fn read(image: *mut [u32], repair: Option<Order>, mut skips: u32) -> Option<Checksum> {
    // SAFETY: the caller's promise.
    let mut chip = unsafe { Nand::probe() }.ok()?;
    let geometry = chip.geometry();
    let page_words = geometry.page_size() / 4;
    // The spare bytes are needed only for repairs. Zeroing the buffer would call `memset`.
    let spare_words = if repair.is_some() { geometry.spare_size() / 4 } else { 0 };
    let mut spare = MaybeUninit::<[u32; MAX_SPARE / 4]>::uninit();

    let (mut offset, mut filled, mut summed, mut checksum) = (0, 0, 0, Checksum::START);
    while filled < image.len() && offset < geometry.size() {
        if offset & (geometry.block_size() - 1) == 0 {
            let skip = match chip.condition(geometry.block_at(offset)).ok()? {
                Condition::Good => false,
                Condition::Bad => true,
                Condition::Doubtful => {
                    let skip = skips & 1 == 1;
                    skips >>= 1;
                    skip
                }
            };
            if skip {
                offset += geometry.block_size();
                continue;
            }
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
        if let Some(words) = data.get(step.words())
            && let Verdict::DataBit(bit) = step.judge(Code::of(words), spare)
        {
            step.flip(bit, data);
        }
        index += 1;
    }
}
