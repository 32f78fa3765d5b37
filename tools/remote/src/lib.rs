//! Drives a board over its serial port, by typing the same commands that a person would.
//!
//! ```no_run
//! use stepstone_remote::{Link, Options, Port};
//!
//! let (options, mut ignore) = (Options::default(), |_| {});
//! let mut port = Port::open("/dev/ttyUSB0", options.baud)?;
//! let mut link = Link::connect(&mut port, options, &mut ignore)?;
//! link.flash(&[("kernel", &std::fs::read("zImage")?)])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backup;
mod connect;
mod error;
mod exec;
mod flash;
mod placement;
mod rehearsal;
mod serial;
mod shell;
mod staging;
mod supervivi;
mod transfer;
mod uboot;
mod wire;

pub use error::Error;
pub use flash::Order;
pub use serial::{Port, Serial};

use std::time::Duration;
use wire::Wire;

/// How to reach the board.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The rate of the board's console.
    pub baud: u32,
    /// The highest rate to try for transfers.
    pub fastest_baud: u32,
    /// How long someone has to switch the board on or reset it.
    pub wait: Duration,
    /// The loader to start from RAM if the board runs supervivi or U-Boot. Without one, such a board is refused.
    pub loader: Option<&'a [u8]>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            baud: 115_200,
            fastest_baud: transfer::FAST_RATES[0],
            wait: Duration::from_secs(30),
            loader: None,
        }
    }
}

/// What happens on the way, for the user to see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Something worth a line.
    Note(String),
    /// How far a long step has come.
    Progress {
        /// What is being done.
        step: String,
        /// From 0 to `total`.
        done: u64,
        /// Where the step ends.
        total: u64,
    },
}

/// A board that stands at Stepstone's prompt.
pub struct Link<'a> {
    wire: Wire<'a>,
    options: Options<'a>,
    observer: &'a mut dyn FnMut(Event),
    /// The rate for the next transfer. It only ever falls.
    rate: u32,
    /// The loader that was started through another, if one was.
    visiting: Option<&'a [u8]>,
    /// The board did not start a full loader of its own, so it was given ours to run from RAM.
    lacks_full_loader: bool,
}

impl Link<'_> {
    /// Whether the board ran another loader, so that Stepstone now runs from RAM.
    pub fn came_through_old_loader(&self) -> bool {
        self.visiting.is_some()
    }

    fn note(&mut self, text: impl Into<String>) {
        (self.observer)(Event::Note(text.into()));
    }

    fn progress(&mut self, step: &str, done: usize, total: usize) {
        (self.observer)(Event::progress(step, done, total));
    }
}

impl Event {
    fn progress(step: &str, done: usize, total: usize) -> Self {
        Self::Progress { step: step.into(), done: done as u64, total: total as u64 }
    }
}
