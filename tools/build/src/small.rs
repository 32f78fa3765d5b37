//! How the small loader is compiled. It must fit block 0, so it does without what only helps to debug.
//!
//! | Left out | Effect |
//! |---|---|
//! | Unwind tables | its crash report has the registers, but no backtrace; gdb's repeats the first function that never returns |
//! | Panic handling | a panic is an undefined instruction, and is reported as one |
//! | The frame pointer | Thumb code gets one more of its eight registers |
//! | Twin functions | the linker keeps one of those with the same code, so gdb may show the other's name |
//! | The quick forms of `core`'s routines | the boot's own hot loops are not among them |

use crate::cargo::{INLINE_EARLY, bare_cargo};
use crate::{Error, TARGET, write_output};
use std::fs;
use std::path::Path;
use std::process::Command;

const FLAGS: [&str; 5] = [
    INLINE_EARLY,
    "-Cforce-unwind-tables=no",
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    "-Clink-arg=--icf=all",
];

/// `cargo build` for the small loader, with its output under `target_dir`.
pub(crate) fn cargo(target_dir: &Path) -> Result<Command, Error> {
    // No option turns the frame pointer off, so the compiler gets its own description of the target with that changed.
    let mut rustc = Command::new("rustc");
    rustc.env("RUSTC_BOOTSTRAP", "1").args([
        "-Zunstable-options",
        "--print=target-spec-json",
        "--target",
        TARGET,
    ]);
    let description = String::from_utf8_lossy(&rustc.output().map_err(Error::NoCompiler)?.stdout)
        .replace(r#""frame-pointer": "always""#, r#""frame-pointer": "may-omit""#);
    let target = target_dir.join(format!("{TARGET}.json"));
    if fs::read_to_string(&target).ok().as_ref() != Some(&description) {
        write_output(&target, description.as_bytes())?;
    }

    let mut cargo = bare_cargo("build", target_dir, &FLAGS)?;
    cargo.arg("-Zbuild-std-features=optimize_for_size,compiler-builtins-mem");
    cargo.args(["-Zjson-target-spec", "--target"]).arg(target);
    Ok(cargo)
}
