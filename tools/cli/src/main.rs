//! Builds images for the Mini2440, burns them and simulates the board.

mod arguments;
mod card;
mod completions;
mod dnw;
mod elf;
mod exec;
mod files;
mod image;
mod inspect;
mod port;
mod program;
mod project;
mod question;
mod run;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use std::io::{self, ErrorKind};
use std::process::ExitCode;

/// The file with both loaders, so that this program needs no other.
const LOADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/stepstone-full.bin"));

/// Their ELF files, which name the functions in reports.
const SMALL_ELF: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/stepstone.elf"));
const FULL_ELF: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/stepstone-full.elf"));

/// What a shell reports for a program whose output nobody reads any more, as after `| head`.
const NO_READER: u8 = 141;

const EXAMPLES: &str = "\
Examples:
  stepstone image --kernel zImage -o nand.img
  stepstone inspect nand.img
  stepstone run --nand nand.img
  stepstone flash --port /dev/ttyUSB0 kernel zImage

Each command has its own --help. The exit status is 0 for success, 1 for an error and 2 for a wrong
command line; `run` and `exec` have more.";

/// Builds images for the Mini2440, burns them and simulates the board
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
enum Command {
    Image(image::Image),
    Run(Box<run::Run>),
    Inspect(inspect::Inspect),
    Exec(Box<exec::Exec>),
    New(project::New),
    Build(project::Build),
    Flash(port::Flash),
    Backup(port::Backup),
    Restore(port::Restore),
    Card(card::Card),
    Console(port::Console),
    Dnw(dnw::Dnw),
    Completions(completions::Completions),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Image(image) => image.run()?,
            Self::Inspect(inspect) => inspect.run()?,
            Self::Run(run) => return run.run(),
            Self::Exec(exec) => return exec.run(),
            Self::New(new) => new.run()?,
            Self::Build(build) => build.run()?,
            Self::Flash(flash) => flash.run()?,
            Self::Backup(backup) => backup.run()?,
            Self::Restore(restore) => restore.run()?,
            Self::Card(card) => card.run()?,
            Self::Console(console) => console.run()?,
            Self::Dnw(dnw) => dnw.run()?,
            Self::Completions(completions) => completions.run(Self::command())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn main() -> ExitCode {
    project::wrap_rustc().unwrap_or_else(|| Command::parse().run()).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::from(NO_READER);
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
