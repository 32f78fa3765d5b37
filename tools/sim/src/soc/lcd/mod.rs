//! The LCD controller (manual chapter 15), with a TFT panel of whatever size the program sets up.
//!
//! Not modelled: STN panels, the panel's own limits of timing and polarity, the FIFO's interrupt and underruns, the
//! built-in timing controllers, and the ban on using the palette while a line is being sent.

mod picture;
mod scan;

pub use picture::Screen;

use crate::Rule;
use crate::context::Context;
use crate::device::{Device, Width, field, flag, registers};
use crate::time::{NEVER, Time};
use crate::wires::block::{Block, SDRAM_BASE};
use crate::wires::interrupts::Source;
use crate::wires::lcd_fetches::Fetches;
use scan::{Axis, Raster};

registers! {
    LCDCON1 = 0x00, LCDCON2 = 0x04, LCDCON3 = 0x08, LCDCON4 = 0x0C, LCDCON5 = 0x10, LCDSADDR1 = 0x14,
    LCDSADDR2 = 0x18, LCDSADDR3 = 0x1C, REDLUT = 0x20, GREENLUT = 0x24, BLUELUT = 0x28, DITHMODE = 0x4C,
    TPAL = 0x50, LCDINTPND = 0x54, LCDSRCPND = 0x58, LCDINTMSK = 0x5C, TCONSEL = 0x60,
}

const PALETTE: u32 = 0x400;
const PALETTE_ENTRIES: usize = 256;
const INTERRUPT: Source = Source::Main(16);

const CON1_ENVID: u32 = 1 << 0;
const CON1_WRITABLE: u32 = (1 << 18) - 1;
const CON5_WRITABLE: u32 = (1 << 13) - 1;
const PNRMODE_TFT: u32 = 3;
const INT_FRAME: u32 = 1 << 1;
const INTMSK_RESET: u32 = 3;
const TCONSEL_RESET: u32 = 0xF84;
/// LCDBANK is fixed while the address counter runs, so a frame cannot leave this much memory.
const BANK_BYTES: u32 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Lcd {
    registers: [u32; TCONSEL as usize / 4 + 1],
    palette: [u16; PALETTE_ENTRIES],
    /// The signals' timing, while the controller runs.
    raster: Option<Raster>,
    /// When it was switched on.
    pub on_since: Option<Time>,
    /// The set-up has changed, and is judged when the next frame starts.
    unchecked: bool,
}

impl Default for Lcd {
    fn default() -> Self {
        let (registers, palette) = ([0; _], [0; _]);
        Self { registers, palette, raster: None, on_since: None, unchecked: false }
    }
}

impl Lcd {
    fn get(&self, offset: u32) -> u32 {
        self.registers[offset as usize / 4]
    }

    fn register(&mut self, offset: u32) -> &mut u32 {
        &mut self.registers[offset as usize / 4]
    }

    /// Pixels across and down.
    fn size(&self) -> (u32, u32) {
        (field(self.get(LCDCON3), 18, 8) + 1, field(self.get(LCDCON2), 23, 14) + 1)
    }

    /// The bits that a pixel takes in memory, in the TFT modes.
    fn depth(&self) -> Option<u32> {
        let mode = field(self.get(LCDCON1), 4, 1).checked_sub(0b1000)?;
        (field(self.get(LCDCON1), 6, 5) == PNRMODE_TFT && mode <= 5).then_some(1 << mode)
    }

    fn frame_bytes(&self, depth: u32) -> u32 {
        let (width, height) = self.size();
        width * height * depth / 8
    }

    fn frame_start(&self) -> u32 {
        field(self.get(LCDSADDR1), 29, 0) << 1
    }

    /// How far into the frame buffer the byte lies that is sent as number `index`. After each PAGEWIDTH the counter
    /// skips OFFSIZE.
    fn distance(&self, index: u32) -> u32 {
        let [page, skipped] =
            [(10, 0), (21, 11)].map(|(high, low)| 2 * field(self.get(LCDSADDR3), high, low));
        index.wrapping_add(index.checked_div(page).unwrap_or(0).wrapping_mul(skipped))
    }

