//! Turns the addresses in a crash report into function names and lines.

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::fmt::Write;
use stepstone_build::Elf;
use stepstone_formats::program::Header;
use stepstone_formats::unwind::{REPORT_END, REPORT_START};

/// More than any report.
const KEPT_BYTES: usize = 8192;

/// Watches a board's output for crash reports.
#[derive(Default)]
pub struct CrashWatcher {
    recent: Vec<u8>,
}

impl CrashWatcher {
    /// Takes the next bytes of output, and returns a report that they complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Option<String> {
        let mut report = None;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.recent.extend(piece);
            let last_line =
                self.recent.split_inclusive(|&byte| byte == b'\n').next_back().unwrap_or_default();
            if last_line.starts_with(REPORT_END.as_bytes()) && last_line.ends_with(b"\n") {
                let text = String::from_utf8_lossy(&self.recent).replace('\r', "");
                report = text.rfind(REPORT_START).map(|start| text[start..].to_owned()).or(report);
                self.recent.clear();
            } else if self.recent.len() > 2 * KEPT_BYTES {
                self.recent.drain(..self.recent.len() - KEPT_BYTES);
            }
        }
        report
    }
}

/// The backtrace in `report`, a line for each function, inlined ones included.
///
/// If the report came from another build than `elf`, or `elf` is unreadable, the text says so instead.
pub fn decode_report(report: &str, elf: &[u8]) -> String {
    let Ok(file) = Elf::parse(elf) else { return "cannot name the backtrace: not an ELF file\n".into() };
    let build = report.rsplit_once(REPORT_END).and_then(|(_, rest)| hex(rest.split_whitespace().next()?));
    let ours = stepstone_build::flatten(elf).ok().and_then(|flat| Header::read(&flat).ok());
    if build.is_some_and(|build| build != 0 && Some(build) != ours.map(|header| header.checksum)) {
        return "cannot name the backtrace: the report is from another build than the ELF file\n".into();
    }
    let section =
        |name| file.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default();
    let context = Dwarf::load(|id| Ok(EndianSlice::new(section(id.name()), LittleEndian)))
        .and_then(Context::from_dwarf)
        .ok();

    let mut text = String::from("backtrace:\n");
    for line in report.lines() {
        let Some((depth, address)) = line.trim().strip_prefix('#').and_then(|rest| rest.split_once(" 0x"))
        else {
            continue;
        };
        let Some(address) = hex(address) else { continue };
        let mut places = context.as_ref().map(|context| places(context, address)).unwrap_or_default();
        if places.is_empty() {
            places.push(function_at(&file, address).unwrap_or_else(|| format!("{address:#010x}")));
        }
        for (index, place) in places.iter().enumerate() {
            let inlined = if index + 1 < places.len() { " (inlined)" } else { "" };
            writeln!(text, "  #{depth} {place}{inlined}").ok();
        }
    }
    text
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok()
}

/// "FUNCTION at FILE:LINE", innermost first, from the debug information.
fn places(context: &Context<EndianSlice<'_, LittleEndian>>, address: u32) -> Vec<String> {
    // The linker moves the debug information of discarded code to address 0.
    let frames = (address >= 1 << 20).then(|| context.find_frames(address.into()).skip_all_loads().ok());
    let Some(mut frames) = frames.flatten() else { return Vec::new() };
    let here = std::env::current_dir().unwrap_or_default();
    std::iter::from_fn(|| frames.next().ok()?)
        .filter_map(|frame| {
            let mut place = frame.function?.demangle().ok()?.into_owned();
            if let Some(addr2line::Location { file: Some(file), line, .. }) = frame.location {
                let file = std::path::Path::new(file);
                write!(place, " at {}", file.strip_prefix(&here).unwrap_or(file).display()).ok()?;
                place.extend(line.map(|line| format!(":{line}")));
            }
            Some(place)
        })
        .collect()
}

/// The function's name from the symbol table, for code without debug information.
fn function_at(file: &Elf<'_>, address: u32) -> Option<String> {
    let address = u64::from(address);
    let section = file.sections().find(|section| address.wrapping_sub(section.address()) < section.size())?;
    // The nearest one before the address, since a routine in assembly has no size.
    let symbol = file
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.section_index() == Some(section.index()))
        .filter(|symbol| symbol.address() & !1 <= address)
        .max_by_key(|symbol| (symbol.address(), symbol.size()))?;
    Some(addr2line::demangle_auto(symbol.name().ok()?.into(), None).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_found_however_the_output_is_cut() {
        let report = format!("{REPORT_START}panic\n  #0 0x30060000\n{REPORT_END}00000000\n");
        let output = format!("{}\n{report}more", "noise".repeat(5000)).replace('\n', "\r\n");
        for size in [1, 7, output.len()] {
            let mut watcher = CrashWatcher::default();
            let found: Vec<_> =
                output.as_bytes().chunks(size).filter_map(|bytes| watcher.feed(bytes)).collect();
            assert_eq!(found, [report.as_str()]);
        }
    }
}
