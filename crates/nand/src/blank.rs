//! Telling erased pages from used ones. Bits flip in erased pages too.

use crate::{Block, Chip, Error, Geometry, Page, PageBuffer};

/// The data sheets allow one wrong bit in this many words.
const SECTOR_WORDS: usize = 512 / 4;
/// How many flips a page may gather in years of being erased, and how many of them one word.
const SCATTERED_BITS: u32 = 64;
const SCATTERED_BITS_IN_A_WORD: u32 = 3;

/// Whether a page has not been programmed since its block was erased.
pub fn is_erased(chip: &mut dyn Chip, page: Page) -> Result<bool, Error> {
    let mut found = PageBuffer::erased();
    chip.read_raw(page, &mut found)?;
    Ok(is_blank(&found, chip.geometry(), 1))
}

/// Whether no page of a block has been programmed, however long ago it was erased.
pub fn is_unused(chip: &mut dyn Chip, block: Block) -> Result<bool, Error> {
    let (geometry, mut found) = (chip.geometry(), PageBuffer::erased());
    for page in geometry.pages_of(block) {
        chip.read_raw(page, &mut found)?;
        if !has_only_scattered_bits(&found, geometry) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether each 512 bytes, and each 16 spare bytes, have at most `stray_bits` that are 0.
pub(crate) fn is_blank(page: &PageBuffer, geometry: Geometry, stray_bits: u32) -> bool {
    let sectors = page.data_words[..geometry.page_size() / 4].chunks(SECTOR_WORDS);
    let spares = page.spare_words[..geometry.spare_size() / 4].chunks(SECTOR_WORDS / 32);
    for words in sectors.chain(spares) {
        let mut zeros = 0;
        for &word in words {
            if word != u32::MAX {
                zeros += word.count_zeros();
                if zeros > stray_bits {
                    return false;
                }
            }
        }
    }
    true
}

/// Whether the page's few zeros lie far apart, as flips do and data does not.
pub(crate) fn has_only_scattered_bits(page: &PageBuffer, geometry: Geometry) -> bool {
    let mut zeros = 0;
    for words in
        [&page.data_words[..geometry.page_size() / 4], &page.spare_words[..geometry.spare_size() / 4]]
    {
        for &word in words {
            if word != u32::MAX {
                zeros += word.count_zeros();
                if word.count_zeros() > SCATTERED_BITS_IN_A_WORD || zeros > SCATTERED_BITS {
                    return false;
                }
            }
        }
    }
    true
}
