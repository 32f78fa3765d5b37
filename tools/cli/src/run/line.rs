//! The host's end of the serial cable: standard input and output, or a pseudo-terminal.

use anyhow::{Context, Result};
use crossterm::terminal;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

/// Ctrl-], as in telnet.
const QUIT_KEY: u8 = 0x1D;
const CHUNK: usize = 64 * 1024;

static QUIT: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Serial {
    /// Standard input and output
    Stdio,
    /// A new pseudo-terminal, whose name is printed
    Pty,
}

pub struct Line {
    input: Receiver<Vec<u8>>,
    output: Box<dyn Write>,
    ended: bool,
    raw: bool,
    /// Input is a file or a pipe, not a person or a program on a port.
    scripted: bool,
    /// The board has left the terminal's cursor within a line.
    mid_line: bool,
}

impl Line {
    pub fn open(serial: Serial) -> Result<Self> {
        if serial == Serial::Pty {
            return Self::pseudo_terminal();
        }
        let raw = io::stdin().is_terminal();
        if raw {
            eprintln!("stepstone: Ctrl-] quits");
            terminal::enable_raw_mode().context("cannot set up the terminal")?;
        }
        let input = read_in_background(io::stdin(), raw.then_some(QUIT_KEY));
        Ok(Line { input, output: Box::new(io::stdout()), ended: false, raw, scripted: !raw, mid_line: false })
    }

    #[cfg(unix)]
    fn pseudo_terminal() -> Result<Self> {
        use serialport::{SerialPort, TTYPort};
        let (mut ours, theirs) = TTYPort::pair().context("cannot make a pseudo-terminal")?;
        eprintln!(
            "stepstone: the console is on {}",
            theirs.name().context("the pseudo-terminal has no name")?
        );
        let mut reader = ours.try_clone_native()?;
        reader.set_timeout(Duration::from_secs(60))?;
        ours.set_timeout(Duration::ZERO)?;
        // Holding their end open keeps the terminal raw and alive while programs come and go.
        let output = Box::new(Lossy { port: ours, _theirs: theirs });
        Ok(Line {
            input: read_in_background(reader, None),
            output,
            ended: false,
            raw: false,
            scripted: false,
            mid_line: false,
        })
    }

    #[cfg(not(unix))]
    fn pseudo_terminal() -> Result<Self> {
        anyhow::bail!("this system has no pseudo-terminals")
    }

    /// Takes the input that has come, waiting up to `patience` if there is none.
    pub fn receive(&mut self, patience: Duration) -> Vec<u8> {
        self.input.recv_timeout(patience).unwrap_or_else(|error| {
            self.ended |= error == RecvTimeoutError::Disconnected;
            Vec::new()
        })
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.mid_line = (self.raw || self.scripted) && !bytes.ends_with(b"\n");
        self.output.write_all(bytes)?;
        self.output.flush()
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn is_scripted(&self) -> bool {
        self.scripted
    }

    pub fn is_mid_line(&self) -> bool {
        self.mid_line
    }

    /// Whether a person is typing at this terminal.
    pub fn is_interactive(&self) -> bool {
        self.raw
    }

    /// Whether the user has pressed the key that quits.
    pub fn quit(&self) -> bool {
        QUIT.load(Ordering::Relaxed)
    }

    /// Says something of our own, on standard error.
    pub fn remark(&mut self, text: &str) {
        self.end_line();
        eprint!("stepstone: {text}{}", if self.raw { "\r\n" } else { "\n" });
    }

    /// Moves to a fresh line on a screen that the board's output shares with ours.
    fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) && io::stdout().is_terminal() && io::stderr().is_terminal() {
            eprint!("\r\n");
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.end_line();
        if self.raw {
            // Nothing more can be done for a terminal that has gone away.
            _ = terminal::disable_raw_mode();
        }
    }
}

/// Reads on a thread of its own, only a little ahead of the board. The channel closes when the input ends.
fn read_in_background(mut source: impl Read + Send + 'static, quit_key: Option<u8>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            let bytes = match source.read(&mut buffer) {
                Ok(length @ 1..) => &buffer[..length],
                Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::TimedOut) => {
                    continue;
                }
                _ => return,
            };
            if quit_key.is_some_and(|key| bytes.contains(&key)) {
                return QUIT.store(true, Ordering::Relaxed);
            }
            if sender.send(bytes.to_vec()).is_err() {
                return;
            }
        }
    });
    receiver
}

/// A pseudo-terminal that drops what nobody reads, as a serial line does, instead of stopping the board.
#[cfg(unix)]
struct Lossy {
    port: serialport::TTYPort,
    _theirs: serialport::TTYPort,
}

#[cfg(unix)]
impl Write for Lossy {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The port promises room for one byte at a time; more could block.
        match self.port.write(&bytes[..bytes.len().min(1)]) {
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(bytes.len()),
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
