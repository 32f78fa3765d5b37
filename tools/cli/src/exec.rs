//! `stepstone exec`: an ELF program, on the simulated board or on a real one.

use crate::port;
use crate::run::{self, Bench};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Load and run an ELF program; serves as cargo's runner
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  stepstone exec hello.elf
  stepstone exec hello.elf --until Hello --limit 5
  stepstone exec --port /dev/ttyUSB0 hello.elf

Exit status: as for `stepstone run`, and 6 if the program panics or takes an exception.")]
pub struct Exec {
    /// The program
    #[arg(value_name = "PROGRAM.elf")]
    program: PathBuf,
    /// Run it on the board at this serial port, not in the simulator
    #[arg(long, short, conflicts_with_all = ["limit", "serial", "gdb", "report", "trace", "profile", "sd", "tftp", "nfs", "fault", "power_cut", "length", "board", "ram_size", "view", "screenshot", "press", "touch", "knob"])]
    port: Option<String>,
    #[command(flatten)]
    bench: Bench,
}

impl Exec {
    pub fn run(&self) -> Result<ExitCode> {
        match &self.port {
            Some(port) => port::exec(port, &self.program, &self.bench),
            None => run::exec(&self.program, &self.bench),
        }
    }
}
