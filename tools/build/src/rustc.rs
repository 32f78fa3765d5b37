//! Lets plain, stable `cargo build` compile a crate outside the checkout.
//!
//! Nobody ships `core` for ARMv4T, and stable cargo cannot be told in a file to build it. But it can
//! be told to run the compiler through a wrapper, and that can supply a `core` built once before.

use crate::cargo::{INLINE_EARLY, output_of, rustflags};
use crate::{Error, TARGET, cargo, rust_src};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// The stage must fit 4 KiB and call nothing, so the crates that make it up ignore the user's profile.
const STAGE_CRATES: [&str; 6] = [
    "stepstone_boot",
    "stepstone_hal",
    "stepstone_nand",
    "stepstone_formats",
    "stepstone_fast",
    "stepstone_io",
];
const STAGE_FLAGS: [&str; 5] =
    ["-Copt-level=z", "-Cdebug-assertions=off", "-Coverflow-checks=off", "-Ccodegen-units=1", INLINE_EARLY];

const MANIFEST: &str = r#"
package = { name = "empty", edition = "2024" }
lib = { path = "lib.rs" }
workspace = {}
profile.firmware = { inherits = "release", opt-level = "z", debug = true, panic = "abort" }
"#;

/// The command to run for cargo's call of `rustc` with `arguments`.
pub fn wrapped_rustc(rustc: &Path, arguments: &[OsString]) -> Result<Command, Error> {
    let has =
        |option: &str, value: &str| arguments.windows(2).any(|pair| pair[0] == option && pair[1] == value);
    let mut command = Command::new(rustc);
    command.args(arguments);
    // Cargo also calls the compiler just to ask it questions, under this name.
    if has("--target", TARGET) && !has("--crate-name", "___") {
        let library = rust_src::library()?;
        command.arg("-L").arg(prebuilt_core(&library)?).args(rustflags(&library));
        if STAGE_CRATES.iter().any(|name| has("--crate-name", name)) {
            // Only these crates get an unstable flag; the user's own stay on stable Rust.
            command.args(STAGE_FLAGS).env("RUSTC_BOOTSTRAP", "1");
        }
    }
    Ok(command)
}

/// A folder with `core`, `alloc` and `compiler_builtins` for this compiler, built the first time.
fn prebuilt_core(library: &Path) -> Result<PathBuf, Error> {
    let compiler = rust_src::rustc(&["--version"])?.replace(['(', ')'], "").replace(' ', "-");
    let folder = rust_src::cache().join(format!("libraries-{compiler}"));
    let failed = |error| Error::File(folder.clone(), error);
    // Cargo runs several compilers at once. One builds, and the others wait for it.
    fs::create_dir_all(rust_src::cache()).map_err(failed)?;
    let lock = fs::File::create(rust_src::cache().join("lock")).map_err(failed)?;
    lock.lock().map_err(failed)?;
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(rust_src::cache()).map_err(failed)?;
        fs::write(scratch.path().join("Cargo.toml"), MANIFEST).map_err(failed)?;
        fs::write(scratch.path().join("lib.rs"), "#![no_std]").map_err(failed)?;
        // Both machine code and bitcode, so that it links with and without LTO.
        let flags = [&rustflags(library)[..], &["-Cembed-bitcode=yes".to_owned()]].concat().join("\x1F");
        let mut cargo = cargo("build", scratch.path())?;
        cargo.current_dir(&scratch).env("CARGO_ENCODED_RUSTFLAGS", flags).env("RUSTC_WRAPPER", "");
        // The user's own build folder, if any, is locked by the cargo that is waiting for us.
        cargo.env("CARGO_BUILD_BUILD_DIR", scratch.path()).arg("--message-format=json-render-diagnostics");
        keep(&output_of(&mut cargo)?, &scratch.path().join("kept"), &folder).map_err(failed)?;
    }
    Ok(folder)
}

/// Puts the board's libraries that cargo's `messages` name in `folder`, all or none. Only cargo knows where in its
/// own folders they are.
fn keep(messages: &[u8], staging: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir(staging)?;
    for message in serde_json::Deserializer::from_slice(messages).into_iter::<serde_json::Value>() {
        let message = message?;
        let files = message["filenames"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
        for file in files.map(Path::new).filter(|file| file.iter().any(|part| part == TARGET)) {
            fs::copy(file, staging.join(file.file_name().unwrap_or_default()))?;
        }
    }
    fs::rename(staging, folder)
}
