//! Linked programs: where each section is stored, and where it runs.

use super::start::Start;
use super::{Problems, list};
use crate::elf;
use anyhow::{Context, Result, ensure};
use object::read::elf::{ElfFile32, ElfSection32};
use object::{Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol};
use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_build::{WeakKind, symbol};
use stepstone_formats::program::STEPPING_STONE;
use stepstone_sim::Symbols;

/// How many instructions the text lists; the JSON has them all.
const LISTED: usize = 10;

#[derive(Serialize)]
pub struct Elf {
    entry_point: u32,
    /// In the order in which they are stored.
    sections: Vec<Section>,
    /// Absent if the program is not built on the runtime.
    runtime: Option<Runtime>,
    /// Absent if it is, or if it stores nothing.
    from_flash: Option<Start>,
    /// Absent if the file was stripped of the symbols that tell code from data.
    newer_than_armv4t: Option<Vec<Instruction>>,
}

#[derive(Serialize)]
struct Instruction {
    address: u32,
    encoding: u32,
    /// The address with the function that it is in.
    place: String,
}

#[derive(Serialize)]
struct Section {
    name: String,
    /// Absent if nothing is stored, as for .bss.
    load_address: Option<u32>,
    run_address: u32,
    size: u32,
}

#[derive(Serialize)]
struct Runtime {
    image_bytes: usize,
    loader_bytes_left: Option<usize>,
    stage_bytes: usize,
    stage_bytes_left: usize,
    overridden: Vec<&'static str>,
    default_hooks: Vec<&'static str>,
}

impl Elf {
    pub fn examine(bytes: &[u8], problems: &mut Problems) -> Result<Self> {
        const FOREIGN: &str = "it is not a whole ELF file for a little-endian, 32-bit ARM";
        let file = ElfFile32::<LittleEndian>::parse(bytes).context(FOREIGN)?;
        ensure!(file.architecture() == Architecture::Arm, FOREIGN);
        let mut sections: Vec<_> = elf::allocated(&file).map(|section| Section::of(&section)).collect();
        let runtime = Runtime::of(bytes, problems);
        sections.sort_by_key(|section| (section.load_address.is_none(), section.load_address));

        let newer = file
            .symbols()
            .any(|symbol| symbol.name().is_ok_and(|name| name.starts_with('$')))
            .then(|| newer(bytes))
            .transpose()?;
        let misaligned = stepstone_debug::misaligned_functions(bytes)?;
        problems.extend(
            misaligned.iter().map(|name| format!("the ARM function {name} is not on a 4-byte boundary")),
        );
        if newer.as_ref().is_some_and(|newer| !newer.is_empty()) {
            problems
                .push("it has instructions newer than ARMv4T; build every part for the ARM920T".to_owned());
        }
        let entry_point = file.entry() as u32;
        let from_flash = start(&sections, entry_point).filter(|_| runtime.is_none());
        Ok(Self { entry_point, sections, runtime, from_flash, newer_than_armv4t: newer })
    }
}

/// `sections` are in the order in which they are stored.
fn start(sections: &[Section], entry_point: u32) -> Option<Start> {
    let first = sections.first()?;
    let end = sections
        .iter()
        .filter_map(|section| Some(u64::from(section.load_address?) + u64::from(section.size)))
        .max()?;
    Some(Start {
        lowest_load_address: first.load_address?,
        stored_bytes: end - u64::from(first.load_address?),
        first_linked_at: first.run_address,
        first_is_entry_point: first.run_address == entry_point,
    })
}

fn newer(elf: &[u8]) -> Result<Vec<Instruction>> {
    let symbols = Symbols::from_elf(elf)?;
    let found = stepstone_debug::newer_instructions(elf)?.into_iter();
    Ok(found
        .map(|it| Instruction { address: it.address, encoding: it.code, place: symbols.describe(it.address) })
        .collect())
}

impl Section {
    fn of(section: &ElfSection32<LittleEndian>) -> Self {
        let load_address = elf::load_address(section);
        let name = section.name().unwrap_or("?").escape_debug().to_string();
        Self { name, load_address, run_address: section.address() as u32, size: section.size() as u32 }
    }
}

