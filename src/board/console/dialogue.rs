//! What a command says and asks while it runs.

use super::port;
use crate::board::watchdog;
use crate::{errors, print, println};
use core::cell::Cell;
use portable_atomic::{AtomicBool, Ordering::Relaxed};
use stepstone_hal::critical_section::{self, Mutex};
use stepstone_hal::time::Instant;
use stepstone_io::text::CTRL_C;
use stepstone_shell::QUESTION;

/// Work that ends sooner than this shows no progress.
const PROGRESS_PERIOD_MS: u32 = 250;

static PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);
static DEAF: AtomicBool = AtomicBool::new(false);

errors! {
    /// The user has stopped a command.
    pub enum Stopped {
        CtrlC => "stopped by Ctrl-C",
        NotConfirmed => "not confirmed",
    }
}

/// Chooses whether Ctrl-C is ignored and every question is answered with no, as on a locked board.
pub fn set_deaf(deaf: bool) {
    DEAF.store(deaf, Relaxed);
}

/// Whether nothing that is typed may change what the loader does.
pub fn is_deaf() -> bool {
    DEAF.load(Relaxed)
}

/// Fails if Ctrl-C was pressed. Long work calls it often, so it also shows that the loader does not hang.
pub fn check_interrupt() -> Result<(), Stopped> {
    watchdog::feed();
    if !is_deaf() && port::is_interrupted() { Err(Stopped::CtrlC) } else { Ok(()) }
}

/// Asks a question, and fails unless the answer is a line with `y` or `yes`.
pub fn confirm(question: &str) -> Result<(), Stopped> {
    print!("{}{}", question, QUESTION);
    let mut answer = heapless::Vec::<u8, 4>::new();
    while !is_deaf() {
        match port::read_key() {
            b'\n' => break,
            CTRL_C => {
                println!();
                return Err(Stopped::CtrlC);
            }
            0x08 | 0x7F if answer.pop().is_some() => print!("\x08 \x08"),
            key @ b'!'..=b'~' if answer.push(key.to_ascii_lowercase()).is_ok() => port::write_raw(&[key]),
            _ => {}
        }
    }
    println!();
    if matches!(&answer[..], b"y" | b"yes") { Ok(()) } else { Err(Stopped::NotConfirmed) }
}

/// Shows a step's name and how many percent of it are done, somewhere else than on the console.
pub type Mirror = fn(&str, u32);

static MIRROR: Mutex<Cell<Option<Mirror>>> = Mutex::new(Cell::new(None));

/// Has all progress shown by `mirror` too, and returns the one before.
pub fn mirror_progress(mirror: Option<Mirror>) -> Option<Mirror> {
    critical_section::with(|cs| MIRROR.borrow(cs).replace(mirror))
}

/// Shows how far slow work has come, on a line that the next message replaces.
pub struct Progress<'a> {
    label: &'a str,
    total: u32,
    due: Instant,
}

impl<'a> Progress<'a> {
    /// Work of `total` bytes, or of a size that is not known if that is 0.
    pub fn new(label: &'a str, total: u32) -> Self {
        Self { label, total, due: Instant::now().plus_ms(PROGRESS_PERIOD_MS) }
    }

    /// Notes that `done` bytes are done. Fails if Ctrl-C was pressed.
    pub fn update(&mut self, done: u32) -> Result<(), Stopped> {
        if self.due.has_passed() {
            *self = Self::new(self.label, self.total);
            match done.checked_div(self.total.div_ceil(100)) {
                Some(percent) => {
                    print!("{} {}%", self.label, percent);
                    if let Some(mirror) = critical_section::with(|cs| MIRROR.borrow(cs).get()) {
                        mirror(self.label, percent);
                    }
                }
                None => print!("{} {} KiB", self.label, done / 1024),
            }
            PROGRESS_SHOWN.store(!super::SILENT.load(Relaxed), Relaxed);
        }
        check_interrupt()
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        clear_progress();
    }
}

pub(super) fn clear_progress() {
    if PROGRESS_SHOWN.load(Relaxed) {
        PROGRESS_SHOWN.store(false, Relaxed);
        port::write_raw(b"\r                          \r");
    }
}
