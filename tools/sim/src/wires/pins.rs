//! The SoC's pins: what each is set to do, and what the board drives onto it.

use super::interrupts::{Interrupts, Source};
use crate::bits::field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Port {
    A,
    B,
    C,
    D,
    E,
    F,
    G,
    H,
    J,
}

impl Port {
    pub const ALL: [Port; 9] =
        [Port::A, Port::B, Port::C, Port::D, Port::E, Port::F, Port::G, Port::H, Port::J];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pin(pub Port, pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Input,
    Output,
    /// Function 2, which on ports F and G is the external interrupt.
    Peripheral,
    /// Function 3.
    Alternative,
}

pub(crate) const PORT_A_FUNCTIONS: u32 = 0x7F_FFFF;
const MISCCR_RESET: u32 = 0x1_0020;
const EXTERNAL_INTERRUPTS: u32 = 24;

#[derive(Clone)]
pub(crate) struct Pins {
    pub control: [u32; 9],
    pub data: [u32; 9],
    /// The levels that the board gives to pins that are not outputs. Pull-ups make them high.
    outside: [u32; 9],
    /// EXTINT0-2.
    pub triggers: [u32; 3],
    pub misccr: u32,
}

impl Pins {
    pub fn new() -> Self {
        let mut control = [0; 9];
        control[Port::A as usize] = PORT_A_FUNCTIONS;
        Self { control, data: [0; 9], outside: [0xFFFF; 9], triggers: [0; 3], misccr: MISCCR_RESET }
    }

    pub fn reset(&mut self) {
        *self = Self { outside: self.outside, ..Self::new() };
    }

    pub fn function(&self, Pin(port, number): Pin) -> Function {
        let control = self.control[port as usize];
        let code = match port {
            Port::A => 1 + field(control, number, number),
            _ => field(control, 2 * number + 1, 2 * number),
        };
        [Function::Input, Function::Output, Function::Peripheral, Function::Alternative][code as usize]
    }

    /// The level that the SoC drives, if the pin is an output.
    pub fn output(&self, pin: Pin) -> Option<bool> {
        (self.function(pin) == Function::Output).then_some(self.data[pin.0 as usize] >> pin.1 & 1 != 0)
    }

    fn outside(&self, Pin(port, number): Pin) -> bool {
        self.outside[port as usize] >> number & 1 != 0
    }

    /// What a port's data register reads.
    pub fn levels(&self, port: Port) -> u32 {
        if port == Port::A {
            return self.data[port as usize];
        }
        let width = [0, 11, 16, 16, 16, 8, 16, 11, 13][port as usize];
        let level = |pin| self.output(pin).unwrap_or(self.outside(pin));
        (0..width).map(|number| u32::from(level(Pin(port, number))) << number).sum()
    }

    /// Whether MISCCR holds the SDRAM's clocks or CKE for sleep.
    pub fn sdram_held(&self) -> bool {
        field(self.misccr, 19, 17) != 0
    }

    /// Sets the level that the board gives a pin, which may request an external interrupt.
    pub fn drive(&mut self, pin: Pin, high: bool, interrupts: &mut Interrupts) {
        if self.outside(pin) == high {
            return;
        }
        self.outside[pin.0 as usize] ^= 1 << pin.1;
        if let Some(number) = self.edge_interrupt(pin)
            && matches!(
                (self.trigger(number), high),
                (Some(2 | 3), false) | (Some(4 | 5), true) | (Some(6 | 7), _)
            )
        {
            interrupts.pulse(Source::External(number));
        }
        self.signal_levels(interrupts);
    }

    /// The number of a pin's external interrupt, if it is set to come on an edge.
    pub fn edge_interrupt(&self, pin: Pin) -> Option<u32> {
        let number = (0..EXTERNAL_INTERRUPTS).find(|&number| interrupt_pin(number) == pin)?;
        matches!(self.trigger(number), Some(2..)).then_some(number)
    }

    /// An external interrupt's EXTINT code, if its pin is set to that function.
    fn trigger(&self, number: u32) -> Option<u32> {
        let code = self.triggers[number as usize / 8] >> (4 * (number % 8)) & 7;
        (self.function(interrupt_pin(number)) == Function::Peripheral).then_some(code)
    }

    /// Passes on the level-triggered external interrupts. Code 0 is "low" and 1 is "high".
    pub fn signal_levels(&self, interrupts: &mut Interrupts) {
        for number in 0..EXTERNAL_INTERRUPTS {
            let level = u32::from(self.outside(interrupt_pin(number)));
            interrupts.level(Source::External(number), self.trigger(number) == Some(level));
        }
    }
}

fn interrupt_pin(number: u32) -> Pin {
    if number < 8 { Pin(Port::F, number) } else { Pin(Port::G, number - 8) }
}
