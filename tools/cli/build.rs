//! Builds both loaders, which the program carries inside it.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, process};

/// Everything that the loader is built from, relative to the workspace.
const SOURCES: [&str; 6] = ["boot", "crates", "src", "link.ld", "Cargo.toml", "Cargo.lock"];

fn main() {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", stepstone_build::workspace().join(source).display());
    }
    println!("cargo::rerun-if-env-changed=STEPSTONE_PORT");
    // A port can be anywhere, and cargo finds out quickly whether it has changed.
    if env::var("STEPSTONE_PORT").is_ok_and(|port| !port.is_empty()) {
        println!("cargo::rerun-if-changed=no such file");
    }
    if let Err(error) = write_loader() {
        eprintln!("{error}");
        process::exit(1);
    }
}

fn write_loader() -> Result<(), Box<dyn Error>> {
    let (directory, loaders) = (PathBuf::from(env::var("OUT_DIR")?), stepstone_build::loaders()?);
    fs::write(directory.join("stepstone.elf"), &loaders.small.elf)?;
    fs::write(directory.join("stepstone-full.elf"), &loaders.full.elf)?;
    Ok(fs::write(directory.join("stepstone-full.bin"), &loaders.file)?)
}
