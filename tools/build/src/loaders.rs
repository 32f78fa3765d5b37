//! The small loader and the full one.

use crate::firmware::{run, run_cargo};
use crate::{Error, Firmware, small, workspace};
use std::env;
use std::sync::OnceLock;
use stepstone_formats::program::loader::LoaderFile;
use stepstone_io::text::Shown;

/// The environment variable that names a port to build in place of the usual loaders. `make PORT=NAME` sets it.
const PORT: &str = "STEPSTONE_PORT";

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
    let loaders = match env::var(PORT).ok().filter(|port| !port.is_empty()) {
        Some(port) => Loaders::of_port(&port),
        None => Loaders::build("stepstone-loader", "stepstone"),
    }?;
    Ok(BUILT.get_or_init(|| loaders))
}

impl Loaders {
    /// Builds the port in the package `name`, whose programs are `name-small` and `name-full`.
    pub fn of_port(name: &str) -> Result<Self, Error> {
        Self::build(name, name)
    }

    fn build(package: &str, stem: &str) -> Result<Self, Error> {
        let [small, full] = ["small", "full"].map(|which| format!("{stem}-{which}"));
        let target_dir = workspace().join("target/firmware/small");
        let selection = ["--package", package, "--no-default-features", "--bin", &small];
        let small = run(small::cargo(&target_dir)?.args(selection), &target_dir)?.join(&small);
        let full = run_cargo(&["--package", package, "--bin", &full])?.join(&full);
        Self::new(Firmware::read(&small)?, Firmware::read(&full)?)
    }

    /// Joins two programs that were built together.
    pub fn new(small: Firmware, full: Firmware) -> Result<Self, Error> {
        let joined = LoaderFile::join(&small.flat, &full.flat).map_err(Shown)?;
        let file = joined.pieces(&joined.label_bytes()).collect::<Vec<_>>().concat();
        Ok(Self { small, full, file })
    }
}
