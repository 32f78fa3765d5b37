//! Erasing, and the blocks that are not to be used.

use super::{Block, Chip, Error, Page, PageBuffer, Phase, Progress, Watcher, WriteError, blocks};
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
    let mut erased = Erased::default();
    for block in blocks(chip, range.clone()) {
        if !bad_ones_too && chip.is_bad(block)? {
            erased.skipped += 1;
        } else if let Err(error) = chip.erase(block) {
            retire(chip, block, error)?;
            erased.retired += 1;
        } else {
            erased.blocks += 1;
        }
        let done = geometry.block_offset(Block(block.0 + 1)).min(range.end) - range.start;
        Progress { phase: Phase::Erasing, done, total: range.end - range.start }.report(watcher)?;
    }
    Ok(erased)
}

/// Marks a block bad, and loses what it holds.
pub fn mark_bad(chip: &mut dyn Chip, block: Block) -> Result<(), WriteError> {
    const MARKED_PAGES: u32 = 2;
    let geometry = chip.geometry();
    if block.0 == 0 {
        return Err(WriteError::BootBlock);
    }
    if block.0 >= geometry.blocks() {
        return Err(WriteError::PastEnd);
    }
    if chip.is_bad(block)? {
        return Ok(());
    }
    // Some chips take one program per page, so erase first. A worn block may fail at any of these steps
    // and take the mark all the same: only reading it back tells.
    let _ = chip.erase(block);
    let mut mark = PageBuffer::erased();
    mark.spare_mut(geometry)[geometry.marker_offset()] = 0;
    for page in 0..MARKED_PAGES {
        let _ = chip.program(Page(geometry.first_page(block).0 + page), &mark);
        if chip.is_bad(block)? {
            return Ok(());
        }
    }
    Err(WriteError::WillNotMark(geometry.block_offset(block)))
}

/// Marks a block bad if `error` is the block's fault, and passes on any other error.
pub(super) fn retire(chip: &mut dyn Chip, block: Block, error: Error) -> Result<(), WriteError> {
    match error {
        Error::EraseFailed(_) | Error::ProgramFailed(_) if block.0 != 0 => mark_bad(chip, block),
        _ => Err(error.into()),
    }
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
