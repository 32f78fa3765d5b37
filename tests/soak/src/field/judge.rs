//! What a board boots, judged from outside: by the bytes in RAM, and the root that the command line names.

use super::cuts::{Cuts, PATIENCE};
use super::{Payload, Systems};
use crate::Failure;
use crate::markers::is_skipped;
use crate::moment::explain;
use stepstone_board_tests::{Board, geometry};
use stepstone_shell::PROMPT;
use stepstone_sim::{Stop, Until};
use stepstone_storage::partitions::Table;

const STARTING: &str = "Starting Linux at ";
/// Where the loader puts the ATAGs, and how far they may go.
const TAGS: (u32, usize) = (0x3000_0100, 2048);
/// Where the Image within the reference zImage starts.
const UNPACKED_ENTRY: u32 = 0x3000_8000;

/// How a boot may end. Linux starting on anything else is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The whole kernel of this version, with its whole root.
    System(usize),
    /// The old kernel and the new root, both whole, as between the two installs with one slot.
    NewRoot,
    /// Linux is not started.
    Prompt,
}

/// The address that a sound board starts its kernel at. The log gives it only when the kernel is running already.
pub(super) fn entry_address(mut board: Board) -> Result<u32, Failure> {
    board.wait_for(STARTING);
    let line = board.wait_for("\n");
    line.get(..8).and_then(|word| u32::from_str_radix(word, 16).ok()).ok_or(format!("no address in `{line}`"))
}

/// Switches a board off and on, and runs it as far as the kernel's first instruction. That is at `entry`,
/// unless the kernel was taken out of its zImage.
pub(super) fn boot(
    board: &mut Board,
    systems: &Systems,
    entry: u32,
    cuts: &mut Cuts,
) -> Result<Outcome, Failure> {
    board.power_cycle();
    board.set_baud(None);
    board.take_output();
    let until = Until::after(PATIENCE).pc(entry).pc(UNPACKED_ENTRY).text(PROMPT);
    let Stop::Pc(entered) = cuts.run_to(board, until)? else { return Ok(Outcome::Prompt) };
    let runs = |code: &Vec<u8>| board.memory(entered, code.len()) == *code;
    let kernel = systems.iter().position(|system| runs(&system.code) || system.unpacked.iter().any(runs));
    let blocks = root_blocks(board).ok_or_else(|| explain(board, "the command line names no root"))?;
    match (kernel, (0..2).find(|&version| holds(board, blocks.clone(), &systems[version], version == 1))) {
        (None, _) => Err(explain(board, "a corrupt kernel starts")),
        (_, None) => Err(explain(board, "Linux starts on a root that is not whole")),
        (Some(0), Some(1)) => Ok(Outcome::NewRoot),
        (Some(kernel), Some(root)) if kernel == root => Ok(Outcome::System(kernel)),
        _ => Err(explain(board, "the new kernel starts on the old root")),
    }
}

/// The blocks of the partition that Linux is told to mount.
fn root_blocks(board: &Board) -> Option<std::ops::Range<u32>> {
    let tags = String::from_utf8_lossy(&board.memory(TAGS.0, TAGS.1)).into_owned();
    let value = |name: &str| tags.split_once(name)?.1.split([' ', '\0']).next();
    let shape = geometry(board.nand().part());
    let table = Table::parse(value("mtdparts=")?, shape).ok()?;
    let area = table.partitions().get(value("root=/dev/mtdblock")?.parse::<usize>().ok()?)?.area;
    Some(area.start / shape.block_size()..area.end / shape.block_size())
}

/// Whether Linux finds the whole root in these blocks, and no other data. The last may be half erased.
fn holds(board: &Board, blocks: std::ops::Range<u32>, system: &Payload, is_new: bool) -> bool {
    let (nand, part) = (board.nand(), board.nand().part());
    let (mut wanted, last) = (system.root_pages(part), blocks.end - 1);
    let all_match = blocks.filter(|&block| !is_skipped(nand, block, is_new)).all(|block| {
        (block * part.pages_per_block()..(block + 1) * part.pages_per_block()).all(|page| {
            let found = nand.page(page);
            match wanted.next() {
                Some(data) => is_repairable(data, &found),
                None => block == last || is_repairable(&vec![0xFF; part.page_size()], &found),
            }
        })
    });
    all_match && wanted.next().is_none()
}

/// A cut at the very end of a write may leave a bit for the ECC.
fn is_repairable(wanted: &[u8], found: &[u8]) -> bool {
    let flips = |(a, b): (&[u8], &[u8])| a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>();
    found.starts_with(wanted) || wanted.chunks(256).zip(found.chunks(256)).all(|step| flips(step) <= 1)
}

/// How many blocks have a mark that was written, rather than a flipped bit.
pub(super) fn firmly_marked(board: &Board) -> usize {
    (0..board.nand().part().blocks()).filter(|&block| board.nand().is_marked_bad(block)).count()
}
