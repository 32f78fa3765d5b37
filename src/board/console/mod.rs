//! The console on UART0: buffered both ways, so printing never slows the boot and typing is never lost.

mod dialogue;
mod port;
mod units;

pub use dialogue::{Progress, Stopped, check_interrupt, confirm, is_deaf, mirror_progress, set_deaf};
pub use port::{
    Backlog, backlog, drain, drop_unfinished_line, hand_over, has_input, has_key, has_typed_ahead, init,
    is_pasting, rate, read_key, read_key_by, read_within, restart, set_rate, sleep, take_loss, tick,
    write_raw,
};
pub use units::{Hex, Size};

use core::convert::Infallible;
use portable_atomic::{AtomicBool, Ordering::Relaxed};
use stepstone_shell::Terminal;

static SILENT: AtomicBool = AtomicBool::new(false);

/// Chooses whether text is dropped instead of shown.
pub fn set_silent(silent: bool) {
    SILENT.store(silent, Relaxed);
}

/// Makes the console speak and listen, as it must at the prompt.
pub fn attend() {
    set_silent(false);
    set_deaf(false);
}

/// The console as a destination for text. Line feeds go out as CR LF.
pub struct Output;

impl Terminal for Output {
    fn show(&mut self, bytes: &[u8]) {
        if SILENT.load(Relaxed) {
            return;
        }
        dialogue::clear_progress();
        for &byte in bytes {
            if byte == b'\n' {
                write_raw(b"\r");
            }
            write_raw(&[byte]);
        }
    }
}

impl ufmt::uWrite for Output {
    type Error = Infallible;

    #[inline(never)]
    fn write_str(&mut self, text: &str) -> Result<(), Infallible> {
        self.show(text.as_bytes());
        Ok(())
    }
}

/// Prints the line that explains a failure. The host program looks for its beginning.
pub fn report(error: &impl ufmt::uDisplay) {
    crate::println!("{}{}", stepstone_shell::ERROR_PREFIX, error);
}

/// Prints to the console, with `ufmt`'s syntax.
#[macro_export]
macro_rules! print {
    ($($text:tt)*) => {{
        let Ok(()) = ufmt::uwrite!(&mut $crate::board::console::Output, $($text)*);
    }};
}

/// Prints a line to the console, with `ufmt`'s syntax.
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($text:tt)*) => {{
        let Ok(()) = ufmt::uwriteln!(&mut $crate::board::console::Output, $($text)*);
    }};
}
