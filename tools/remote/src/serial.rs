//! The serial line, and the real one.

use crate::Error;
use serialport::SerialPort;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

/// A serial line to a board. It has its own clock, so that a simulated one can run in board time.
pub trait Serial {
    /// The next byte, or `None` if none arrives within `timeout`.
    fn read(&mut self, timeout: Duration) -> io::Result<Option<u8>>;
    /// Queues bytes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;
    /// Changes the host's baud rate.
    fn set_baud(&mut self, baud: u32) -> io::Result<()>;
    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

/// A serial port of this computer, at 8N1 without flow control.
pub struct Port {
    port: Box<dyn SerialPort>,
    received: VecDeque<u8>,
    opened: Instant,
}

impl Port {
    /// Opens the port called `name`.
    pub fn open(name: &str, baud: u32) -> Result<Self, Error> {
        let port = serialport::new(name, baud).open().map_err(|error| unusable(name, error))?;
        Ok(Self { port, received: VecDeque::new(), opened: Instant::now() })
    }
}

fn unusable(name: &str, error: serialport::Error) -> Error {
    let advice = match error.kind() {
        serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => {
            "join the port's group (usually: sudo usermod -aG dialout $USER) and log in again"
        }
        serialport::ErrorKind::NoDevice => "close any other program that has it open, such as a terminal",
        _ => {
            "plug the adapter in and give its device, such as /dev/ttyUSB0 or COM3; see ls /dev/serial/by-id"
        }
    };
    Error::Port { name: name.into(), reason: error.description, advice }
}

impl Serial for Port {
    fn read(&mut self, timeout: Duration) -> io::Result<Option<u8>> {
        if self.received.is_empty() {
            let mut buffer = [0; 4096];
            self.port.set_timeout(timeout)?;
            match self.port.read(&mut buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.received.extend(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::TimedOut => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.received.pop_front())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        const STUCK: Duration = Duration::from_secs(30);
        self.port.set_timeout(STUCK)?;
        self.port.write_all(bytes)
    }

    fn set_baud(&mut self, baud: u32) -> io::Result<()> {
        Ok(self.port.set_baud_rate(baud)?)
    }

    fn now(&self) -> Duration {
        self.opened.elapsed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_permission_names_the_group_to_join() {
        let error = io::Error::from(ErrorKind::PermissionDenied).into();
        assert!(unusable("/dev/ttyUSB0", error).to_string().contains("usermod -aG dialout"));
    }
}
