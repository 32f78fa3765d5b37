//! A flat program on the command line, as `FILE` or `FILE@ADDRESS`.

use crate::{arguments, files};
use anyhow::{Context, Result};
use std::path::Path;
use stepstone_image::BOOT_RAM;
use stepstone_io::text::Shown;
use stepstone_storage::install::program::{USUAL_ADDRESS, header};

/// The program as a file that installs as a kernel does, and then starts by itself.
pub fn as_kernel(argument: &Path) -> Result<Vec<u8>> {
    let split = argument.to_str().filter(|_| !argument.exists()).and_then(|text| text.rsplit_once('@'));
    let (path, address) = match split {
        Some((path, address)) => (Path::new(path), arguments::address(address)?),
        None => (argument, USUAL_ADDRESS),
    };
    let file = files::read("program", path, BOOT_RAM.len())?;
    let header = header(&file, address, BOOT_RAM.start..BOOT_RAM.end)
        .map_err(Shown)
        .with_context(|| path.display().to_string())?;
    Ok([&header[..], &file].concat())
}
