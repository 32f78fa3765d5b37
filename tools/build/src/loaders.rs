//! The small loader and the full one.

use crate::firmware::{run, run_cargo};
use crate::{Error, Firmware, small, workspace};
use std::sync::OnceLock;
use stepstone_formats::program::loader::LoaderFile;
use stepstone_io::text::Shown;

/// Both loaders of one build.
pub struct Loaders {
    /// The one in block 0. Its flat image is `stepstone.bin`.
    pub small: Firmware,
    /// The one in the loader slots.
    pub full: Firmware,
    /// `stepstone-full.bin`, which holds both.
    pub file: Vec<u8>,
}

/// The loaders, built if need be the first time that this process asks.
pub fn loaders() -> Result<&'static Loaders, Error> {
    static BUILT: OnceLock<Loaders> = OnceLock::new();
    if let Some(built) = BUILT.get() {
        return Ok(built);
    }
    let target_dir = workspace().join("target/firmware/small");
    let selection = ["--package", "stepstone-loader", "--no-default-features", "--bin", "stepstone-small"];
    let small = run(small::cargo(&target_dir)?.args(selection), &target_dir)?.join("stepstone-small");
    let full =
        run_cargo(&["--package", "stepstone-loader", "--bin", "stepstone-full"])?.join("stepstone-full");
    let loaders = Loaders::new(Firmware::read(&small)?, Firmware::read(&full)?)?;
    Ok(BUILT.get_or_init(|| loaders))
}

impl Loaders {
    /// Joins two programs that were built together.
    pub fn new(small: Firmware, full: Firmware) -> Result<Self, Error> {
        let joined = LoaderFile::join(&small.flat, &full.flat).map_err(Shown)?;
        let file = joined.pieces(&joined.label_bytes()).collect::<Vec<_>>().concat();
        Ok(Self { small, full, file })
    }
}
