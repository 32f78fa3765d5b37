//! Which blocks hold a file, judged by their markers.

use stepstone_board_tests::geometry;
use stepstone_sim::NandArray;

/// Whether the writer of a file stepped over a block. The board reads its markers, and so sees their wear. An image
/// was made before any wear, and what that does to a root which is there is Linux's affair.
pub(crate) fn is_skipped(nand: &NandArray, block: u32, is_by_board: bool) -> bool {
    if !is_by_board {
        return nand.is_marked_bad(block);
    }
    let part = nand.part();
    // Wear is not stored, so it takes a read to see it.
    let (mut nand, mut raw) = (nand.clone(), vec![0; part.raw_page_size()]);
    (0..2).any(|page| {
        nand.sense(block * part.pages_per_block() + page, &mut raw, &mut fastrand::Rng::with_seed(0));
        raw[part.page_size() + geometry(part).marker_offset()] != 0xFF
    })
}
