//! Sets barebox up from its own shell, as a user would.

use crate::console::expect;
use crate::loaders::{COUNTDOWN, Conditions, KERNEL_OFFSET};
use anyhow::Result;
use stepstone_board_tests::Board;
use stepstone_core::image::LINUX_ADDRESS;

/// Its settings are saved right after this many bytes, so a larger build would overwrite itself.
pub const ROOM: usize = 256 << 10;

/// The prompt's end, which is the current folder.
const PROMPT: &str = ":/ ";

/// As shipped, this script gives the kernel 1.5 MiB, and fails because the partitions before it exist already.
const PARTITIONS: &str = "/env/init/mtdparts-nand";
const KERNEL: &str = "/dev/nand0.kernel.bb";

/// Leaves a new board ready to boot `kernel`, which barebox stores itself and so with its own ECC.
///
/// A start-up script that boots at once is quicker than the stock ones with a delay of 0.
pub fn install(board: &mut Board, conditions: Conditions, kernel: &[u8]) -> Result<()> {
    prepare(board)?;
    let mut pages = kernel.to_vec();
    pages.resize(kernel.len().next_multiple_of(conditions.part.page_size()), 0xFF);
    board.put(LINUX_ADDRESS, &pages);
    enter(
        board,
        &[
            &format!("source {PARTITIONS}"),
            &format!("erase {KERNEL}"),
            &format!("memcpy -d {KERNEL} {LINUX_ADDRESS:#x} 0 {}", pages.len()),
            &format!("mkdir -p /env/bin; cp {PARTITIONS} /env/bin/init"),
            &format!("echo -a /env/bin/init 'bootm {KERNEL}'"),
            // Without this, a build that has no device-tree support refuses every kernel.
            "nv bootm.boot_atag=1",
            "saveenv",
        ],
    )
}

/// Takes a new board through its first boot, in which barebox writes its bad-block table, and saves quiet settings.
pub fn prepare(board: &mut Board) -> Result<()> {
    expect(board, COUNTDOWN)?;
    board.send(" ");
    expect(board, PROMPT)?;
    let partitions = format!("nand0.partitions=\"5M@{KERNEL_OFFSET:#x}(nand0.kernel)\"");
    enter(board, &[&format!("echo -o {PARTITIONS} '{partitions}'"), "nv loglevel=3", "saveenv"])
}

fn enter(board: &mut Board, lines: &[&str]) -> Result<()> {
    lines.iter().try_for_each(|line| {
        board.send(format!("{line}\r"));
        expect(board, "\n").and_then(|()| expect(board, PROMPT))
    })
}