    fn raster(&self, started: Time, hclk: Time) -> Raster {
        let [con1, con2, con3, con4] = [LCDCON1, LCDCON2, LCDCON3, LCDCON4].map(|offset| self.get(offset));
        let (width, height) = self.size();
        Raster {
            started,
            pixel: hclk * 2 * u64::from(field(con1, 17, 8) + 1),
            across: Axis([field(con4, 7, 0) + 1, field(con3, 25, 19) + 1, width, field(con3, 7, 0) + 1]),
            down: Axis([field(con2, 5, 0) + 1, field(con2, 31, 24) + 1, height, field(con2, 13, 6) + 1]),
        }
    }

    /// Applies the registers and the clock.
    fn configure(&mut self, cx: &mut Context) {
        let enabled = self.get(LCDCON1) & CON1_ENVID != 0 && cx.clocks.reach(Block::Lcd);
        self.on_since = enabled.then(|| self.on_since.unwrap_or(cx.now));
        self.raster = self.on_since.map(|since| self.raster(since, cx.clocks.hclk));
        match self.raster.zip(self.depth()) {
            Some((raster, depth)) => {
                cx.lcd_fetches.run(self.frame_start(), self.frame_bytes(depth), raster.frame(), cx.now);
            }
            None => cx.lcd_fetches = Fetches::NONE,
        }
        cx.interrupts.level(INTERRUPT, self.get(LCDINTPND) != 0);
        // A frame that finds its flags still set changes nothing.
        let has_news = self.get(LCDSRCPND) & (self.get(LCDINTPND) | self.get(LCDINTMSK)) & INT_FRAME == 0;
        let watched = self.raster.filter(|_| self.unchecked || has_news);
        cx.wake_at(watched.map_or(NEVER, |raster| raster.next_frame(cx.now)));
    }

    fn check_set_up(&self, cx: &mut Context) {
        let Some(depth) = self.depth() else {
            return cx.broke(Rule::LcdSetUp, || "LCDCON1 selects no TFT mode".into());
        };
        let (start, length) = (self.frame_start(), self.distance(self.frame_bytes(depth)));
        let end = start.wrapping_add(length);
        let given = field(self.get(LCDSADDR2), 20, 0);
        let fault = if start.wrapping_sub(SDRAM_BASE) >= cx.ram_size.bytes() {
            format!("the frame buffer at {start:#010x} is not in SDRAM")
        } else if length > BANK_BYTES - start % BANK_BYTES {
            format!("the frame buffer, {start:#010x} to {end:#010x}, crosses a 4 MiB boundary")
        } else if given != field(end, 21, 1) {
            format!("LCDBASEL is {given:#x}, and the frame's end makes it {:#x}", field(end, 21, 1))
        } else {
            return;
        };
        cx.broke(Rule::LcdSetUp, || fault);
    }
}

fn palette_index(offset: u32) -> Option<usize> {
    let index = offset.checked_sub(PALETTE)? as usize / 4;
    (offset.is_multiple_of(4) && index < PALETTE_ENTRIES).then_some(index)
}

impl Device for Lcd {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset).or(palette_index(offset).map(|_| "PALETTE"))
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        if let Some(index) = palette_index(offset) {
            return self.palette[index].into();
        }
        self.get(offset)
            | match (offset, self.raster.map(|raster| raster.beam(cx.now))) {
                (LCDCON1, Some(beam)) => beam.lines_left << 18,
                (LCDCON5, Some(beam)) => beam.vertical_phase << 15 | beam.horizontal_phase << 13,
                _ => 0,
            }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        if let Some(index) = palette_index(offset) {
            return self.palette[index] = value as u16;
        }
        *self.register(offset) = match offset {
            LCDCON1 => value & CON1_WRITABLE,
            LCDCON5 => value & CON5_WRITABLE,
            LCDINTPND | LCDSRCPND => self.get(offset) & !value,
            _ => value,
        };
        self.unchecked |= offset <= LCDSADDR3;
        self.configure(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        *self = Self { palette: std::array::from_fn(|_| cx.rng.u16(..)), ..Self::default() };
        *self.register(LCDINTMSK) = INTMSK_RESET;
        *self.register(TCONSEL) = TCONSEL_RESET;
    }

    fn alarm(&mut self, cx: &mut Context) {
        if std::mem::take(&mut self.unchecked) {
            self.check_set_up(cx);
        }
        *self.register(LCDSRCPND) |= INT_FRAME;
        *self.register(LCDINTPND) |= flag(self.get(LCDINTMSK) & INT_FRAME == 0, INT_FRAME);
        self.configure(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        self.configure(cx);
    }
}
