//! A running board, seen from its terminal.

use crate::{Entry, kernels};
use std::ops::{Deref, DerefMut};
use std::time::Duration;
use stepstone_shell::{ERROR_PREFIX, PROMPT, QUESTION};
use stepstone_sim::{Key, Machine, Stop, Until};

/// The default `loadaddr`, where [`Board::download`] puts files.
pub const LOAD_ADDRESS: u32 = 0x3200_0000;

/// Longer than anything that the loader does, three trial boots included.
const LIMIT: Duration = Duration::from_secs(200);

/// A [`Machine`], all of whose methods work here too. A clone is a snapshot.
#[derive(Clone)]
pub struct Board(Machine);

impl Deref for Board {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.0
    }
}

impl DerefMut for Board {
    fn deref_mut(&mut self) -> &mut Machine {
        &mut self.0
    }
}

impl Board {
    /// Wraps a machine that was set up some other way.
    pub fn new(machine: Machine) -> Self {
        Self(machine)
    }

    /// Runs until one of `texts` appears. Returns which, and what was printed meanwhile, with plain line feeds.
    #[track_caller]
    pub fn wait_for_any(&mut self, texts: &[&str]) -> (usize, String) {
        let start = self.output().len();
        let outcome = self.run(&texts.iter().fold(Until::after(LIMIT), Until::text));
        match outcome {
            Ok(Stop::Text(index)) => {
                (index, String::from_utf8_lossy(&self.output()[start..]).replace("\r\n", "\n"))
            }
            Ok(stop) => self.give_up(&format!("{stop:?} came before {texts:?}")),
            Err(violation) => self.give_up(&violation.to_string()),
        }
    }

    /// Runs until `text` appears, and returns what was printed meanwhile.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_for_any(&[text]).1
    }

    /// Runs until the instruction at `address`, which may be a Thumb function's symbol.
    #[track_caller]
    pub fn run_to(&mut self, address: u32) {
        match self.run(&Until::after(Duration::from_secs(2)).pc(address & !1)) {
            Ok(Stop::Pc(_)) => {}
            Ok(_) => self.give_up(&format!("{address:#x} was not reached")),
            Err(violation) => self.give_up(&violation.to_string()),
        }
    }

    /// Runs until the prompt appears, with no kernel started and no question asked. Returns what came before it.
    #[track_caller]
    pub fn wait_for_prompt(&mut self) -> String {
        match self.wait_for_any(&[PROMPT, kernels::RUNNING, QUESTION]) {
            (0, text) => text.strip_suffix(PROMPT).unwrap_or(&text).to_owned(),
            _ => self.give_up("expected the prompt"),
        }
    }

    /// Holds K1 until the prompt appears, and returns the boot log.
    #[track_caller]
    pub fn stop_at_prompt(&mut self) -> String {
        self.press(Key::K1);
        let log = self.wait_for_prompt();
        self.release(Key::K1);
        log
    }

    /// Switches the board off and on, stops it at the prompt, and returns the boot log.
    #[track_caller]
    pub fn restart(&mut self) -> String {
        self.power_cycle();
        self.stop_at_prompt()
    }

    /// Types a line, and runs until it has been echoed.
    #[track_caller]
    pub fn type_line(&mut self, line: &str) {
        self.send(format!("{line}\r"));
        self.wait_for("\n");
    }

    /// Runs a command and returns its output, whether it worked or not.
    #[track_caller]
    pub fn try_command(&mut self, line: &str) -> String {
        self.type_line(line);
        self.wait_for_prompt()
    }

    /// Runs a command that must work, and returns its output.
    #[track_caller]
    pub fn command(&mut self, line: &str) -> String {
        let output = self.try_command(line);
        assert!(!output.contains(ERROR_PREFIX), "`{line}` failed:\n{output}");
        output
    }

    /// Runs a command that must fail with `reason` in its output, and returns that output.
    #[track_caller]
    pub fn refuses(&mut self, line: &str, reason: &str) -> String {
        let output = self.try_command(line);
        assert!(
            output.contains(ERROR_PREFIX) && output.contains(reason),
            "`{line}` did not fail with `{reason}`:\n{output}"
        );
        output
    }

    /// Runs a command that must ask a question, answers it, and returns all output.
    #[track_caller]
    pub fn answer(&mut self, line: &str, answer: &str) -> String {
        self.type_line(line);
        match self.wait_for_any(&[QUESTION, PROMPT]) {
            (0, question) => question + &self.try_command(answer),
            _ => self.give_up("expected a question"),
        }
    }

    /// Runs a command that must ask a question and, after a yes, work.
    #[track_caller]
    pub fn confirm(&mut self, line: &str) -> String {
        let output = self.answer(line, "y");
        assert!(!output.contains(ERROR_PREFIX), "`{line}` failed:\n{output}");
        output
    }

    /// Puts bytes in RAM at once, as a JTAG adapter would.
    #[track_caller]
    pub fn put(&mut self, address: u32, bytes: &[u8]) {
        assert_eq!(self.debug_write(address, bytes), bytes.len(), "RAM at {address:#x}");
    }

    /// Puts a file at [`LOAD_ADDRESS`] and sets `fileaddr` and `filesize`, as a download does.
    #[track_caller]
    pub fn download(&mut self, file: &[u8]) {
        self.put(LOAD_ADDRESS, file);
        self.command(&format!("setenv fileaddr {LOAD_ADDRESS:x}; setenv filesize {:x}", file.len()));
    }

    /// Downloads a file and installs it in a partition that needs no confirmation. Returns the output.
    #[track_caller]
    pub fn install(&mut self, partition: &str, file: &[u8]) -> String {
        self.download(file);
        // Most tests' roots are noise, which an install would ask about.
        self.command(&format!(
            "install {}{partition}",
            if partition.starts_with("root") { "-f " } else { "" }
        ))
    }

    /// Runs until a probe from [`kernels`] has started, and returns what it was given. The prompt is a failure.
    #[track_caller]
    pub fn entry(&mut self) -> Entry {
        match self.wait_for_any(&[kernels::RUNNING, PROMPT]) {
            (0, log) => Entry::new(self.0.clone(), log),
            _ => self.give_up("expected a kernel to start"),
        }
    }

    /// Types a command that must start a probe.
    #[track_caller]
    pub fn boot(&mut self, line: &str) -> Entry {
        self.type_line(line);
        self.entry()
    }

    #[track_caller]
    fn give_up(&self, why: &str) -> ! {
        let output = self.output();
        panic!("{why}\n{}", String::from_utf8_lossy(&output[output.len().saturating_sub(2000)..]))
    }
}
