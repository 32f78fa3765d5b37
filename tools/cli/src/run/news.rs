//! What the simulator has to say while the run goes on: rules that were missed without stopping it, and resets.

use super::ending::milliseconds;
use stepstone_sim::{Machine, ResetCause, Rule, Symbols, Violation};

/// How much of each of the machine's lists has been told.
#[derive(Default)]
pub struct News {
    tolerated: usize,
    forgiven: usize,
    resets: usize,
    /// How often the watchdog has reset a program that never touches it.
    pub neglected_resets: usize,
}

impl News {
    /// A line for everything that has happened since the last call.
    pub fn gather(&mut self, machine: &Machine, symbols: &Symbols) -> Vec<String> {
        let mut lines = Vec::new();
        for Violation { rule, pc, detail, .. } in untold(machine.tolerated(), &mut self.tolerated) {
            lines.push(format!("relaxed rule {rule} broken at {}: {detail}", symbols.describe(*pc)));
        }
        for Violation { rule, pc, detail, .. } in untold(machine.forgiven(), &mut self.forgiven) {
            let place = symbols.describe(*pc);
            lines.push(format!("warning: rule {rule} missed at {place}: {detail}; real boards survive this"));
        }
        for &(cause, time) in untold(machine.resets(), &mut self.resets) {
            if cause == ResetCause::Watchdog {
                lines.push(format!("{}: the watchdog reset the board", milliseconds(time)));
                self.neglected_resets +=
                    usize::from(machine.forgiven().iter().any(|miss| miss.rule == Rule::Watchdog));
            }
        }
        lines
    }
}

fn untold<'a, T>(list: &'a [T], told: &mut usize) -> &'a [T] {
    &list[std::mem::replace(told, list.len())..]
}
