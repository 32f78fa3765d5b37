//! A terminal on the board's console, which explains crash reports.

use super::cable::{Cable, Tuning};
use crate::run::{Bench, End, Line, Serial as HostEnd};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use stepstone_debug::{CrashWatcher, decode_report};
use stepstone_remote::{Error, Options, Port, Serial};
use stepstone_shell::PROMPT;

/// How long the board is listened to between two looks at the keyboard.
const SLICE: Duration = Duration::from_millis(10);
/// This much silence ends a script for `console`.
const QUIET: Duration = Duration::from_secs(2);
/// How much output is kept for searching.
const KEPT: usize = 4096;
const RETURNED: &str = "The program returned ";

/// Open a terminal on a board; crash reports get function names and line numbers
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  stepstone console --port /dev/ttyUSB0 --elf blink.elf       Ctrl-] quits
  echo bdinfo | stepstone console --port /dev/ttyUSB0         ends when the board has gone quiet")]
pub struct Console {
    #[command(flatten)]
    cable: Cable,
    /// The program that the board runs; by default the full loader that this program carries
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
    /// End when this text appears
    #[arg(long, value_name = "TEXT")]
    until: Option<String>,
}

impl Console {
    pub fn run(&self) -> Result<()> {
        let elf = self.elf.as_deref().map(read).transpose()?;
        let mut terminal = Terminal::new(self.cable.open()?, elf.as_deref().unwrap_or(crate::FULL_ELF))?;
        while !terminal.is_over(self.until.as_deref(), QUIET) {
            terminal.relay()?;
        }
        Ok(())
    }
}

/// Runs a program on a board, and stays as its terminal until it returns, crashes or goes quiet.
pub fn exec(port: &str, program: &Path, bench: &Bench) -> Result<ExitCode> {
    let (elf, usual) = (read(program)?, Tuning::default());
    let baud = bench.baud.unwrap_or(Options::default().baud);
    let mut port = Port::open(port, baud)?;
    let tuning = Tuning { max_baud: bench.max_baud.unwrap_or(usual.max_baud), ..usual };
    tuning.drive(&mut port, baud, |link| Ok(link.start(&elf)?))?;
    let mut terminal = Terminal::new(port, &elf)?;
    while !terminal.is_over(bench.until.as_deref(), bench.quiet) {
        if terminal.relay()? {
            return Ok(End::Crashed.status().into());
        }
        if terminal.heard.ends_with(PROMPT) {
            match terminal.heard.rsplit_once(RETURNED).and_then(|(_, rest)| rest.lines().next()) {
                Some("0x0") => {
                    let Some(text) = bench.until.as_ref().filter(|&text| !terminal.heard.contains(text))
                    else {
                        break;
                    };
                    terminal.user.remark(&format!("the program returned without printing {text:?}"));
                    return Ok(End::NoText.status().into());
                }
                Some(value) => bail!("the program returned {value}"),
                None => bail!("the board is back at its prompt without a result from {}", program.display()),
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

struct Terminal<'a> {
    port: Port,
    user: Line,
    elf: &'a [u8],
    crashes: CrashWatcher,
    /// The end of the board's output.
    heard: String,
    last_traffic: Duration,
}

impl<'a> Terminal<'a> {
    fn new(port: Port, elf: &'a [u8]) -> Result<Self> {
        let (user, last_traffic) = (Line::open(HostEnd::Stdio)?, port.now());
        Ok(Self { port, user, elf, crashes: CrashWatcher::default(), heard: String::new(), last_traffic })
    }

    /// Without a text to wait for, a script ends once it has no more input and the board is `quiet`.
    fn is_over(&self, until: Option<&str>, quiet: Duration) -> bool {
        let script_is_done = self.user.has_ended() && self.port.now() - self.last_traffic > quiet;
        self.user.quit() || until.map_or(script_is_done, |text| self.heard.contains(text))
    }

    /// Passes on what either side has said. Returns whether that completed a crash report.
    fn relay(&mut self) -> Result<bool> {
        let typed = self.user.receive(Duration::ZERO);
        self.port.write(&typed).map_err(Error::Unplugged)?;
        let mut said = Vec::new();
        while said.len() < KEPT
            && let Some(byte) = self
                .port
                .read(if said.is_empty() { SLICE } else { Duration::ZERO })
                .map_err(Error::Unplugged)?
        {
            said.push(byte);
        }
        if !(typed.is_empty() && said.is_empty()) {
            self.last_traffic = self.port.now();
        }
        if said.is_empty() {
            return Ok(false);
        }
        self.user.send(&said)?;
        self.heard.drain(..self.heard.floor_char_boundary(self.heard.len().saturating_sub(KEPT)));
        self.heard += &String::from_utf8_lossy(&said);
        let Some(report) = self.crashes.feed(&said) else { return Ok(false) };
        decode_report(&report, self.elf).lines().for_each(|line| self.user.remark(line));
        Ok(true)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    crate::files::read("the program", path, stepstone_image::LARGEST_FILE)
}
