//! `stepstone run`: what is in the chips, and which of them the board starts from.

use super::bench::Bench;
use super::gdb;
use super::program::{Program, is_flat_file};
use super::session::Session;
use super::values::placement;
use crate::{FULL_ELF, LOADER, SMALL_ELF};
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use stepstone_sim::{BootSwitch, Config, NandImage, NandPart, NorImage, NorPart, RamImage, Rule};

/// This much of a flat image includes its header.
const HEAD: usize = 64;

/// Run a simulated board, with its console on this terminal
#[derive(Args)]
#[command(after_help = "\
Examples:
  stepstone run                                   the built-in loader; Ctrl-] quits
  stepstone run led.bin                           boot a program of your own from NAND
  stepstone run lcd.elf --board jz2440 --view     see and touch the board in a browser
  stepstone run key.bin --press k1@0.5 --for 1
  stepstone run --nand nand.img --until login: --limit 30
  stepstone run --nand nand.img --gdb 3333        then: gdb-multiarch stepstone.elf -ex 'target remote :3333'
  echo help | stepstone run

Exit status: 0 finished, 1 error, 2 bad command line, 3 out of time, 4 rule broken, 5 power cut, 130 signal.")]
pub struct Run {
    /// A flat image or an ELF file to boot. It is put at the start of NAND, or with --boot nor of NOR, and no file changes
    #[arg(conflicts_with = "ram")]
    program: Option<PathBuf>,
    /// NAND image, whose size picks the chip; flash writes go back into it [default: a blank chip]
    #[arg(long, value_name = "IMAGE")]
    nand: Option<PathBuf>,
    /// The blank NAND chip: k9f1208 (64 MiB), k9f1g08 (128 MiB), k9f2g08 (256 MiB) or k9k8g08 (1 GiB); the k9f4g08
    /// (512 MiB) is not simulated [default: the board's; k9f1g08 on the Mini2440]
    #[arg(long, conflicts_with = "nand")]
    chip: Option<NandPart>,
    /// NOR contents; flash writes go back into the file [default: the built-in loader]
    #[arg(long, value_name = "FILE")]
    nor: Option<PathBuf>,
    /// The NOR chip's type [default: the board's; sst39vf1601 on the Mini2440]
    #[arg(long, value_name = "CHIP")]
    nor_chip: Option<NorPart>,
    /// The boot switch [default: nand with a program or --nand, otherwise nor]
    #[arg(long)]
    boot: Option<Switch>,
    /// Place a program in RAM and start it, as JTAG or another loader would; the address is hexadecimal
    #[arg(long, value_name = "FILE@ADDRESS", value_parser = placement)]
    ram: Option<(PathBuf, u32)>,
    /// List the hardware rules and exit
    #[arg(long)]
    list_rules: bool,
    #[command(flatten)]
    bench: Bench,
}

#[derive(Clone, Copy, ValueEnum)]
enum Switch {
    Nand,
    Nor,
}

impl Run {
    pub fn run(&self) -> Result<ExitCode> {
        if self.list_rules {
            let line = |rule: Rule| {
                format!(
                    "{rule:22} {}{}\n",
                    rule.summary(),
                    if rule.is_advisory() { " (advisory)" } else { "" }
                )
            };
            stdout().write_all(Rule::all().map(line).collect::<String>().as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        self.bench.check_outputs(self.inputs())?;
        let program = self.program.as_deref().map(Program::read).transpose()?;
        let in_ram = self
            .ram
            .as_ref()
            .map(|(path, address)| anyhow::Ok((Program::read(path)?, *address)))
            .transpose()?;
        let boot = self.boot();
        let (for_nand, for_nor) = if boot == BootSwitch::Nand { (program, None) } else { (None, program) };
        let (nor, for_nor) = self.nor(for_nor)?;
        // A chip with a program laid over it, or filled from something that is not its image, has no file to match.
        let nand_is_unsaved = self.nand.is_some() && for_nand.is_some();
        let nor_is_unsaved = self.nor.is_some() && for_nor.is_some();

        let defaults = self.bench.config();
        let blank = self.chip.unwrap_or(defaults.board.nand_part());
        let mut machine = self.bench.machine(Config {
            nand: self.nand.clone().map_or(NandImage::Blank(blank), NandImage::File),
            nor,
            nor_part: self.nor_chip.unwrap_or(defaults.nor_part),
            boot,
            ram: in_ram
                .as_ref()
                .map(|(program, address)| RamImage { address: *address, bytes: program.flat.clone() }),
            ..defaults
        })?;
        if let Some(program) = &for_nand {
            machine.burn(&program.flat)?;
        }
        // The header has the whole image's checksum, so the image's start tells one build from another.
        let head = &LOADER[..HEAD];
        let is_ours = match (&in_ram, boot) {
            (Some((program, _)), _) => program.flat.starts_with(head),
            (None, BootSwitch::Nand) => machine.nand().data(0, HEAD) == head,
            (None, BootSwitch::Nor) => machine.nor().starts_with(head),
        };
        let mut session = Session::new(machine, &self.bench, None)?;
        session.unsaved_chips = [nand_is_unsaved, nor_is_unsaved];
        let elves = [in_ram.map(|(program, _)| program), for_nand, for_nor]
            .into_iter()
            .filter_map(|program| program?.elf);
        // The first file also names backtraces, which only the full loader prints.
        let ours: &[&[u8]] = if is_ours { &[FULL_ELF, SMALL_ELF] } else { &[] };
        for elf in elves.chain(ours.iter().map(|&elf| elf.into())) {
            session.add_symbols(elf)?;
        }
        session.run(gdb::serve)
    }

    fn boot(&self) -> BootSwitch {
        match self.boot {
            Some(Switch::Nand) => BootSwitch::Nand,
            None if self.nand.is_some() || self.program.is_some() => BootSwitch::Nand,
            Some(Switch::Nor) | None => BootSwitch::Nor,
        }
    }

    /// What NOR holds, and the program that this was made from, if it is not a file that takes the chip's writes.
    fn nor(&self, program: Option<Program>) -> Result<(NorImage, Option<Program>)> {
        let program = match (program, &self.nor) {
            (Some(_), Some(_)) => bail!("with --boot nor the program goes into NOR, so leave out --nor"),
            (None, None) => return Ok((NorImage::Bytes(LOADER.into()), None)),
            (None, Some(path)) if is_flat_file(path) => return Ok((NorImage::File(path.clone()), None)),
            (None, Some(path)) => Program::read(path)?,
            (Some(program), None) => program,
        };
        Ok((NorImage::Bytes(program.flat.clone()), Some(program)))
    }

    /// The files that hold the board's contents.
    fn inputs(&self) -> impl Iterator<Item = &Path> {
        let in_ram = self.ram.as_ref().map(|(path, _)| path);
        self.program.iter().chain(&self.nand).chain(&self.nor).chain(in_ram).map(PathBuf::as_path)
    }
}
