//! The small loader and the full one.

use crate::firmware::run_cargo;
use crate::{Error, Firmware};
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
    let folder = run_cargo(&["--package", "stepstone-loader", "--bins"])?;
    let read = |name| Firmware::read(&folder.join(name));
    let loaders = Loaders::new(read("stepstone-small")?, read("stepstone-full")?)?;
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
