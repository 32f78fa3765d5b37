//! The LEDs and the buzzer, as the pins drive them.

use super::Board;
use crate::soc::timers::Output;
use crate::time::{SECOND, to_duration};
use crate::wires::pins::Function;

/// What the buzzer is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Buzzer {
    /// Nothing.
    #[default]
    Silent,
    /// Its pin is held high.
    Sounding,
    /// Timer 0 drives it.
    Tone {
        /// The frequency.
        hertz: u32,
        /// The share of each period for which the pin is high.
        duty_percent: u32,
    },
}

/// What the board shows and sounds without its screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signals {
    /// Which of LED1 to LED4 are lit.
    pub leds: [bool; 4],
    /// What the buzzer is doing.
    pub buzzer: Buzzer,
}

impl Board {
    pub fn signals(&self) -> Signals {
        let (pins, wiring) = (&self.cx.pins, self.cx.model.wiring());
        let leds = std::array::from_fn(|led| {
            wiring.leds.get(led).is_some_and(|&pin| pins.output(pin) == Some(false))
        });
        let signal = wiring.buzzer.map(|pin| match pins.function(pin) {
            Function::Peripheral => self.devices.timers.first_output(),
            _ => Output::Steady(pins.output(pin) == Some(true)),
        });
        let buzzer = match signal {
            None | Some(Output::Steady(false)) => Buzzer::Silent,
            Some(Output::Steady(true)) => Buzzer::Sounding,
            Some(Output::Wave { period, high }) => {
                Buzzer::Tone { hertz: (SECOND / period) as u32, duty_percent: (100 * high / period) as u32 }
            }
        };
        Signals { leds, buzzer }
    }

    /// Records a change, if anybody is watching.
    pub(super) fn note_signals(&mut self) {
        let signals = self.signal_log.is_some().then(|| self.signals());
        if let Some((signals, (last, changes))) = signals.zip(self.signal_log.as_mut())
            && std::mem::replace(last, signals) != signals
        {
            changes.push((to_duration(self.cx.now), signals));
        }
    }
}
