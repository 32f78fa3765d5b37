//! The syntax of Linux's `mtdparts=ID:SIZE[@OFFSET][(NAME)][ro][lk],...[;ID:...]`.

use stepstone_formats::linux::command_line::number;
use stepstone_io::text::split_once;

/// One partition as it is written.
pub(super) struct Entry<'a> {
    /// `None` stands for `-`, the rest of the chip.
    pub size: Option<u32>,
    /// `None` means straight after the one before.
    pub offset: Option<u32>,
    pub name: &'a str,
}

/// The value without its optional `mtdparts=`.
pub(super) fn devices(value: &str) -> &str {
    let value = value.trim_ascii();
    value.strip_prefix("mtdparts=").unwrap_or(value)
}

/// The ID and the list of partitions of the first device with `nand` in its ID, or else of the last.
pub(super) fn nand_device(mut devices: &str) -> Option<(&str, &str)> {
    loop {
        let (device, rest) = split_once(devices, b';').unwrap_or((devices, ""));
        let (id, list) = split_once(device, b':')?;
        if rest.is_empty() || id.as_bytes().windows(4).any(|word| word.eq_ignore_ascii_case(b"nand")) {
            return Some((id, list));
        }
        devices = rest;
    }
}

/// Parses the first entry of a list, and returns it with the entries after it, if any.
pub(super) fn entry(list: &str) -> Option<(Entry<'_>, Option<&str>)> {
    let mut rest = list;
    let size = if skip(&mut rest, "-") { None } else { Some(number(&mut rest)?) };
    let offset = if skip(&mut rest, "@") { Some(number(&mut rest)?) } else { None };
    let mut name = "";
    if skip(&mut rest, "(") {
        (name, rest) = split_once(rest, b')')?;
    }
    skip(&mut rest, "ro");
    skip(&mut rest, "lk");
    let more = skip(&mut rest, ",");
    (more || rest.is_empty()).then_some((Entry { size, offset, name }, more.then_some(rest)))
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}
