//! The terminal on UART0.

use super::Machine;
use crate::chips::serial_line::SerialLine;
use crate::time::to_duration;
use crate::wires::block::Block;
use std::time::Duration;

impl Machine {
    pub(super) fn line(&self) -> &SerialLine {
        &self.board.devices.uart0.line
    }

    fn change_line(&mut self, change: impl FnOnce(&mut SerialLine)) {
        change(&mut self.board.devices.uart0.line);
        self.board.with_device(Block::Uart0, |uart, cx| uart.rewired(cx));
    }

    /// Types bytes. They arrive at the line's speed while the machine runs.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.change_line(|line| line.input.extend(bytes.as_ref()));
        self.board.cx.stir();
    }

    /// Holds a key of the terminal down, so that it repeats 30 times a second, or with `None` lets it go.
    pub fn hold(&mut self, key: Option<u8>) {
        self.change_line(|line| line.held = key.map(|key| (key, 0)));
    }

    /// How many typed bytes have not yet reached the UART.
    pub fn unsent(&self) -> usize {
        self.line().input.len()
    }

    /// Sets the terminal's rate. `None` follows the board to any standard rate.
    pub fn set_baud(&mut self, baud: Option<u32>) {
        self.change_line(|line| line.baud = baud);
    }

    /// Sets the highest rate that the line passes. Faster bytes break a rule, and are garbled if that is relaxed.
    pub fn set_max_baud(&mut self, max_baud: Option<u32>) {
        self.change_line(|line| line.max_baud = max_baud);
    }

    /// Chooses whether typed bytes wait for the receiver or overrun it.
    pub fn set_flow_control(&mut self, on: bool) {
        self.change_line(|line| line.flow_control = on);
    }

    /// Everything that the terminal has received since the machine was made.
    pub fn output(&self) -> &[u8] {
        &self.line().output
    }

    /// [`Machine::output`] as text.
    pub fn transcript(&self) -> String {
        String::from_utf8_lossy(self.output()).into_owned()
    }

    /// What the terminal has received since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        let end = self.output().len();
        let start = std::mem::replace(&mut self.output_taken, end);
        self.output()[start..].to_vec()
    }

    /// The board time at which the first appearance of `text` in the output was complete.
    pub fn time_of(&self, text: impl AsRef<[u8]>) -> Option<Duration> {
        let last = (0..self.output().len()).find(|&last| self.output()[..=last].ends_with(text.as_ref()))?;
        Some(to_duration(self.line().output_times[last]))
    }
}
