//! Reads the values that several commands take.

use crate::files::{about, read};
use anyhow::{Context, Result};
use std::path::Path;

/// A hexadecimal address, with or without `0x`.
pub fn address(text: &str) -> Result<u32> {
    stepstone_io::number::hex(text.trim()).with_context(|| format!("{text:?} is not a hexadecimal address"))
}

/// The `NAME=VALUE` of `--set`.
pub fn setting(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// The value of `trusted_key` for the certificate of `--trust`.
pub fn trusted_key(path: &Path) -> Result<String> {
    const LARGEST: u32 = 1 << 20;
    stepstone_image::trusted_key(&read("--trust", path, LARGEST)?).with_context(|| about("--trust", path))
}
