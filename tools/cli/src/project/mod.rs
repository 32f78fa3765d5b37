//! Programs of the user's own on the runtime: starting a crate, and building its flat image.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};
use stepstone_build::{Firmware, TARGET, write_output};

/// Start a crate on the runtime, ready for `cargo run`
#[derive(Args)]
#[command(after_help = "Example:\n  stepstone new my-board && cd my-board && cargo run")]
pub struct New {
    /// The folder to make; its name is the crate's
    path: PathBuf,
    /// Where the crate gets Stepstone from [default: the checkout that this program was built in]
    #[arg(long, value_name = "URL")]
    git: Option<String>,
}

impl New {
    pub fn run(self) -> Result<()> {
        let name = self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        ensure!(
            is_name,
            "{name:?} cannot name a crate: start with a letter, then use letters, digits, - and _"
        );
        ensure!(!self.path.exists(), "{} exists already; choose another name", self.path.display());
        let checkout = stepstone_build::workspace();
        let url = match self.git {
            Some(url) => url,
            None if checkout.join(".git").exists() => format!("file://{}", checkout.display()),
            None => bail!("give the address of Stepstone's repository with --git URL"),
        };
        let program = this_program()?;

        // A JSON string is also a TOML string.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let files = [
            (
                "Cargo.toml",
                format!(include_str!("template/manifest.toml"), name = quoted(name), url = quoted(&url)),
            ),
            (
                ".cargo/config.toml",
                format!(include_str!("template/config.toml"), target = TARGET, program = quoted(&program)),
            ),
            ("src/main.rs", include_str!("../../../../examples/hello/main.rs").to_owned()),
            (".gitignore", "/target\n".to_owned()),
        ];
        for (file, text) in files {
            write_output(&self.path.join(file), text.as_bytes())?;
        }
        println!(
            "Made {}. There, `cargo run` simulates it and `stepstone build` makes its flat image.",
            self.path.display()
        );
        Ok(())
    }
}

/// How cargo can find this program: by name if it is on the PATH, which also suits other people's machines.
fn this_program() -> Result<String> {
    let this = env::current_exe()?.canonicalize()?;
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).find_map(|folder| fs::canonicalize(folder.join("stepstone")).ok());
    if found.as_ref() == Some(&this) {
        return Ok("stepstone".to_owned());
    }
    Ok(this.to_str().context("this program's path is not Unicode")?.to_owned())
}

/// Build the crate in this folder, and write each program's flat image beside its ELF file
#[derive(Args)]
#[command(after_help = "Example, in a folder made by `stepstone new`:\n  stepstone build --release")]
pub struct Build {
    /// Options for `cargo build`, such as --release
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "CARGO OPTIONS")]
    options: Vec<OsString>,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--message-format=json-render-diagnostics"]).args(self.options);
        let output = cargo.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
        ensure!(output.status.success(), "the build failed");
        let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
        let programs: Vec<_> = messages
            .filter_map(|message| Some(PathBuf::from(message.ok()?["executable"].as_str()?)))
            .collect();
        ensure!(!programs.is_empty(), "this crate has no program; start one with `stepstone new`");
        for elf in programs {
            let firmware = Firmware::read(&elf).with_context(|| elf.display().to_string())?;
            let flat = elf.with_extension("bin");
            write_output(&flat, &firmware.flat)?;
            println!("{}: {}", flat.display(), firmware.summary()?);
        }
        Ok(())
    }
}

/// Runs the compiler, if cargo has started this program as its `rustc-wrapper`.
pub fn wrap_rustc() -> Option<Result<ExitCode>> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let (compiler, arguments) = arguments.split_first()?;
    let compiler = Path::new(compiler);
    ["rustc", "clippy-driver"].contains(&compiler.file_stem()?.to_str()?).then(|| {
        let status = stepstone_build::wrapped_rustc(compiler, arguments)?.status()?;
        Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    })
}
