//! `--view`: the board as a page in a browser. The page asks for the board's state many times a second.

mod server;

use super::controls::{Action, COMMANDS, Controls};
use super::indicators::Look;
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::json;
use server::Call;
use std::sync::mpsc::Receiver;
use stepstone_sim::{BootSwitch, Machine, Screen};

/// A page that is opened late gets only this much of the console's past.
const CONSOLE_HISTORY: usize = 32 << 10;

pub struct View {
    pub address: String,
    calls: Receiver<Call>,
    /// Everything that the simulator has said.
    pub remarks: Vec<String>,
    /// The board stands still at a broken rule.
    pub is_halted: bool,
    /// The last picture, and how many different ones there have been.
    screen: Option<Screen>,
    frame: u64,
}

/// How much a page already has.
#[derive(Deserialize)]
struct Seen {
    console: usize,
    remarks: usize,
}

impl View {
    pub fn open(port: u16) -> Result<Self> {
        let (address, calls) = server::start(port)?;
        Ok(Self { address, calls, remarks: Vec::new(), is_halted: false, screen: None, frame: 0 })
    }

    /// Answers the calls that have come.
    pub fn serve(&mut self, machine: &mut Machine, controls: &mut Controls, look: Look) {
        for Call { name, body, answer } in self.calls.try_iter().collect::<Vec<_>>() {
            _ = answer.send(match name.as_str() {
                "state" => self.state(&body, machine, look),
                "screen" => self.picture(),
                _ => self.obey(&name, &body, machine, controls).map(|()| Vec::new()),
            });
        }
    }

    fn state(&mut self, seen: &[u8], machine: &Machine, look: Look) -> Result<Vec<u8>> {
        let seen: Seen = serde_json::from_slice(seen)?;
        let screen = machine.screen();
        self.frame += u64::from(self.screen.as_ref() != Some(&screen));
        let (board, console) = (machine.model(), machine.output());
        let unseen = seen.console.max(console.len().saturating_sub(CONSOLE_HISTORY));
        let state = json!({
            "board": board.to_string(),
            "keys": board.keys(),
            "seconds": machine.now().as_secs_f64(),
            "halted": self.is_halted,
            "leds": look.leds[..board.leds()],
            "buzzer": board.has_buzzer().then(|| look.sound()),
            "knob": machine.analog(board.knob_channel()),
            "boot": if machine.boot_switch() == BootSwitch::Nand { "nand" } else { "nor" },
            "frame": self.frame,
            "dark": screen.dark,
            "console": console.get(unseen..).unwrap_or_default(),
            "remarks": self.remarks.get(seen.remarks..).unwrap_or_default(),
            "seen": { "console": console.len(), "remarks": self.remarks.len() },
        });
        self.screen = Some(screen);
        Ok(serde_json::to_vec(&state)?)
    }

    /// The picture of the last state: its width and height as little-endian words, then its pixels.
    fn picture(&self) -> Result<Vec<u8>> {
        let Screen { width, height, rgb, .. } = self.screen.as_ref().context("ask for the state first")?;
        Ok([&width.to_le_bytes()[..], &height.to_le_bytes(), rgb].concat())
    }

    fn obey(&self, name: &str, body: &[u8], machine: &mut Machine, controls: &mut Controls) -> Result<()> {
        match name {
            "type" => machine.send(body),
            "do" => match Action::parse(&String::from_utf8_lossy(body), machine.model())? {
                // A board that stands still has no time in which to take turns.
                Some(action) if self.is_halted => controls.perform(action, machine),
                Some(action) => controls.perform_in_turn(action, machine),
                None => bail!("the commands are {COMMANDS}"),
            },
            _ => bail!("there is no such call"),
        }
        Ok(())
    }
}
