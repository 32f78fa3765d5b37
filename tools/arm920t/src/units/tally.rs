//! What has been spent at each address.

use crate::Time;
use std::collections::BTreeMap;

const PAGE: u32 = 4096;

/// What was spent at one address, or at several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Instructions executed.
    pub instructions: u64,
    /// Core cycles, without stalls on the bus.
    pub cycles: u64,
    /// Board time, with them.
    pub time: Time,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
        self.time += other.time;
    }
}

/// The cost of each halfword of each page that has run.
#[derive(Clone, Default)]
pub struct Tally(BTreeMap<u32, Vec<Cost>>);

impl Tally {
    pub fn add(&mut self, address: u32, cost: Cost) {
        let page = self.0.entry(address / PAGE).or_insert_with(|| vec![Cost::default(); PAGE as usize / 2]);
        page[(address % PAGE / 2) as usize] += cost;
    }

    /// Each address that has run, in rising order.
    pub fn into_costs(self) -> Vec<(u32, Cost)> {
        let costs =
            self.0.into_iter().flat_map(|(page, costs)| (page * PAGE..=u32::MAX).step_by(2).zip(costs));
        costs.filter(|(_, cost)| cost.time != 0).collect()
    }
}
