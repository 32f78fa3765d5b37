//! The command behind `cargo firmware` and `make`.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use stepstone_build::{Firmware, Loaders, workspace, write_output};

const USAGE: &str = "usage: stepstone-build cargo SUBCOMMAND [OPTIONS] | save ELF STEM | loaders FOLDER";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cargo", subcommand, ref options @ ..] => {
            let mut cargo = stepstone_build::cargo(subcommand, &workspace().join("target/firmware"))?;
            Ok(if cargo.args(options).status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
        ["save", elf, stem] => {
            let firmware = Firmware::read(Path::new(elf))?;
            write_output(Path::new(&format!("{stem}.elf")), &firmware.elf)?;
            write_output(Path::new(&format!("{stem}.bin")), &firmware.flat)?;
            println!("{stem}.bin: {}", firmware.summary()?);
            Ok(ExitCode::SUCCESS)
        }
        ["loaders", folder] => {
            let Loaders { small, full, file } = stepstone_build::loaders()?;
            for (name, firmware, flat) in [("stepstone", small, &small.flat), ("stepstone-full", full, file)]
            {
                write_output(Path::new(&format!("{folder}/{name}.elf")), &firmware.elf)?;
                write_output(Path::new(&format!("{folder}/{name}.bin")), flat)?;
            }
            println!("{folder}/stepstone.bin, the small loader: {}", small.summary()?);
            println!("{folder}/stepstone-full.bin adds the full loader: {}", full.summary()?);
            Ok(ExitCode::SUCCESS)
        }
        _ => Err(USAGE.into()),
    }
}
