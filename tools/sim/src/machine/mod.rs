//! The board as its user meets it.

mod cables;
mod checks;
mod console;
mod flash;
mod panel;
mod power;
mod probe;
mod run;

pub use panel::Key;
pub use run::{Stop, Until};

use crate::bus::Board;
use crate::chips::{nand::NandChip, nor::NorChip, serial_line::SerialLine};
use crate::context::Context;
use crate::soc::Devices;
use crate::time::{Time, to_duration};
use crate::{Config, Error, NandArray, ResetCause, Rule, Violation};
use arm920t::Cpu;
use std::time::Duration;

/// Whether the core has a clock.
#[derive(Clone, Copy, PartialEq)]
enum Power {
    Running,
    /// Stopped by CLKCON until an interrupt.
    Idle,
    Asleep,
}

/// A Mini2440, a JZ2440 or a TQ2440.
///
/// A clone is a snapshot: it shares RAM and flash with the original until either writes, and can go to another thread.
#[derive(Clone)]
pub struct Machine {
    cpu: Cpu,
    board: Board,
    power: Power,
    /// The cause and time of every reset, the first power-on included.
    resets: Vec<(ResetCause, Duration)>,
    /// How long the core has waited for interrupts since the traffic at the given time.
    waited: (Time, Time),
    /// How much of the console's output `take_output` has handed over.
    output_taken: usize,
    /// Whether changes to NAND belong in its image file.
    saves_nand: bool,
}

impl Machine {
    /// Builds a board and switches it on. No instruction has run yet.
    pub fn new(config: Config) -> Result<Self, Error> {
        let (console, cx) = (SerialLine::new(&config), Context::new(&config));
        let nand = NandChip::new(NandArray::open(config.nand, config.seed)?);
        let nor = NorChip::open(config.nor_part, config.nor)?;
        let mut machine = Self {
            cpu: Cpu::new(config.seed),
            board: Board::new(cx, Devices::new(nand, console, config.ram_size), nor),
            power: Power::Running,
            resets: Vec::new(),
            waited: (0, 0),
            output_taken: 0,
            saves_nand: true,
        };
        config.faults.into_iter().try_for_each(|fault| machine.inject(fault))?;
        config.enforced.into_iter().for_each(|rule| machine.enforce(rule));
        config.relaxed.into_iter().for_each(|rule| machine.relax(rule));
        machine.power_cycle();
        if let Some(program) = config.ram {
            machine.start_in_ram(&program)?;
        }
        Ok(machine)
    }

    /// Board time since the machine was made. It runs on through resets and power cycles.
    pub fn now(&self) -> Duration {
        to_duration(self.cpu.now())
    }

    /// Lets the program break a rule from now on, with the effect that this has on silicon.
    pub fn relax(&mut self, rule: Rule) {
        self.board.cx.referee.relax(rule);
    }

    /// Makes any breach of a rule stop the run. A rule of the processor stays relaxed once it has been broken.
    pub fn enforce(&mut self, rule: Rule) {
        self.board.cx.referee.enforce(rule);
        self.board.devices.memory.sdram.judge_settings();
    }

    /// The first breach of each relaxed rule.
    pub fn tolerated(&self) -> &[Violation] {
        &self.board.cx.referee.tolerated
    }

    /// The first miss of each rule that was let pass under [`Config::forgiving`].
    pub fn forgiven(&self) -> &[Violation] {
        &self.board.cx.referee.forgiven
    }

    /// Changes the noise and the damage of later power cuts, so that snapshots can go different ways.
    pub fn reseed(&mut self, seed: u64) {
        self.board.cx.rng.seed(seed);
    }
}
