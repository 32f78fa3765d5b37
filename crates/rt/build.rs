//! Links every program that uses the runtime with `link.ld`, so that it needs no linker flags of its own.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (folder, script) in [("../..", "link.ld"), (".", "ram.ld"), (".", "weak.ld")] {
        fs::copy(format!("{folder}/{script}"), out.join(script))?;
        println!("cargo::rerun-if-changed={folder}/{script}");
    }
    println!("cargo::rustc-link-search={}", out.display());
    // Cargo passes libraries on to dependents, but not linker flags. A linker takes a "library"
    // that turns out to be text as a script.
    println!("cargo::rustc-link-lib=static:-bundle,+verbatim=link.ld");
    println!("cargo::metadata=include={}", fs::canonicalize("include")?.display());
    Ok(())
}
