//! The files that a run leaves: report, register trace, profile and screenshot.

use super::bench::Bench;
use super::ending::End;
use anyhow::{Context, Result};
use serde_json::json;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use stepstone_sim::{Machine, Symbols, Violation};

pub struct Records<'a> {
    bench: &'a Bench,
    /// A log, written as the run goes so that it can be followed.
    trace: Option<BufWriter<File>>,
    started: Instant,
}

impl<'a> Records<'a> {
    pub fn start(bench: &'a Bench, machine: &mut Machine) -> Result<Self> {
        let create =
            |path: &Path| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        let trace = bench.trace.as_deref().map(create).transpose()?.map(BufWriter::new);
        machine.trace_registers(trace.is_some());
        if bench.profile.is_some() {
            machine.start_profile();
        }
        Ok(Records { bench, trace, started: Instant::now() })
    }

    /// Writes out the register accesses since the last call.
    pub fn trace(&mut self, machine: &mut Machine, symbols: &Symbols) -> io::Result<()> {
        let Some(file) = &mut self.trace else { return Ok(()) };
        let prefixes: Vec<_> =
            self.bench.trace_only.iter().map(|prefix| prefix.trim().to_ascii_uppercase()).collect();
        for access in machine.take_trace() {
            if prefixes.is_empty() || prefixes.iter().any(|prefix| access.name.starts_with(prefix)) {
                match symbols.name(access.pc) {
                    Some(name) => writeln!(file, "{access}  {name}")?,
                    None => writeln!(file, "{access}")?,
                }
            }
        }
        file.flush()
    }

    pub fn finish(
        &self,
        machine: &mut Machine,
        symbols: &Symbols,
        end: &End,
        flash_writes: usize,
    ) -> Result<()> {
        if let Some(path) = &self.bench.report {
            let report = report(machine, symbols, end, flash_writes, self.started.elapsed());
            write(path, format!("{report:#}\n").as_bytes())?;
        }
        if let Some(path) = &self.bench.profile {
            write(path, machine.take_profile(symbols).to_string().as_bytes())?;
        }
        Ok(())
    }
}

/// Writes the LCD's picture. Returns a remark if that is black because the panel is not being driven.
pub fn screenshot(machine: &Machine, path: &Path) -> Result<Option<String>> {
    let (screen, mut file) = (machine.screen(), Vec::new());
    let mut encoder = png::Encoder::new(&mut file, screen.width, screen.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&screen.rgb)?;
    write(path, &file)?;
    Ok(screen.dark.map(|reason| format!("the screenshot is black: {reason}")))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    // A link or a device, such as /dev/stderr, is written through and not replaced.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()));
    }
    Ok(stepstone_build::write_output(path, bytes)?)
}

fn report(
    machine: &Machine,
    symbols: &Symbols,
    end: &End,
    flash_writes: usize,
    host: Duration,
) -> serde_json::Value {
    let milliseconds = |time: Duration| time.as_nanos() as f64 / 1e6;
    let describe = |violation: &Violation| {
        json!({
            "rule": violation.rule.name(),
            "pc": violation.pc,
            "symbol": symbols.name(violation.pc),
            "address": violation.address,
            "detail": violation.detail,
            "board_ms": milliseconds(violation.time),
        })
    };
    let (cpu, nand) = (machine.cpu(), machine.nand_traffic());
    json!({
        "end": match end {
            End::Text => "until",
            End::Quiet | End::NoText | End::Repeating => "quiet",
            End::Done => "for",
            End::Quit => "quit",
            End::Limit | End::StillBusy => "limit",
            End::Broke(_) => "rule",
            End::PowerCut => "power-cut",
            End::Crashed => "crash",
            End::Interrupted => "interrupted",
        },
        "status": end.status(),
        "board_ms": milliseconds(machine.now()),
        "host_ms": milliseconds(host),
        "instructions": cpu.instructions(),
        "core_cycles": cpu.cycles(),
        "pc": cpu.pc(),
        "nand_pages_read": nand.pages_read,
        "nand_bytes_read": nand.bytes_read,
        "flash_writes": flash_writes,
        "leds": machine.leds(),
        "violation": if let End::Broke(violation) = end { Some(describe(violation)) } else { None },
        "warnings": machine.forgiven().iter().map(describe).collect::<Vec<_>>(),
        "relaxed": machine.tolerated().iter().map(describe).collect::<Vec<_>>(),
    })
}
