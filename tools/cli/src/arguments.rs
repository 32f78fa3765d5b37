//! Reads the values that several commands take.

use crate::files::{about, read};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use stepstone_fit::TRUSTED_KEY;

/// A hexadecimal address, with or without `0x`.
pub fn address(text: &str) -> Result<u32> {
    stepstone_io::number::hex(text.trim()).with_context(|| format!("{text:?} is not a hexadecimal address"))
}

/// The `NAME=VALUE` of `--set`.
pub fn setting(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// The key to trust, which is that of the `certificate` of `--trust` or is among the settings. It is taken out of them,
/// since a key needs more than saving.
pub fn take_key(settings: &mut Vec<(String, String)>, certificate: Option<&Path>) -> Result<Option<String>> {
    const LARGEST: u32 = 1 << 20;
    let set = settings.extract_if(.., |(name, value)| name == TRUSTED_KEY && !value.is_empty()).last();
    let Some(path) = certificate else { return Ok(set.map(|(_, key)| key)) };
    ensure!(set.is_none(), "--trust sets {TRUSTED_KEY}, so leave out one of the two");
    let key = stepstone_image::trusted_key(&read("--trust", path, LARGEST)?);
    key.map(Some).with_context(|| about("--trust", path))
}
