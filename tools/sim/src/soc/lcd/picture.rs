//! From the frame buffer's bytes to what the panel shows.

use super::{BANK_BYTES, LCDCON5, Lcd, TPAL};
use crate::context::Context;
use crate::device::{field, flag};
use crate::wires::pins::{Function, Pin, Port};

const CON5_HWSWP: u32 = 1 << 0;
const CON5_BSWP: u32 = 1 << 1;
const CON5_PWREN: u32 = 1 << 3;
const CON5_INVPWREN: u32 = 1 << 5;
const CON5_INVVD: u32 = 1 << 7;
const CON5_FRM565: u32 = 1 << 11;
const CON5_BPP24BL: u32 = 1 << 12;
const TPAL_ENABLE: u32 = 1 << 24;
const LCD_PWREN: Pin = Pin(Port::G, 4);
const VCLK: Pin = Pin(Port::C, 1);
const VLINE: Pin = Pin(Port::C, 2);
const VFRAME: Pin = Pin(Port::C, 3);
const VDEN: Pin = Pin(Port::C, 4);

/// What the panel shows.
#[derive(Clone, PartialEq, Eq)]
pub struct Screen {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// Red, green and blue for each pixel, row by row from the top left.
    pub rgb: Vec<u8>,
    /// Why the whole panel is black, if it is not being driven or lit.
    pub dark: Option<&'static str>,
}

impl Screen {
    /// One pixel's red, green and blue. Panics outside the screen.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 3] {
        assert!(x < self.width && y < self.height, "({x}, {y}) is off the screen");
        self.rgb.as_chunks().0[(y * self.width + x) as usize]
    }
}

/// Fills eight bits from the top with a shorter value, so that its largest is white.
fn widen(value: u32, bits: u32) -> u32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

/// The bits of VD23-0 that reach their pins: VD0-7 are GPC8-15, and VD8-23 are GPD0-15.
fn connected_data_lines(cx: &Context) -> u32 {
    let pin = |line: u32| if line < 8 { Pin(Port::C, 8 + line) } else { Pin(Port::D, line - 8) };
    (0..24).map(|line| flag(cx.pins.function(pin(line)) == Function::Peripheral, 1 << line)).sum()
}

impl Lcd {
    /// The panel's size in pixels: the program's, or before it has set one the board's usual.
    pub fn panel_size(&self, cx: &Context) -> (u32, u32) {
        Some(self.size()).filter(|&(width, height)| width > 1 && height > 1).unwrap_or(cx.model.usual_panel())
    }

    /// The picture that the present registers make of the memory behind `read_word`.
    pub fn screen(&self, cx: &Context, read_word: impl Fn(u32) -> u32) -> Screen {
        let (dark, (width, height)) = (self.why_dark(cx), self.panel_size(cx));
        let mut rgb = vec![0; (3 * width * height) as usize];
        if let Some(depth) = self.depth().filter(|_| dark.is_none()) {
            let (connected, inverted) = (connected_data_lines(cx), flag(self.has(CON5_INVVD), u32::MAX));
            let words = (0..).map(|index| self.swapped(read_word(self.address(4 * index))));
            // The first pixel of a word is in its highest bits.
            let values =
                words.flat_map(|word| (0..32 / depth).map(move |n| word << (n * depth) >> (32 - depth)));
            for (pixel, value) in rgb.as_chunks_mut().0.iter_mut().zip(values) {
                let [_, colour @ ..] = ((self.colour(value, depth) ^ inverted) & connected).to_be_bytes();
                *pixel = colour;
            }
        }
        Screen { width, height, rgb, dark }
    }

    fn has(&self, con5_bit: u32) -> bool {
        self.get(LCDCON5) & con5_bit != 0
    }

    fn why_dark(&self, cx: &Context) -> Option<&'static str> {
        let connected = |pin| cx.pins.function(pin) == Function::Peripheral;
        // A pin that nothing drives is pulled high.
        let powered = match cx.pins.function(LCD_PWREN) {
            Function::Alternative => self.has(CON5_PWREN) != self.has(CON5_INVPWREN),
            _ => cx.pins.output(LCD_PWREN) != Some(false),
        };
        let unlit = cx.model.wiring().backlight.is_some_and(|pin| cx.pins.output(pin) == Some(false));
        // Panels follow either the two sync signals or the data enable.
        let framed = connected(VLINE) && connected(VFRAME) || connected(VDEN);
        let faults = [
            (self.raster.is_none(), "the controller is off: LCDCON1's ENVID or CLKCON bit 5 is clear"),
            (self.depth().is_none(), "LCDCON1 selects no TFT mode"),
            (!(connected(VCLK) && framed), "GPCCON does not give GPC1-4 to the LCD"),
            (!powered, "LCD_PWREN, which is GPG4, is low"),
            (unlit, "the backlight, GPB0, is low"),
        ];
        faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
    }

    /// The address of the word that is sent from byte number `index` on.
    fn address(&self, index: u32) -> u32 {
        let start = self.frame_start();
        (start - start % BANK_BYTES + start.wrapping_add(self.distance(index)) % BANK_BYTES) & !3
    }

    fn swapped(&self, word: u32) -> u32 {
        let word = if self.has(CON5_BSWP) { word.swap_bytes() } else { word };
        if self.has(CON5_HWSWP) { word.rotate_left(16) } else { word }
    }

    /// A pixel's value as 0xRRGGBB.
    fn colour(&self, value: u32, depth: u32) -> u32 {
        match depth {
            _ if self.get(TPAL) & TPAL_ENABLE != 0 => self.get(TPAL),
            32 if self.has(CON5_BPP24BL) => value >> 8,
            32 => value,
            16 => self.colour_of_halfword(value),
            _ => self.colour_of_halfword(self.palette[value as usize].into()),
        }
    }

    fn colour_of_halfword(&self, value: u32) -> u32 {
        let [red, green, blue] = if self.has(CON5_FRM565) {
            [(15, 11), (10, 5), (4, 0)].map(|(high, low)| widen(field(value, high, low), high - low + 1))
        } else {
            // In 5:5:5:1 the last bit is the lowest of all three colours.
            [11, 6, 1].map(|low| widen(field(value, low + 4, low) << 1 | value & 1, 6))
        };
        red << 16 | green << 8 | blue
    }
}
