//! Counting what each instruction costs. The counts are exact, and taking them does not change board time.

use crate::units::tally::Tally;
use crate::{Cost, Cpu};

impl Cpu {
    /// Starts counting afresh. The model runs several times slower meanwhile.
    pub fn start_profile(&mut self) {
        self.tally = Some(Tally::default());
    }

    /// Stops counting, and returns the cost of each virtual address that has run, in rising order.
    pub fn take_profile(&mut self) -> Vec<(u32, Cost)> {
        self.tally.take().unwrap_or_default().into_costs()
    }

    /// Charges the next instruction with whatever `step` spends.
    pub(crate) fn charge<T>(&mut self, step: impl FnOnce(&mut Cpu) -> T) -> T {
        let (pc, instructions, cycles, now) = (self.pc, self.instructions, self.cycles(), self.now);
        let result = step(self);
        let cost = Cost {
            instructions: self.instructions - instructions,
            cycles: self.cycles() - cycles,
            time: self.now - now,
        };
        if let Some(tally) = &mut self.tally {
            tally.add(pc, cost);
        }
        result
    }
}
