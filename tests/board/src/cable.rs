//! The host program's end of the serial line, in board time.

use std::io;
use std::time::Duration;
use stepstone_remote::Serial;
use stepstone_sim::{Machine, Until};

/// A serial line to a simulated board, which runs only while the host waits for it. As on a real line,
/// nothing holds back a byte that the board has no room for.
pub struct Cable<'a> {
    machine: &'a mut Machine,
    /// How much of the board's output the host has read.
    taken: usize,
    pulled_at: Duration,
}

impl<'a> Cable<'a> {
    /// Plugs in. What the board said before is gone.
    pub fn new(machine: &'a mut Machine) -> Self {
        machine.set_flow_control(false);
        Self { taken: machine.output().len(), machine, pulled_at: Duration::MAX }
    }

    /// After this much board time, nothing passes either way.
    pub fn pulled_after(self, time: Duration) -> Self {
        Self { pulled_at: self.now() + time, ..self }
    }

    fn is_pulled(&self) -> bool {
        self.now() >= self.pulled_at
    }
}

impl Serial for Cable<'_> {
    fn read(&mut self, timeout: Duration) -> io::Result<Option<u8>> {
        if self.is_pulled() {
            self.machine.run_for(timeout).map_err(io::Error::other)?;
            return Ok(None);
        }
        if self.taken == self.machine.output().len() {
            self.machine.run(&Until::after(timeout).output(1)).map_err(io::Error::other)?;
        }
        Ok(self.machine.output().get(self.taken).copied().inspect(|_| self.taken += 1))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_pulled() {
            self.machine.send(bytes);
        }
        Ok(())
    }

    fn set_baud(&mut self, baud: u32) -> io::Result<()> {
        self.machine.set_baud(Some(baud));
        Ok(())
    }

    fn now(&self) -> Duration {
        self.machine.now()
    }
}

/// The same line for X/YMODEM alone, as a terminal program has it.
impl stepstone_transfer::modem::Line for Cable<'_> {
    fn read(&mut self, milliseconds: u32) -> Option<u8> {
        Serial::read(self, Duration::from_millis(milliseconds.into())).expect("the board keeps the rules")
    }

    fn write(&mut self, bytes: &[u8]) {
        Serial::write(self, bytes).expect("writing only queues");
    }
}
