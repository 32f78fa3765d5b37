//! Every mix of chip, kernel, root and layout, one after another.

use super::{Field, FileSystem, KernelForm, Ordeal, Payload};
use crate::Failure;
use stepstone_sim::NandPart;

/// A board with real files, as its seed picks it.
#[derive(Clone, Copy, Debug)]
pub struct Mix {
    part: NandPart,
    kernel: KernelForm,
    root: FileSystem,
    two_slots: bool,
    seed: u64,
}

impl Mix {
    /// Any this many seeds in a row give each mix once.
    pub const COUNT: u64 = 5 * 3 * 2;

    /// The mix for a seed.
    pub fn of(seed: u64) -> Self {
        use {FileSystem::*, KernelForm::*};
        let (small, large) = (NandPart::K9F1208, NandPart::K9F1G08);
        let flash = [(small, Jffs2), (large, Ubi), (large, Yaffs2), (small, Ubi), (large, Jffs2)];
        let (part, root) = flash[(seed % 5) as usize];
        Self { part, kernel: [ZImage, Image, Lz4][(seed % 3) as usize], root, two_slots: seed % 2 == 1, seed }
    }

    /// Puts the board through an ordeal, with `cuts` at each end of a job and as many between, and counts them.
    pub fn endure(self, ordeal: Ordeal, cuts: usize, loader: Option<&[u8]>) -> Result<u64, Failure> {
        let Self { part, kernel, root, two_slots, seed } = self;
        let systems = &Payload::real(&stepstone_build::workspace().join("build/linux"), kernel, root, part)?;
        // UBI needs blocks in reserve, so it cannot fill its partition.
        let is_full = root != FileSystem::Ubi;
        Field { part, systems, two_slots, is_full, loader, cuts, seed }.endure(ordeal)
    }
}