/// A box in the drawing.
fn cell(name: &str, start: u32, size: u32) -> String {
    format!("{start:08x}-{:08x} | {name:<10} {size:>8} |", start.saturating_add(size.saturating_sub(1)))
}

impl Runtime {
    fn of(elf: &[u8], problems: &mut Problems) -> Option<Self> {
        let weak = stepstone_build::weak_symbols(elf).ok()?;
        let image_bytes = match stepstone_build::flatten(elf) {
            Ok(image) => image.len(),
            Err(error) => {
                problems.push(error.to_string());
                symbol(elf, "__image_size")? as usize
            }
        };
        let stage_bytes = symbol(elf, "__stage_bytes")? as usize;
        Some(Self {
            image_bytes,
            loader_bytes_left: symbol(elf, "__option_flash_limit")
                .map(|limit| (limit as usize).saturating_sub(image_bytes)),
            stage_bytes,
            stage_bytes_left: STEPPING_STONE.saturating_sub(stage_bytes),
            overridden: weak.iter().filter(|weak| weak.overridden).map(|weak| weak.name).collect(),
            default_hooks: weak
                .iter()
                .filter(|weak| weak.kind == WeakKind::Hook && !weak.overridden)
                .map(|weak| weak.name)
                .collect(),
        })
    }
}

impl Display for Elf {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "ELF program for ARM, entry point {:#x}\n", self.entry_point)?;
        self.draw(f)?;
        match (&self.runtime, &self.from_flash) {
            (Some(runtime), _) => write!(f, "\n{runtime}")?,
            (None, Some(start)) => write!(f, "\nNot built on stepstone-rt.\n{start}")?,
            (None, None) => writeln!(f, "\nIt has nothing to store.")?,
        }
        let Some(newer) = &self.newer_than_armv4t else {
            return writeln!(
                f,
                "Instructions newer than ARMv4T: not checked, because the symbols were stripped"
            );
        };
        writeln!(
            f,
            "Instructions newer than ARMv4T: {}",
            if newer.is_empty() { "none".to_owned() } else { newer.len().to_string() }
        )?;
        newer
            .iter()
            .take(LISTED)
            .try_for_each(|Instruction { encoding, place, .. }| writeln!(f, "  {encoding:x} at {place}"))
    }
}

impl Elf {
    /// Flash on the left and RAM on the right, a row for each section.
    fn draw(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const EDGE: &str = "                  +---------------------+";
        let width = EDGE.len();
        // Only of our own runtime do we know that it does so.
        let zeros = if self.runtime.is_some() { "zeroed" } else { "to zero" };
        let mut row =
            |left: &str, middle: &str, right: &str| writeln!(f, "{left:<width$}{middle:^10}{right}");
        row("Flash, as stored (LMA)           bytes", "", "Where it runs (VMA)              bytes")?;
        row(EDGE, "", EDGE)?;
        let lowest = self.from_flash.as_ref().map_or(0, |start| start.lowest_load_address);
        let mut flash_is_open = true;
        for section in &self.sections {
            let run = cell(&section.name, section.run_address, section.size);
            match section.load_address.map(|load| load - lowest) {
                Some(load) => {
                    let arrow = if load == section.run_address { "=" } else { "----->" };
                    row(&cell(&section.name, load, section.size), arrow, &run)?;
                }
                None => {
                    let left = if std::mem::take(&mut flash_is_open) { EDGE } else { "" };
                    row(left, if section.name.starts_with(".bss") { zeros } else { "" }, &run)?;
                }
            }
        }
        row(if flash_is_open { EDGE } else { "" }, "", EDGE)
    }
}

impl Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Stage: {} of {STEPPING_STONE} bytes, {} left", self.stage_bytes, self.stage_bytes_left)?;
        write!(f, "Flat image: {} bytes", self.image_bytes)?;
        if let Some(left) = self.loader_bytes_left {
            write!(f, " of {}, {left} left", self.image_bytes + left)?;
        }
        writeln!(f, "\nWeak symbols overridden: {}", list(&self.overridden))?;
        writeln!(f, "Hooks left at their default: {}", list(&self.default_hooks))
    }
}
