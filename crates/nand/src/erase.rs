//! Erasing.

use super::retire::Suspects;
use super::{Block, Chip, Phase, Progress, Watcher, WriteError, blocks};
use core::ops::Range;

/// What an erase did, in blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Erased {
    /// Blocks that are now blank.
    pub blocks: u32,
    /// Bad blocks left as they were.
    pub skipped: u32,
    /// Blocks that failed, and are now marked bad.
    pub retired: u32,
}

/// Erases the good blocks in `range`, which must start on a block; its end is rounded up to one.
pub fn erase(chip: &mut dyn Chip, range: Range<u32>, watcher: Watcher) -> Result<Erased, WriteError> {
    erase_blocks(chip, range, false, watcher)
}

/// Like [`erase`], but bad blocks too. This destroys the maker's marks for good.
pub fn scrub(chip: &mut dyn Chip, range: Range<u32>, watcher: Watcher) -> Result<Erased, WriteError> {
    erase_blocks(chip, range, true, watcher)
}

fn erase_blocks(
    chip: &mut dyn Chip,
    range: Range<u32>,
    bad_ones_too: bool,
    watcher: Watcher,
) -> Result<Erased, WriteError> {
    let geometry = chip.geometry();
    check_range(chip, &range, geometry.block_size())?;
    let (mut erased, mut suspects) = (Erased::default(), Suspects::default());
    for block in blocks(chip, range.clone()) {
        if !bad_ones_too && chip.is_bad(block)? {
            erased.skipped += 1;
        } else if let Err(error) = chip.erase(block) {
            suspects.add(chip, block, error.into())?;
        } else {
            erased.retired += suspects.convict(chip)?;
            erased.blocks += 1;
        }
        let done = geometry.block_offset(Block(block.0 + 1)).min(range.end) - range.start;
        Progress { phase: Phase::Erasing, done, total: range.end - range.start }.report(watcher)?;
    }
    erased.retired += suspects.convict_if_reported(chip)?;
    Ok(erased)
}

/// Refuses a range that leaves the chip, or that does not start on a multiple of `unit`, a power of two.
pub(super) fn check_range(chip: &dyn Chip, range: &Range<u32>, unit: u32) -> Result<(), WriteError> {
    if range.start > range.end || range.end > chip.geometry().size() {
        Err(WriteError::PastEnd)
    } else if range.start & (unit - 1) != 0 {
        Err(WriteError::Unaligned(unit))
    } else {
        Ok(())
    }
}
