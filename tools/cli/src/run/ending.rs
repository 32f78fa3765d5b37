//! Why a run ends, and what is said about it.

use std::time::Duration;
use stepstone_sim::{Machine, Symbols, Violation};

/// Why a run is over.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Text,
    Quiet,
    /// The time of `--for` has passed.
    Done,
    /// The board does nothing but blink, or be reset by its watchdog, and will go on so.
    Repeating,
    /// The user or the debugger quit, or whoever read the output did.
    Quit,
    Limit,
    /// The board went quiet for good without printing the text.
    NoText,
    /// The board computed in silence for too long.
    StillBusy,
    Broke(Violation),
    PowerCut,
    /// The program reported its own crash.
    Crashed,
    Interrupted,
}

impl End {
    pub fn status(&self) -> u8 {
        match self {
            End::Text | End::Quiet | End::Done | End::Repeating | End::Quit => 0,
            End::Limit | End::NoText | End::StillBusy => 3,
            End::Broke(_) => 4,
            End::PowerCut => 5,
            End::Crashed => 6,
            End::Interrupted => 130,
        }
    }
}

/// The lines that explain a broken rule.
pub fn diagnosis(violation: &Violation, machine: &Machine, symbols: &Symbols) -> Vec<String> {
    let Violation { rule, pc, address, detail, time } = violation;
    let mut lines = vec![
        format!("rule {rule} broken after {}: {detail}", milliseconds(*time)),
        format!("  pc       {}", symbols.describe(*pc)),
        format!("  lr       {}", symbols.describe(machine.cpu().register(14))),
    ];
    lines.extend(address.map(|address| format!("  address  {}", symbols.describe(address))));
    lines.push(format!("  {}", rule.summary()));
    lines.push(format!("  To carry on as silicon would, add --relax {rule}"));
    lines
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}
