//! The options that say how to reach a board.

use super::display::Display;
use crate::LOADER;
use anyhow::Result;
use std::time::Duration;
use stepstone_remote::{Link, Options, Port};

/// The port and its rate.
#[derive(clap::Args)]
pub struct Cable {
    /// The serial port, such as /dev/ttyUSB0 or COM3
    #[arg(long, short)]
    port: String,
    /// The rate of the board's console
    #[arg(long, default_value_t = Options::default().baud, value_parser = clap::value_parser!(u32).range(1..))]
    baud: u32,
}

impl Cable {
    pub fn open(&self) -> Result<Port> {
        Ok(Port::open(&self.port, self.baud)?)
    }

    pub fn drive<T>(&self, tuning: &Tuning, work: impl FnOnce(Link) -> Result<T>) -> Result<T> {
        tuning.drive(&mut self.open()?, self.baud, work)
    }
}

/// How hard to try.
#[derive(clap::Args)]
pub struct Tuning {
    /// The highest rate to try for transfers; lower ones are tried if it fails
    #[arg(long, value_name = "BAUD", default_value_t = Self::default().max_baud)]
    pub max_baud: u32,
    /// How long to wait for the board to be switched on or reset
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().wait)]
    pub wait: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        let options = Options::default();
        Self { max_baud: options.fastest_baud, wait: options.wait.as_secs() as u32 }
    }
}

impl Tuning {
    /// Catches the board's prompt and does `work` there.
    pub fn drive<T>(&self, port: &mut Port, baud: u32, work: impl FnOnce(Link) -> Result<T>) -> Result<T> {
        let wait = Duration::from_secs(self.wait.into());
        let options = Options { baud, fastest_baud: self.max_baud, wait, loader: Some(LOADER) };
        let mut display = Display::default();
        work(Link::connect(port, options, &mut |event| display.show(event))?)
    }
}
