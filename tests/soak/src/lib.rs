//! Cuts the power inside every flash operation of an update, and again during the boot that follows.
//!
//! It is the shipped binary that runs, typed at through its console. What it boots afterwards is judged from
//! outside: by the bytes in RAM at the kernel's first instruction, and the root that the command line names.
//!
//! A [`Round`] has tiny files, so that every operation can be cut. A [`Mix`] has real ones on flash that wears, and
//! [`age`] boots a board again and again while bits flip. [`update_loader`] cuts an update of the loader itself.

mod ageing;
mod bench;
mod cutter;
mod field;
mod life;
mod loader_update;
mod markers;
mod moment;
mod product;
mod shortcut;
mod system;

pub use ageing::{Aged, age};
pub use bench::{Bench, Flash};
pub use cutter::{Cutter, Step, Tally};
pub use field::{Field, Mix, Ordeal, Payload};
pub use life::live;
pub use loader_update::update_loader;
pub use product::Splash;
pub use system::{Allowed, System};

/// A broken promise, with where the power was cut and the end of the console's output.
pub type Failure = String;

/// One board put through a whole life, with cuts. The same round always goes the same way.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// The chip and its defects.
    pub flash: Flash,
    /// Decides the moments of the cuts, what they leave behind, and a worn chip's defects.
    pub seed: u64,
    /// How many cuts there are for every hundred flash operations.
    pub percent: u32,
}

impl Round {
    /// Runs the round, and counts its cuts.
    pub fn run(self) -> Result<Tally, Failure> {
        let mut bench = Bench::new(self.flash, self.seed);
        let mut cutter = Cutter::new(&bench, self.seed, self.percent);
        live(&mut bench, &mut cutter)?;
        Ok(cutter.tally)
    }
}
