//! The three boards: how each wires the SoC's pins, and which chips it carries.
//!
//! The Mini2440's wiring is that of Linux's board file. The JZ2440's follows its course's lessons.
//! The TQ2440's has not been checked against a schematic or against a program that was written for it.

use crate::wires::pins::{Pin, Port::*};
use crate::{Error, NandPart, NorPart};
use std::{fmt, str::FromStr};

/// A make of board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BoardModel {
    /// FriendlyARM's.
    #[default]
    Mini2440,
    /// 100ask's.
    Jz2440,
    /// EmbedSky's.
    Tq2440,
}

pub(crate) struct Wiring {
    /// Each is lit while its pin is low.
    pub leds: &'static [Pin],
    /// Each pulls its pin low.
    pub keys: &'static [Pin],
    /// It sounds while its pin is high.
    pub buzzer: Option<Pin>,
    /// A pin that must be high for the panel to be lit, besides LCD_PWREN.
    pub backlight: Option<Pin>,
    /// High connects the pull-up on the USB device's D+.
    pub usb_pull_up: Pin,
    knob: usize,
    panel: (u32, u32),
    pub nand: NandPart,
    pub nor: NorPart,
}

const MINI2440: Wiring = Wiring {
    leds: &[Pin(B, 5), Pin(B, 6), Pin(B, 7), Pin(B, 8)],
    keys: &[Pin(G, 0), Pin(G, 3), Pin(G, 5), Pin(G, 6), Pin(G, 7), Pin(G, 11)],
    buzzer: Some(Pin(B, 0)),
    backlight: None,
    usb_pull_up: Pin(C, 5),
    knob: 0,
    panel: (240, 320),
    nand: NandPart::K9F1G08,
    nor: NorPart::Sst39vf1601,
};

const JZ2440: Wiring = Wiring {
    leds: &[Pin(F, 4), Pin(F, 5), Pin(F, 6)],
    keys: &[Pin(F, 0), Pin(F, 2), Pin(G, 3), Pin(G, 11)],
    buzzer: None,
    backlight: Some(Pin(B, 0)),
    panel: (480, 272),
    nand: NandPart::K9F2G08,
    nor: NorPart::Mx29lv160db,
    ..MINI2440
};

const TQ2440: Wiring = Wiring {
    keys: &[Pin(F, 1), Pin(F, 4), Pin(F, 2), Pin(F, 0)],
    usb_pull_up: Pin(G, 12),
    knob: 2,
    panel: (480, 272),
    nand: NandPart::K9F2G08,
    nor: NorPart::En29lv160ab,
    ..MINI2440
};

impl BoardModel {
    /// Every board.
    pub const ALL: [BoardModel; 3] = [Self::Mini2440, Self::Jz2440, Self::Tq2440];

    pub(crate) const fn wiring(self) -> &'static Wiring {
        match self {
            Self::Mini2440 => &MINI2440,
            Self::Jz2440 => &JZ2440,
            Self::Tq2440 => &TQ2440,
        }
    }

    /// How many LEDs a program can light.
    pub const fn leds(self) -> usize {
        self.wiring().leds.len()
    }

    /// How many keys it has, from K1 on.
    pub const fn keys(self) -> usize {
        self.wiring().keys.len()
    }

    /// Whether it has a buzzer.
    pub const fn has_buzzer(self) -> bool {
        self.wiring().buzzer.is_some()
    }

    /// The ADC channel of its knob. The JZ2440 has no knob, so this is the input on its header.
    pub const fn knob_channel(self) -> usize {
        self.wiring().knob
    }

    /// The width and height of the panel that it is usually sold with.
    pub const fn usual_panel(self) -> (u32, u32) {
        self.wiring().panel
    }

    /// The NAND chip that it usually carries.
    pub const fn nand_part(self) -> NandPart {
        self.wiring().nand
    }
}

impl fmt::Display for BoardModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(["Mini2440", "JZ2440", "TQ2440"][*self as usize])
    }
}

impl FromStr for BoardModel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|board| board.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::UnknownBoard(name.into()))
    }
}
