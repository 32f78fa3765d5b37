//! Shows on the console how a long job on NAND is getting on.

use crate::board::console::Progress;
use crate::commands::Failure;
use stepstone_nand::{self as nand, Phase, Watcher};

/// Runs a flash job with its progress shown, and lets Ctrl-C stop it.
pub fn watched<T, E: Into<Failure>>(job: impl FnOnce(Watcher) -> Result<T, E>) -> Result<T, Failure> {
    let outcome = job(&mut watcher());
    outcome.map_err(Into::into)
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
