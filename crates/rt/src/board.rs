//! The hooks that fit the runtime to a board. The defaults are the Mini2440's.
//!
//! | Hook | Type | Default |
//! |---|---|---|
//! | `BOARD_NAME` | `&str` | "Mini2440" |
//! | `TIMING` | [`Timing`] | 400 MHz, 64 MB, a DM9000 on bank 4 |
//! | `CONSOLE` | [`Console`] | UART 0 at 115200 |
//! | `LEDS` | [`Leds`] | GPB5 to GPB8, lit when low |
//! | `early_init` | `fn()`, before `main` with interrupts masked | silences the buzzer, LEDs off |
//! | `console_write` | `fn(&[u8])`, for `print!` | polls the console's UART |
//! | `before_kernel` | `fn()`, just before Linux starts | connects the UARTs' and the LCD's pins |
//! | `after_crash` | `fn()`, after the report | lights every LED; the board then stops |

pub use stepstone_boot::board::{Console, Leds, Timing};

use stepstone_hal::critical_section;
use stepstone_hal::gpio::{self, Function, PinId, Port};

#[unsafe(export_name = "__hook_board_name")]
static DEFAULT_NAME: &str = "Mini2440";

/// The `BOARD_NAME` hook.
pub fn name() -> &'static str {
    unsafe extern "Rust" {
        safe static BOARD_NAME: &'static str;
    }
    BOARD_NAME
}

/// Lights the LEDs whose bits are set in `pattern`, the first LED in bit 0.
pub fn set_leds(pattern: u8) {
    // SAFETY: interrupts are masked.
    critical_section::with(|_| unsafe { stepstone_boot::board::force_leds(pattern) });
}

#[unsafe(export_name = "__hook_early_init")]
extern "C" fn default_early_init() {
    const BUZZER: PinId = PinId::new(Port::B, 0);
    // SAFETY: interrupts are still masked, and no pin has an owner yet.
    unsafe { BUZZER.force(false) };
    set_leds(0);
}

/// Linux never connects the UARTs' pins, and the factory's kernel connects only some of the LCD's.
#[unsafe(export_name = "__hook_before_kernel")]
extern "C" fn default_before_kernel() {
    const ALL: u16 = !0;
    const USB_PULL_UP: u16 = 1 << 5;
    const UARTS: u16 = 0xFF;
    for (port, pins) in [(Port::C, ALL ^ USB_PULL_UP), (Port::D, ALL), (Port::H, UARTS)] {
        // SAFETY: the program is over, and its pins pass to the kernel.
        unsafe { gpio::connect_pins(port, pins, Function::Peripheral) };
    }
}

#[unsafe(export_name = "__hook_after_crash")]
extern "C" fn default_after_crash() {
    set_leds(0b1111);
}
