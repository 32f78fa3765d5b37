//! The files that the user names on the command line.

use anyhow::{Context, Result};
use std::fs::File;
use std::io;
use std::path::Path;
use stepstone_image::Input;

/// Opens the file of an option, unless it has more than `limit` bytes.
pub fn open(option: &str, path: &Path, limit: u32) -> Result<Input> {
    Input::open(path, limit).map_err(|error| match error {
        stepstone_image::Error::Io(error) => {
            anyhow::Error::from(error).context(format!("cannot read {}", path.display()))
        }
        _ => anyhow::Error::from(error).context(about(option, path)),
    })
}

/// Like [`open`], but gives the whole file.
pub fn read(option: &str, path: &Path, limit: u32) -> Result<Vec<u8>> {
    open(option, path, limit)?.read().with_context(|| format!("cannot read {}", path.display()))
}

/// What goes before a complaint about the file of an option.
pub fn about(option: &str, path: &Path) -> String {
    format!("{option} {}", path.display())
}

/// Makes or replaces a file, whole or not at all. Ctrl-C removes the half-written one, which may be a GiB.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    /// What a shell reports for a program that Ctrl-C ended.
    const INTERRUPTED: i32 = 130;
    ctrlc::set_handler(|| {
        stepstone_image::abandon_replacing();
        std::process::exit(INTERRUPTED);
    })?;
    stepstone_image::replace(path, write).map_err(|error| {
        // Any other error says what it is about.
        let is_bare = error.is::<io::Error>() && error.chain().len() == 1;
        if is_bare { error.context(format!("cannot write {}", path.display())) } else { error }
    })
}
