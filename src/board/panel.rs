//! The keys, the LEDs and the backlight, which each board has on other pins. The table is [`stepstone_storage::boards`].

use stepstone_hal::critical_section;
use stepstone_hal::gpio::{self, Input, PinId, Port};
use stepstone_storage::boards::{MINI2440, Model, Pin};

/// Makes a key's pin an input.
#[inline(never)]
pub(super) fn key(pin: Pin) -> Input {
    // SAFETY: the loader uses these pins for nothing else.
    unsafe { gpio::Pin::steal(id(pin)) }.into_input()
}

/// Lights the LEDs whose bits are set in `pattern`, the first LED in bit 0.
pub fn set_leds(model: &Model, pattern: u8) {
    if model.name == MINI2440.name {
        // The runtime's `LEDS` hook has these, so that a port changes them in one place.
        return stepstone_rt::board::set_leds(pattern);
    }
    for (bit, &led) in model.leds.iter().enumerate() {
        // SAFETY: interrupts are masked, and nothing else drives an LED's pin.
        critical_section::with(|_| unsafe { id(led).force(pattern >> bit & 1 == 0) });
    }
}

/// Lights the LCD, on a board that has a pin of its own for that.
pub fn light_backlight(model: &Model) {
    if let Some(pin) = model.backlight {
        // SAFETY: interrupts are masked, and on such a board the pin has no other job.
        critical_section::with(|_| unsafe { id(pin).force(true) });
    }
}

fn id(Pin(letter, number): Pin) -> PinId {
    const PORTS: [Port; 7] = [Port::B, Port::C, Port::D, Port::E, Port::F, Port::G, Port::H];
    PinId::new(PORTS.get(usize::from(letter - b'B')).copied().unwrap_or(Port::J), number)
}
