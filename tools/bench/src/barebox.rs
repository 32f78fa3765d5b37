//! Sets barebox up from its own shell, as a user would.

use crate::console::expect;
use crate::loaders::{Conditions, KERNEL_OFFSET};
use anyhow::Result;
use stepstone_board_tests::Board;
use stepstone_core::image::LINUX_ADDRESS;

/// How the line that offers to stop the boot ends.
pub const COUNTDOWN: &str = "autoboot";

/// Its settings are saved right after this many bytes, so a larger build would overwrite itself.
pub const ROOM: usize = 256 << 10;

/// The prompt's end, which is the current folder.
const PROMPT: &str = ":/ ";

/// Its own script for the partitions gives the kernel 1.5 MiB, and fails because the others exist already.
const PARTITIONS: &str = "/env/init/mtdparts-nand";
const KERNEL: &str = "/dev/nand0.kernel.bb";

/// Leaves a new board ready to boot `kernel` with no delay.
///
/// barebox writes its bad-block table in this first boot. It stores the kernel itself, so with its own ECC.
pub fn install(board: &mut Board, conditions: Conditions, kernel: &[u8]) -> Result<()> {
    expect(board, COUNTDOWN)?;
    board.send(" ");
    expect(board, PROMPT)?;
    let mut pages = kernel.to_vec();
    pages.resize(kernel.len().next_multiple_of(conditions.part.page_size()), 0xFF);
    board.put(LINUX_ADDRESS, &pages);
    for line in [
        format!("echo -o {PARTITIONS} 'nand0.partitions=\"5M@{KERNEL_OFFSET:#x}(nand0.kernel)\"'"),
        format!("source {PARTITIONS}"),
        format!("erase {KERNEL}"),
        format!("memcpy -d {KERNEL} {LINUX_ADDRESS:#x} 0 {}", pages.len()),
        // Without `boot_atag`, a build that has no device-tree support refuses every kernel.
        "nv boot.default=nand autoboot_timeout=0 bootm.boot_atag=1".to_owned(),
        "saveenv".to_owned(),
    ] {
        board.send(format!("{line}\r"));
        expect(board, "\n")?;
        expect(board, PROMPT)?;
    }
    Ok(())
}
