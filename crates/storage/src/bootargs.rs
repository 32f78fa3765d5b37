//! Linux's command line: `bootargs`, and what only the loader knows.

use crate::partitions::{Role, Table};
use crate::settings::Settings;
use crate::slots::Attempt;
use stepstone_io::number::decimal;
use stepstone_io::text::split_once;
use ufmt::{uWrite, uwrite};

/// How long a system on trial has to take over the watchdog, unless `trial_seconds` says otherwise.
const DEFAULT_TRIAL_SECONDS: u32 = 60;

/// The ways of naming a root partition, each with the form that takes its number.
const ROOT_ARGUMENTS: [(&str, &str); 4] = [
    ("root=/dev/mtdblock", "root=/dev/mtdblock"),
    ("root=mtd:", "root=mtd"),
    ("root=mtd", "root=mtd"),
    ("ubi.mtd=", "ubi.mtd="),
];

/// Writes the command line: `bootargs`, then the partitions unless it has its own `mtdparts=`.
///
/// For a slot, an argument that names a root partition is made to name the slot's, and `rauc.slot` is added.
/// With `silent`, Linux gets no console, unless `silent_linux` says otherwise.
/// For a trial, Linux is told to leave the watchdog running, which by default it stops.
pub fn write<W: uWrite + ?Sized>(
    settings: &Settings,
    table: &Table,
    attempt: Option<Attempt>,
    out: &mut W,
) -> Result<(), W::Error> {
    let bootargs = settings.get("bootargs").unwrap_or("").trim_ascii();
    // What follows a lone `--` is for init, so additions go before it.
    let (mut rest, mut has_mtdparts) = (bootargs, false);
    let root = attempt.and_then(|attempt| table.of_slot(Role::Root, attempt.slot));
    let is_silent = match settings.get("silent_linux") {
        Some("yes") => true,
        Some("no") => false,
        _ => settings.get("silent").is_some(),
    };
    while !rest.is_empty() {
        let (word, after) = split_once(rest, b' ').unwrap_or((rest, ""));
        if word == "--" {
            break;
        }
        has_mtdparts |= word.starts_with("mtdparts=");
        match root.zip(root_argument(word, table)) {
            Some(((index, _), (prefix, options))) => uwrite!(out, "{}{}{} ", prefix, index as u32, options)?,
            None if is_silent && word.starts_with("console=") => {}
            None => uwrite!(out, "{} ", word)?,
        }
        rest = after;
    }
    if is_silent {
        out.write_str("console= ")?;
    }
    let mut space = "";
    if !has_mtdparts {
        table.kernel_argument().iter().try_for_each(|piece| out.write_str(piece))?;
        space = " ";
    }
    if let Some(attempt) = attempt {
        uwrite!(out, "{}rauc.slot={}", space, attempt.slot.letter())?;
        space = " ";
        if attempt.is_trial() {
            let seconds = settings.decimal("trial_seconds").unwrap_or(DEFAULT_TRIAL_SECONDS);
            uwrite!(out, " s3c2410_wdt.tmr_atboot=1 watchdog.open_timeout={}", seconds)?;
        }
    }
    if rest.is_empty() { Ok(()) } else { uwrite!(out, "{}{}", space, rest) }
}

/// If `word` names a root partition: what goes before its number, and what after.
fn root_argument<'a>(word: &'a str, table: &Table) -> Option<(&'static str, &'a str)> {
    let (value, prefix) =
        ROOT_ARGUMENTS.iter().find_map(|&(form, numbered)| Some((word.strip_prefix(form)?, numbered)))?;
    let name = split_once(value, b',').map_or(value, |(name, _)| name);
    let area = match decimal(name) {
        Some(index) => table.partitions().get(index as usize)?.area,
        None => table.find(name).ok()?,
    };
    (area.role == Role::Root).then_some((prefix, value.get(name.len()..)?))
}
