//! What a person sees and touches: keys, LEDs, buzzer, screen and knob.

use super::Machine;
use crate::soc::adc::FULL_SCALE;
use crate::time::to_duration;
use crate::wires::block::Block;
use crate::wires::pins::Pin;
use crate::{BoardModel, Buzzer, Screen, Signals};
use arm920t::Bus;
use std::time::Duration;

/// A user key. The JZ2440 and the TQ2440 have only the first four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those on the board")]
pub enum Key {
    K1,
    K2,
    K3,
    K4,
    K5,
    K6,
}

impl Key {
    /// Every key.
    pub const ALL: [Key; 6] = [Key::K1, Key::K2, Key::K3, Key::K4, Key::K5, Key::K6];
}

impl Machine {
    /// Which board this is.
    pub fn model(&self) -> BoardModel {
        self.board.cx.model
    }

    /// Presses a key and holds it, through resets too. A key that the board lacks does nothing.
    pub fn press(&mut self, key: Key) {
        self.set_key(key, false);
    }

    /// Lets a key go.
    pub fn release(&mut self, key: Key) {
        self.set_key(key, true);
    }

    /// Whether the program has set a key's pin to interrupt on an edge, and has unmasked that.
    pub fn awaits_edge_of(&self, key: Key) -> bool {
        let cx = &self.board.cx;
        let source = self.key_pin(key).and_then(|pin| cx.pins.edge_interrupt(pin));
        source.is_some_and(|number| cx.interrupts.passes_external(number))
    }

    fn key_pin(&self, key: Key) -> Option<Pin> {
        self.model().wiring().keys.get(key as usize).copied()
    }

    fn set_key(&mut self, key: Key, high: bool) {
        if let Some(pin) = self.key_pin(key) {
            let cx = &mut self.board.cx;
            cx.pins.drive(pin, high, &mut cx.interrupts);
        }
    }

    /// Which of LED1 to LED4 are lit. The JZ2440 has no fourth.
    pub fn leds(&self) -> [bool; 4] {
        self.signals().leds
    }

    /// What the buzzer is doing.
    pub fn buzzer(&self) -> Buzzer {
        self.signals().buzzer
    }

    /// The LEDs and the buzzer together.
    pub fn signals(&self) -> Signals {
        self.board.signals()
    }

    /// Starts to record every change of [`Machine::signals`].
    pub fn watch_signals(&mut self) {
        self.board.signal_log = Some((self.signals(), Vec::new()));
    }

    /// The changes since the last call, each with its board time.
    pub fn take_signals(&mut self) -> Vec<(Duration, Signals)> {
        self.board.signal_log.as_mut().map(|(_, changes)| std::mem::take(changes)).unwrap_or_default()
    }

    /// What the LCD shows. The controller reads the memory chips, so it misses what is only in the D-cache.
    pub fn screen(&self) -> Screen {
        self.board.devices.lcd.screen(&self.board.cx, |address| self.board.peek(address).unwrap_or(0))
    }

    /// The width and height of [`Machine::screen`].
    pub fn screen_size(&self) -> (u32, u32) {
        self.board.devices.lcd.panel_size(&self.board.cx)
    }

    /// The board time since which the LCD controller has run without a break.
    pub fn screen_on_since(&self) -> Option<Duration> {
        self.board.devices.lcd.on_since.map(to_duration)
    }

    /// Puts the pen down or moves it, or with `None` lifts it. The place is what the ADC reads for X and Y: 0 at
    /// the left and the top, and 1023 at the right and the bottom.
    pub fn touch(&mut self, place: Option<[u16; 2]>) {
        self.board.devices.adc.inputs.pen = place.map(|place| place.map(|value| value.min(FULL_SCALE)));
        self.board.with_device(Block::Adc, |adc, cx| adc.rewired(cx));
    }

    /// Sets what the ADC reads on one of its channels 0 to 7, from 0 to 1023. They all start at 512.
    pub fn set_analog(&mut self, channel: usize, value: u16) {
        self.board.devices.adc.inputs.channels[channel] = value.min(FULL_SCALE);
    }

    /// What the ADC would read on a channel.
    pub fn analog(&self, channel: usize) -> u16 {
        self.board.devices.adc.inputs.channels[channel]
    }
}
