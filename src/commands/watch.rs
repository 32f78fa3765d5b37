//! Shows on the console how a long job on NAND is getting on.

use crate::board::console::{self, Progress};
use crate::commands::Failure;
use crate::errors;
use stepstone_nand::{self as nand, Phase, Watcher};

errors! {
    enum Error {
        CtrlC => "stopped by Ctrl-C, with the work part done",
    }
}

/// Runs a flash job with its progress shown, and lets Ctrl-C stop it.
pub fn watched<T, E: Into<Failure>>(job: impl FnOnce(Watcher) -> Result<T, E>) -> Result<T, Failure> {
    let outcome = job(&mut watcher());
    // The job only knows that it was told to stop.
    outcome
        .map_err(|error| if console::check_interrupt().is_err() { Error::CtrlC.into() } else { error.into() })
}

fn watcher() -> impl FnMut(nand::Progress) -> bool {
    let mut shown: Option<(Phase, Progress)> = None;
    move |nand::Progress { phase, done, total }| {
        shown.take_if(|(last, _)| *last != phase);
        let label = match phase {
            Phase::Erasing => "Erasing",
            Phase::Writing => "Writing",
            Phase::Reading => "Reading",
        };
        shown.get_or_insert_with(|| (phase, Progress::new(label, total))).1.update(done).is_ok()
    }
}
