//! Linux's command line: `bootargs`, and what only the loader knows.

use crate::partitions::{Area, Role, Table};
use crate::settings::Settings;
use crate::settings::chosen;
use crate::slots::Attempt;
use stepstone_formats::linux::command_line::value;
use stepstone_io::number::{decimal, hex};
use stepstone_io::text::split_once;
use ufmt::{uWrite, uwrite};

/// How long a system on trial has to take over the watchdog, unless `trial_seconds` says otherwise.
const DEFAULT_TRIAL_SECONDS: u32 = 60;

/// The ways of naming a partition, each with the form that takes its number. The first that fits counts.
const FORMS: [(&str, &str); 7] = [
    ("root=/dev/mtdblock/", "root=/dev/mtdblock/"),
    ("root=/dev/mtdblock", "root=/dev/mtdblock"),
    ("root=mtd:", "root=mtd"),
    ("root=mtd", "root=mtd"),
    (BY_DEVICE_NUMBER, BY_DEVICE_NUMBER),
    ("ubi.mtd=/dev/mtd", FOR_UBI),
    (FOR_UBI, FOR_UBI),
];
const FOR_UBI: &str = "ubi.mtd=";
/// `/dev/mtdblock` has this major number. It may also come with the minor as one hexadecimal number, such as `1f03`.
const BY_DEVICE_NUMBER: &str = "root=31:";
const MTDBLOCK_MAJOR: u32 = 31;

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
    let bootargs = chosen::bootargs(settings, attempt.map(|attempt| attempt.slot)).trim_ascii();
    // What follows a lone `--` is for init, so additions go before it.
    let (mut rest, mut has_mtdparts) = (bootargs, false);
    let root = attempt.and_then(|attempt| table.of_slot(Role::Root, attempt.slot));
    let is_silent = match settings.get("silent_linux") {
        Some("yes") => true,
        Some("no") => false,
        _ => settings.get("silent").is_some(),
    };
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.bytes().position(|byte| byte <= b' ').unwrap_or(rest.len()));
        if word == "--" {
            break;
        }
        has_mtdparts |= word.starts_with("mtdparts=");
        let is_root = |named: &Named| named.area(table).is_some_and(|area| area.role == Role::Root);
        match root.zip(root.and_then(|_| named(word)).filter(is_root)) {
            Some(((index, _), named)) => {
                uwrite!(out, "{}{}{} ", named.numbered, index as u32, named.options)?
            }
            None if is_silent && word.starts_with("console=") => {}
            None => uwrite!(out, "{} ", word)?,
        }
        rest = after.get(1..).unwrap_or("");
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

/// A partition as `root=` or `ubi.mtd=` names it.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// What goes before a number to name one in the same way.
    numbered: &'static str,
    name: &'a str,
    index: Option<u32>,
    /// What follows the name, from the first comma on.
    pub options: &'a str,
}

/// The partition that an argument names, if it names one.
pub fn named(argument: &str) -> Option<Named<'_>> {
    if let Some(device) =
        value(argument, "root=").and_then(hex).filter(|device| device >> 8 == MTDBLOCK_MAJOR)
    {
        return Some(Named { numbered: BY_DEVICE_NUMBER, name: "", index: Some(device & 0xFF), options: "" });
    }
    let (value, numbered) = FORMS.iter().find_map(|&(form, numbered)| {
        let (key, start) = form.split_at(form.bytes().position(|byte| byte == b'=')? + 1);
        Some((value(argument, key)?.strip_prefix(start)?, numbered))
    })?;
    let name = split_once(value, b',').map_or(value, |(name, _)| name);
    Some(Named { numbered, name, index: decimal(name), options: value.get(name.len()..)? })
}

impl Named<'_> {
    /// Its number, if it is given by that.
    pub fn index(&self) -> Option<usize> {
        self.index.map(|index| index as usize)
    }

    /// Where it is.
    pub fn area(&self, table: &Table) -> Option<Area> {
        match self.index() {
            Some(index) => Some(table.partitions().get(index)?.area),
            None => table.find(self.name).ok(),
        }
    }

    /// Whether it is named to UBI, rather than as the root itself.
    pub fn is_ubi(&self) -> bool {
        self.numbered == FOR_UBI
    }
}
