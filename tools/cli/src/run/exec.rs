//! `stepstone exec` without a port: an ELF program on the simulated board.

use super::bench::Bench;
use super::gdb;
use super::session::Session;
use crate::files::read;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::ExitCode;
use stepstone_formats::load::{self, Memory};
use stepstone_image::LARGEST_FILE;
use stepstone_io::text::Shown;
use stepstone_sim::{Config, RamImage};

const SDRAM: u32 = 0x3000_0000;
const SDRAM_SIZE: u32 = 64 << 20;
/// The last page of SDRAM is kept for crash reports. Below it go the caller's last instructions and then the stack.
const RETURN_ADDRESS: u32 = SDRAM + SDRAM_SIZE - 0x1008;
/// `1: mcr p15, 0, r0, c7, c0, 4; b 1b`, which waits for ever.
const HALT: [u32; 2] = [0xEE07_0F90, 0xEAFF_FFFD];
const THUMB_STATE: u32 = 1 << 5;

/// Loads `program` as the loader's `bootelf` does, on a board that a loader has set up, and calls it.
pub fn exec(program: &Path, bench: &Bench) -> Result<ExitCode> {
    bench.check_outputs([program].into_iter())?;
    let file = read("the program", program, LARGEST_FILE)?;
    let (ram, entry) = place(&file).with_context(|| format!("cannot load {}", program.display()))?;

    let owns_the_top = ram.address + ram.bytes.len() as u32 > RETURN_ADDRESS;
    let mut machine = bench.machine(Config { ram: Some(ram), ..bench.config() })?;
    if !owns_the_top {
        machine.debug_write(RETURN_ADDRESS, HALT.map(u32::to_le_bytes).as_flattened());
    }
    let cpu = machine.cpu_mut();
    cpu.set_cpsr(cpu.cpsr() | if entry & 1 != 0 { THUMB_STATE } else { 0 });
    for (register, value) in [(0, 0), (1, 0), (13, RETURN_ADDRESS), (14, RETURN_ADDRESS), (15, entry)] {
        cpu.set_register(register, value);
    }
    Session::new(machine, bench, Some(program))?.run(gdb::serve)
}

/// The program as it lies in SDRAM, and its entry point.
fn place(file: &[u8]) -> Result<(RamImage, u32)> {
    let mut bytes = vec![0; SDRAM_SIZE as usize];
    bytes
        .get_mut(..file.len())
        .context("the file is larger than the board's RAM; strip it")?
        .copy_from_slice(file);
    let program =
        load::program(&mut Memory::new(SDRAM, &mut bytes), SDRAM, Some(file.len() as u32)).map_err(Shown)?;
    let start = program.span.start & !3;
    let bytes = bytes[(start - SDRAM) as usize..(program.span.end - SDRAM) as usize].to_vec();
    Ok((RamImage { address: start, bytes }, program.entry))
}
