//! Finding the good blocks of a range.

use super::{Block, Chip, Error};
use core::ops::Range;

/// The blocks that `range` touches.
pub fn blocks(chip: &dyn Chip, range: Range<u32>) -> impl DoubleEndedIterator<Item = Block> + use<> {
    let geometry = chip.geometry();
    let end = range.end.min(geometry.size());
    let past = if range.start < end { geometry.block_at(end - 1).0 + 1 } else { 0 };
    (geometry.block_at(range.start).0..past).map(Block)
}

/// The first block within `range` that is not marked bad.
pub fn first_good(chip: &mut dyn Chip, range: Range<u32>) -> Result<Option<Block>, Error> {
    find_good(&mut blocks(chip, range), chip)
}

/// The last block within `range` that is not marked bad.
pub fn last_good(chip: &mut dyn Chip, range: Range<u32>) -> Result<Option<Block>, Error> {
    find_good(&mut blocks(chip, range).rev(), chip)
}

fn find_good(blocks: &mut dyn Iterator<Item = Block>, chip: &mut dyn Chip) -> Result<Option<Block>, Error> {
    for block in blocks {
        if !chip.is_bad(block)? {
            return Ok(Some(block));
        }
    }
    Ok(None)
}
