//! The one place that knows how to call cargo for the board.

use crate::{Error, rust_src};
use std::env;
use std::path::Path;
use std::process::Command;

/// Thumb keeps the image small; hot loops ask for ARM code themselves.
pub const TARGET: &str = "thumbv4t-none-eabi";

/// LLVM will not inline Thumb code into an ARM function, not even `read_volatile`; this comes before it.
pub(crate) const INLINE_EARLY: &str = "-Zinline-mir=yes";

/// SHA-256 and RSA are several times quicker as ARM code, with its barrel shifter and its long multiply. These crates
/// cannot ask for it by themselves.
const ARM_CRATES: [&str; 3] = ["sha2", "crypto-bigint", "stepstone-fit"];

/// The root of the Stepstone checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this package is tools/build")
}

/// `cargo SUBCOMMAND` for the board, with its output under `target_dir`.
pub fn cargo(subcommand: &str, target_dir: &Path) -> Result<Command, Error> {
    let mut cargo = bare_cargo(subcommand, target_dir, &[INLINE_EARLY])?;
    cargo.args(["--target", TARGET, "-Zprofile-rustflags"]);
    for name in ARM_CRATES {
        // The cap silences a warning that the feature is unstable. These crates are linted for the host.
        let flags = r#"["-Ctarget-feature=-thumb-mode", "--cap-lints=allow"]"#;
        cargo.arg("--config").arg(format!("profile.firmware.package.{name}.rustflags={flags}"));
    }
    Ok(cargo)
}

/// What every build for the board shares. `flags` are for the compiler, and the caller names the target.
pub(crate) fn bare_cargo(subcommand: &str, target_dir: &Path, flags: &[&str]) -> Result<Command, Error> {
    let library = rust_src::library()?;
    let mut cargo = Command::new("cargo");
    cargo
        // A build script inherits settings that are meant for the host.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags(&library).join("\x1F") + "\x1F" + &flags.join("\x1F"))
        .current_dir(workspace())
        // The target is tier 3, so `core` is built from source, which stable cargo allows only so.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", library)
        .args([subcommand, "-Zbuild-std=core,alloc", "--profile", "firmware", "--target-dir"])
        .arg(target_dir);
    Ok(cargo)
}

/// Runs `cargo`, and returns its standard output.
pub(crate) fn output_of(cargo: &mut Command) -> Result<Vec<u8>, Error> {
    let output = cargo.output().map_err(Error::NoCompiler)?;
    if !output.status.success() {
        return Err(Error::Build(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    Ok(output.stdout)
}

/// Unwind tables for backtraces, and source paths that are the same on every machine.
pub(crate) fn rustflags(library: &Path) -> [String; 3] {
    let home =
        env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap_or_default().join(".cargo"), Into::into);
    [
        "-Cforce-unwind-tables=yes".to_owned(),
        format!("--remap-path-prefix={}=/rust/library", library.display()),
        format!("--remap-path-prefix={}=/cargo", home.display()),
    ]
}
