//! Reads a stretch of flash that several writers may have shared.
//!
//! Boot scripts read a kernel's whole partition. Behind the kernel lie the loader slots, the splash and the ends of
//! older kernels, each with the ECC order of its day, and a power cut may have left any of them half written.

use crate::board::console::{Hex, Progress};
use crate::boot::healing::report_repairs;
use crate::commands::Failure;
use crate::println;
use core::ops::Range;
use stepstone_formats::image::{self, Kind};
use stepstone_io::FlashError;
use stepstone_io::source::{self, Source};
use stepstone_nand::{Chip, Protection, Reader};

/// Read between two looks at Ctrl-C.
const STEP: usize = 128 << 10;

/// Fills `into` from `range`, and returns how far. Only a read that `is_for_kernel` can end early.
pub fn fill(
    chip: &mut dyn Chip,
    mut range: Range<u32>,
    into: &mut [u8],
    is_for_kernel: bool,
) -> Result<u32, Failure> {
    let mut progress = Progress::new("Reading", into.len() as u32);
    let (mut done, mut repaired) = (0, 0);
    loop {
        let mut reader = Reader::new(chip, range.clone());
        let unreadable = copy(&mut reader, into, &mut done, &mut progress)?;
        repaired += reader.repaired_bits();
        let (Some(offset), before) = (unreadable, reader.protection()) else { break };
        range.start = range.start.max(offset);
        if has_another_order(chip, range.clone(), before) {
            continue;
        }
        if !(is_for_kernel && holds_whole_kernel(&into[..done])) {
            return Err(FlashError::Uncorrectable(offset).into());
        }
        println!("Stopped behind the kernel, at a damaged page at {}", Hex(offset));
        break;
    }
    report_repairs(repaired);
    Ok(done as u32)
}

/// Fills `into` from `done` on. If a page cannot be read, it stops there and returns that page's offset.
fn copy(
    reader: &mut Reader,
    into: &mut [u8],
    done: &mut usize,
    progress: &mut Progress,
) -> Result<Option<u32>, Failure> {
    while *done < into.len() {
        progress.update(*done as u32)?;
        let end = into.len().min(*done + STEP);
        while *done < end {
            match reader.read_piece(&mut into[*done..end]) {
                Err(source::Error::Flash(FlashError::Uncorrectable(offset))) => return Ok(Some(offset)),
                count => *done += count?,
            }
        }
    }
    Ok(None)
}

/// Whether `range` starts with sound data whose ECC is not what came `before`.
fn has_another_order(chip: &mut dyn Chip, range: Range<u32>, before: Option<Protection>) -> bool {
    let mut reader = Reader::new(chip, range);
    // A damaged page can pass for one that was burned without ECC, so only a real code counts.
    reader.peek().is_ok()
        && matches!(reader.protection(), Some(Protection::Ecc(_)))
        && reader.protection() != before
}

fn holds_whole_kernel(bytes: &[u8]) -> bool {
    match image::check_kernel(bytes) {
        Ok((Kind::UImage, _)) => true,
        // Only the bytes after a zImage tell whether a device tree is appended to it.
        Ok((Kind::ZImage, length)) => length < bytes.len(),
        _ => image::device_tree_length(bytes).is_some_and(|fit_length| fit_length as usize <= bytes.len()),
    }
}
