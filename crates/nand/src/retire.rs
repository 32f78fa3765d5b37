//! Deciding that a block is bad, and marking it.
//!
//! A failure may be the block's fault, or that of the supply, the bus or the RAM, and a mark is for good. So a
//! block that fails is only a suspect until the same work has succeeded in another.

use crate::{Block, Chip, Condition, Error, Page, PageBuffer, WriteError};

/// When this many blocks in a row fail, they are not what is wrong.
pub const FAILURES_IN_A_ROW: usize = 4;

/// How a block failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The chip said so, or failed altogether.
    Chip(Error),
    /// The page at this offset came back wrong.
    Mismatch(u32),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Chip(error)
    }
}

/// The blocks that have failed since the last that worked.
#[derive(Default)]
pub(crate) struct Suspects(heapless::Vec<(Block, Failure), { FAILURES_IN_A_ROW - 1 }>);

impl Suspects {
    /// Takes in a block that has failed. It is an error if trying the next one is of no use.
    pub fn add(&mut self, chip: &dyn Chip, block: Block, failure: Failure) -> Result<(), WriteError> {
        match failure {
            Failure::Mismatch(offset) if block.0 == 0 => Err(Error::ProgramFailed(offset).into()),
            Failure::Chip(error @ (Error::EraseFailed(_) | Error::ProgramFailed(_))) if block.0 == 0 => {
                Err(error.into())
            }
            Failure::Mismatch(_) | Failure::Chip(Error::EraseFailed(_) | Error::ProgramFailed(_)) => {
                let first = self.0.first().map_or(block, |&(first, _)| first);
                self.0
                    .push((block, failure))
                    .or(Err(WriteError::KeepsFailing(chip.geometry().block_offset(first))))
            }
            Failure::Chip(error) => Err(error.into()),
        }
    }

    /// Another block has worked: marks the suspects, and returns how many there were.
    pub fn convict(&mut self, chip: &mut dyn Chip) -> Result<u32, WriteError> {
        let suspects = core::mem::take(&mut self.0);
        for &(block, _) in &suspects {
            mark_bad(chip, block)?;
        }
        Ok(suspects.len() as u32)
    }

    /// There is no other block to try. Only the chip's own word is then enough.
    pub fn convict_if_reported(&mut self, chip: &mut dyn Chip) -> Result<u32, WriteError> {
        for &(_, failure) in &self.0 {
            if let Failure::Mismatch(offset) = failure {
                return Err(WriteError::Mismatch(offset));
            }
        }
        self.convict(chip)
    }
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
    // Some chips take one program per page, so erase first. A worn block may fail at any of these steps
    // and take the mark all the same: only reading it back tells.
    match chip.condition(block)? {
        Condition::Good => _ = chip.erase(block),
        Condition::Doubtful => {}
        Condition::Bad => return Ok(()),
    }
    let mut mark = PageBuffer::erased();
    mark.spare_mut(geometry)[geometry.marker_offset()] = 0;
    for page in 0..MARKED_PAGES {
        let _ = chip.program(Page(geometry.first_page(block).0 + page), &mark);
        if chip.condition(block)? == Condition::Bad {
            return Ok(());
        }
    }
    Err(WriteError::WillNotMark(geometry.block_offset(block)))
}
