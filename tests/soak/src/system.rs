//! The systems that are installed, and how to tell which one has booted.

use crate::Failure;
use crate::markers::is_skipped;
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use stepstone_board_tests::{Entry, geometry, kernels};
use stepstone_sim::{NandArray, NandPart};

const FIRST_PARTITION: u32 = 0x6_0000;
/// Each kernel and root has this many blocks, so that it can lose two to defects and two to worn markers.
pub(crate) const BLOCKS: u32 = 6;
/// Lies between the two settings that are watched, so that they are in different pages.
pub(crate) const FILLER: (&str, usize) = ("filler", 600);

/// A kernel and the root that belongs to it. Slot B starts with version 0, A with 1, and the update is 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct System(pub usize);

impl System {
    /// Its kernel.
    pub fn kernel(self) -> Vec<u8> {
        Self::probe(2500 + 4 * self.0)
    }

    /// A probe that stops before it prints, since waiting for the UART is slow to simulate.
    pub(crate) fn probe(length: usize) -> Vec<u8> {
        const WAIT_FOR_EVER: [u32; 2] = [0xEE07_3F90, 0xEAFF_FFFD];
        let mut kernel = kernels::zimage(length);
        kernel[16..24].copy_from_slice(&kernels::words(&WAIT_FOR_EVER));
        kernel
    }

    /// Its root. The update's spans two blocks.
    pub fn root(self, part: NandPart) -> &'static [u8] {
        static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| kernels::noise(1 << 18));
        let length = if self.0 == 2 { geometry(part).block_size() as usize + 100 } else { 2200 };
        &NOISE[self.0..][..length]
    }
}

/// The two settings that show a generation, as names and values.
pub(crate) fn settings(generation: u32) -> [(&'static str, String); 2] {
    [
        ("bootargs", format!("root=/dev/mtdblock1 generation={generation}")),
        ("machid", format!("{generation:x}")),
    ]
}

/// The command that saves a generation of the settings.
pub(crate) fn save(generation: u32) -> String {
    settings(generation).map(|(name, value)| format!("setenv {name} {value}; ")).concat() + "saveenv"
}

/// Four small partitions, so that erasing them is quick: `kernel_a`, `root_a`, `kernel_b`, `root_b`. The full
/// loader and the splash come after them.
pub(crate) fn mtdparts(block_size: u32) -> String {
    let size = BLOCKS * block_size;
    format!(
        "nand:{size}@{FIRST_PARTITION}(kernel_a),{size}(root_a),{size}(kernel_b),{size}(root_b),1m(loader_slots),256k(splash)"
    )
}

/// The blocks of the partition that Linux calls mtd`index`.
pub(crate) fn blocks_of(index: u32, block_size: u32) -> std::ops::Range<u32> {
    let first = FIRST_PARTITION / block_size + index * BLOCKS;
    first..first + BLOCKS
}

/// What a boot may end on.
#[derive(Clone, Debug)]
pub struct Allowed {
    /// Versions of the system.
    pub systems: RangeInclusive<usize>,
    /// Generations of the settings.
    pub settings: RangeInclusive<u32>,
}

impl Allowed {
    /// Checks that a whole kernel runs with its own whole root and settings of one generation, and says which.
    pub(crate) fn judge(&self, entry: &Entry, nand: &NandArray) -> Result<(System, u32), Failure> {
        let (line, generation) = (entry.command_line(), entry.registers[1]);
        if !self.settings.contains(&generation) || !line.contains(&format!(" generation={generation} ")) {
            return Err(format!(
                "the settings are neither all old nor all new: machine {generation}, `{line}`"
            ));
        }
        let system = self.systems.clone().map(System).find(|system| entry.runs(&system.kernel()));
        let system = system.ok_or(format!("the kernel is none of versions {:?}", self.systems))?;
        if root(entry, nand) != Some(system) {
            return Err(format!("the root is not whole, or not that of {system:?}"));
        }
        Ok((system, generation))
    }
}

/// Whose root the command line names, if the partition holds all of it and nothing else.
pub(crate) fn root(entry: &Entry, nand: &NandArray) -> Option<System> {
    let index = entry.command_line().strip_prefix("root=/dev/mtdblock")?.split(' ').next()?.parse().ok()?;
    let (part, erased) = (nand.part(), [0xFF; 32]);
    let holds = |system: &System| {
        let mut good = blocks_of(index, geometry(part).block_size())
            .filter(|&block| !is_skipped(nand, block, system.0 == 2));
        let mut pieces = system.root(part).chunks(geometry(part).block_size() as usize);
        let all_match = good.all(|block| {
            let mut pages = pieces
                .next()
                .unwrap_or(&erased)
                .chunks(part.page_size())
                .zip(block * part.pages_per_block()..);
            pages.all(|(wanted, page)| nand.page(page).starts_with(wanted))
        });
        all_match && pieces.next().is_none()
    };
    (0..3).map(System).find(holds)
}
