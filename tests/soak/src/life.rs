//! Everything that writes to the flash of a board in the field.

use crate::markers::is_skipped;
use crate::product::{self, Splash};
use crate::system::{Allowed, System, blocks_of, save};
use crate::{Bench, Cutter, Failure, Step};
use std::ops::RangeInclusive;
use stepstone_board_tests::{Board, geometry};
use stepstone_storage::partitions::settings_areas;

/// Takes a board through every step.
pub fn live(bench: &mut Bench, cutter: &mut Cutter) -> Result<(), Failure> {
    let board = &mut bench.board;
    let allowed = |systems: RangeInclusive<usize>| Allowed { systems, settings: 2..=2 };
    cutter.open_prompt(board);
    cutter.command(board, &save(2), Step::Save, &Allowed { systems: 1..=1, settings: 1..=2 })?;

    // With one copy on a bad block there is no second to lose.
    let part = board.nand().part();
    let shape = geometry(part);
    let copies = settings_areas(shape)
        .map(|area| first_good(board, shape.block_at(area.start).0..shape.block_at(area.end).0));
    if let [Some(first), Some(second)] = copies {
        for block in [first, second] {
            cutter.boot(&mut damaged(board, block), Step::Repair, &allowed(1..=1))?;
        }
    }

    if bench.is_product {
        board.download(&product::picture(1));
        cutter.splashes = &[Splash::Old, Splash::None, Splash::New];
        cutter.command(board, "install splash", Step::Splash, &allowed(1..=1))?;
        cutter.splashes = &[Splash::New];
    }

    board.download(System(2).root(part));
    cutter.command(board, "install -f root", Step::Install, &allowed(1..=1))?;
    board.download(&bench.update);
    cutter.command(board, "install kernel", Step::Install, &allowed(1..=2))?;

    let kernel_b = first_good(board, blocks_of(2, shape.block_size())).ok_or("slot B has no good block")?;
    // These kernels are so small that a doubtful block before it may still hold all of the old one.
    let blocks = blocks_of(2, shape.block_size()).start..=kernel_b;
    let mut without_kernel = blocks.fold(board.clone(), |board, block| damaged(&board, block));
    cutter.boot(&mut without_kernel, Step::Rollback, &allowed(1..=1))?;

    // Two cuts can cost two tries, so only the first trial is sure to reach the new system.
    cutter.boot(board, Step::Trial, &allowed(2..=2))?;
    let mut confirmed = board.clone();
    cutter.open_prompt(&mut confirmed);
    cutter.command(&mut confirmed, "slot confirm", Step::Confirm, &allowed(2..=2))?;
    cutter.boot(&mut confirmed, Step::Confirm, &allowed(2..=2))?;

    for _ in 0..2 {
        cutter.boot(board, Step::Trial, &allowed(1..=2))?;
    }
    cutter.boot(board, Step::Rollback, &allowed(1..=1))
}

fn first_good(board: &Board, mut blocks: std::ops::Range<u32>) -> Option<u32> {
    blocks.find(|&block| !is_skipped(board.nand(), block, true))
}

/// A copy of the board in which a block's first page is beyond repair.
fn damaged(board: &Board, block: u32) -> Board {
    let (mut board, page) = (board.clone(), block * board.nand().part().pages_per_block());
    let mut raw = board.nand().page(page);
    raw[100..104].iter_mut().for_each(|byte| *byte ^= 0x35);
    raw[200] ^= 0x03;
    board.nand_mut().set_page(page, &raw);
    board
}
