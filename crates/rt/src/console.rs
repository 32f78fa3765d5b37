//! Text output. The syntax is `ufmt`'s: `{}`, `{:?}`, `{:x}`, `{:#010x}`.

use core::convert::Infallible;
use stepstone_boot::board;
use ufmt::uWrite;

/// Writes through the `console_write` hook, as [`print!`](crate::print) does.
pub struct Stdout;

impl uWrite for Stdout {
    type Error = Infallible;

    fn write_str(&mut self, text: &str) -> Result<(), Infallible> {
        unsafe extern "C" {
            fn console_write(bytes: *const u8, length: usize);
        }
        // SAFETY: the parts of a slice.
        unsafe { console_write(text.as_ptr(), text.len()) };
        Ok(())
    }
}

/// For `write!` and `writeln!`, which know floating point and every type's `Debug`, at the price of some KiB.
impl core::fmt::Write for Stdout {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        let Ok(()) = uWrite::write_str(self, text);
        Ok(())
    }
}

/// Sends text straight to the console's UART, with a carriage return before each line feed.
pub fn write_polled(bytes: &[u8]) {
    let mut uart = board::console();
    for &byte in bytes {
        if byte == b'\n' {
            uart.write_byte(b'\r');
        }
        uart.write_byte(byte);
    }
}

#[unsafe(export_name = "__hook_console_write")]
unsafe extern "C" fn default_console_write(bytes: *const u8, length: usize) {
    // SAFETY: the hook's callers pass the parts of a slice.
    write_polled(unsafe { core::slice::from_raw_parts(bytes, length) });
}

/// Prints to the console.
#[macro_export]
macro_rules! print {
    ($($arguments:tt)*) => {{
        #[allow(unused_imports, reason = "the caller may have it already")]
        use $crate::ufmt;
        let Ok(()) = ufmt::uwrite!(&mut $crate::console::Stdout, $($arguments)*);
    }};
}

/// Prints a line to the console.
#[macro_export]
macro_rules! println {
    () => {
        $crate::print!("\n")
    };
    ($($arguments:tt)*) => {{
        #[allow(unused_imports, reason = "the caller may have it already")]
        use $crate::ufmt;
        let Ok(()) = ufmt::uwriteln!(&mut $crate::console::Stdout, $($arguments)*);
    }};
}
