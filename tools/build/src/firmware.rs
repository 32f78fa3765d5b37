//! A built program.

use crate::cargo::output_of;
use crate::{Error, TARGET, WeakKind, cargo, flatten, symbol, weak_symbols, workspace};
use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use stepstone_formats::program::STEPPING_STONE;

/// The hooks whose defaults drive the Mini2440's own pins and chips.
const BOARD_SPECIFIC: [&str; 3] = ["TIMING", "LEDS", "early_init"];

/// A program for the board.
#[derive(Clone)]
pub struct Firmware {
    /// The ELF file, with symbols and debug information.
    pub elf: Vec<u8>,
    /// The sealed flat image.
    pub flat: Vec<u8>,
}

/// A program of `examples/`, built if need be.
pub fn example(name: &str) -> Result<Firmware, Error> {
    build("stepstone-examples", name)
}

/// A program of any package in the workspace, built if need be the first time that this process asks.
pub fn build(package: &str, program: &str) -> Result<Firmware, Error> {
    static BUILT: Mutex<BTreeMap<String, Firmware>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(match built.entry(format!("{package}/{program}")) {
        Entry::Occupied(entry) => entry.get().clone(),
        Entry::Vacant(entry) => {
            let folder = run_cargo(&["--package", package, "--bin", program])?;
            entry.insert(Firmware::read(&folder.join(program))?).clone()
        }
    })
}

/// Builds what `selection` names, and returns the folder of the ELF files.
pub(crate) fn run_cargo(selection: &[&str]) -> Result<PathBuf, Error> {
    let target_dir = workspace().join("target/firmware");
    run(cargo("build", &target_dir)?.args(selection), &target_dir)
}

/// Runs a cargo command that builds into `target_dir`, and returns the folder of the ELF files.
pub(crate) fn run(cargo: &mut Command, target_dir: &Path) -> Result<PathBuf, Error> {
    output_of(cargo)?;
    Ok(target_dir.join(TARGET).join("firmware"))
}

impl Firmware {
    /// Reads an ELF file and flattens it.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let elf = fs::read(path).map_err(|error| Error::File(path.to_owned(), error))?;
        Ok(Self { flat: flatten(&elf)?, elf })
    }

    /// The value of a symbol, such as one of `link.ld`'s.
    pub fn symbol(&self, name: &str) -> Option<u32> {
        symbol(&self.elf, name)
    }

    /// Lines on its size, the room left, the hooks that are still defaults, and those that a port has missed.
    pub fn summary(&self) -> Result<String, Error> {
        let stage = self.symbol("__stage_bytes").ok_or(Error::NotOnRuntime)? as usize;
        let mut text = format!("{} bytes", self.flat.len());
        if let Some(limit) = self.symbol("__option_flash_limit") {
            write!(text, ", {} left of {} KiB", limit as usize - self.flat.len(), limit >> 10).ok();
        }
        write!(text, "; stage {stage} bytes, {} left", STEPPING_STONE.saturating_sub(stage)).ok();

        let hooks = weak_symbols(&self.elf)?.into_iter().filter(|weak| weak.kind == WeakKind::Hook);
        let defaults: Vec<_> = hooks.filter(|hook| !hook.overridden).map(|hook| hook.name).collect();
        write!(
            text,
            "\n  default hooks: {}",
            if defaults.is_empty() { "none".into() } else { defaults.join(" ") }
        )
        .ok();
        if !defaults.contains(&"BOARD_NAME") {
            for hook in BOARD_SPECIFIC.iter().filter(|hook| defaults.contains(hook)) {
                write!(text, "\n  warning: this port must supply {hook}, whose default is for the Mini2440")
                    .ok();
            }
        }
        Ok(text)
    }
}

/// Writes a file that can be made again, and its folder if need be.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, bytes)).map_err(|error| Error::File(path.to_owned(), error))
}
