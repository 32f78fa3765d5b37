//! Sets barebox up from its own shell, as a user would.

use crate::conditions::{Conditions, KERNEL_OFFSET};
use crate::console::{COUNTDOWN, expect};
use anyhow::Result;
use stepstone_board_tests::Board;
use stepstone_formats::image::LINUX_ADDRESS;

/// Its settings are saved right after this many bytes, so a larger build would overwrite itself.
pub const ROOM: usize = 256 << 10;

/// The prompt's end, which is the current folder.
const PROMPT: &str = ":/ ";

/// As shipped, this script gives the kernel 1.5 MiB, and fails because the partitions before it exist already.
const PARTITIONS: &str = "/env/init/mtdparts-nand";
const KERNEL: &str = "/dev/nand0.kernel.bb";
const KERNEL_ROOM: usize = 5 << 20;

/// What barebox is given, and the command that loads it. Which is quickest depends on the build.
///
/// A uImage, or an Image packed as gzip, LZO or LZ4, takes it longer than the plain Image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    ZImageByBootm,
    ZImageByMemcpy,
    /// Read straight to its place.
    ImageByBootm,
    /// Read through a buffer that stays in the cache.
    ImageByMemcpy,
}

impl Form {
    pub const OF_ZIMAGE: [Self; 2] = [Self::ZImageByBootm, Self::ZImageByMemcpy];
    pub const OF_IMAGE: [Self; 2] = [Self::ImageByBootm, Self::ImageByMemcpy];

    pub fn name(self) -> &'static str {
        match self {
            Self::ZImageByBootm => "zImage by `bootm`",
            Self::ZImageByMemcpy => "zImage by `memcpy`",
            Self::ImageByBootm => "Image by `bootm`",
            Self::ImageByMemcpy => "Image by `memcpy`",
        }
    }

    /// The start-up script for a kernel of `length` bytes, in whole pages.
    fn script(self, length: usize) -> String {
        // Turning the console off spares the time that its last two lines take.
        const QUIET: &str = "cs0.active=";
        let (whole, address) = (partition(KERNEL_ROOM), format!("{LINUX_ADDRESS:#x}"));
        match self {
            Self::ZImageByBootm => format!("{whole}; {QUIET}; bootm {KERNEL}"),
            // It reads a file of unknown type to the end, so the partition ends with the kernel.
            Self::ImageByBootm => format!("{}; {QUIET}; bootm -f -a {address} {KERNEL}", partition(length)),
            Self::ZImageByMemcpy | Self::ImageByMemcpy => {
                format!("{whole}; {QUIET}; memcpy -s {KERNEL} 0 {address} {length}; bootu {address}")
            }
        }
    }
}

/// Leaves a new board ready to boot `kernel`, which barebox stores itself and so with its own ECC.
///
/// A start-up script that boots at once is quicker than the stock ones with a delay of 0.
pub fn install(board: &mut Board, conditions: Conditions, form: Form, kernel: &[u8]) -> Result<()> {
    prepare(board)?;
    let mut pages = kernel.to_vec();
    pages.resize(kernel.len().next_multiple_of(conditions.part.page_size()), 0xFF);
    board.put(LINUX_ADDRESS, &pages);
    let bootargs = conditions.bootargs.map(|line| format!("global linux.bootargs.base=\"{line}\"; "));
    let script = bootargs.unwrap_or_default() + &form.script(pages.len());
    enter(
        board,
        &[
            &format!("source {PARTITIONS}"),
            &format!("erase {KERNEL}"),
            &format!("memcpy -d {KERNEL} {LINUX_ADDRESS:#x} 0 {}", pages.len()),
            "mkdir -p /env/bin",
            &format!("echo -o /env/bin/init '{script}'"),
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
    let partitions = partition(KERNEL_ROOM);
    enter(board, &[&format!("echo -o {PARTITIONS} '{partitions}'"), "nv loglevel=3", "saveenv"])
}

fn partition(length: usize) -> String {
    format!("nand0.partitions=\"{length}@{KERNEL_OFFSET:#x}(nand0.kernel)\"")
}

fn enter(board: &mut Board, lines: &[&str]) -> Result<()> {
    lines.iter().try_for_each(|line| {
        board.send(format!("{line}\r"));
        expect(board, "\n").and_then(|()| expect(board, PROMPT))
    })
}
