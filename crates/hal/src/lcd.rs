//! The LCD controller with a TFT panel, in 16-bit colour (manual, chapter 15).
//!
//! The controller reads the frame from SDRAM and does not see the cache. But the ARM920T caches only what it
//! reads, and drawing only writes. So pixels pass through the write buffer to memory, and need no flush.

use crate::clock::Clocks;
use crate::gpio::{self, Function, Level, Pin, PinId, Port};
use crate::peripherals::LcdUnit;
use crate::register::{Register, block};
use crate::{cpu, memory};
use core::convert::Infallible;
use embedded_graphics_core::pixelcolor::Rgb565;
use embedded_graphics_core::prelude::{Dimensions, DrawTarget, IntoStorage, OriginDimensions, Pixel, Size};
use embedded_graphics_core::primitives::Rectangle;
use stepstone_picture::panel::{Polarity, Scan};

pub use stepstone_picture::{Bmp, Canvas, Panel};

#[repr(C)]
struct Registers {
    lcdcon1: Register,
    lcdcon2: Register,
    lcdcon3: Register,
    lcdcon4: Register,
    lcdcon5: Register,
    lcdsaddr1: Register,
    lcdsaddr2: Register,
    lcdsaddr3: Register,
    _stn: [u32; 12],
    tpal: Register,
    _pending: [u32; 2],
    lcdintmsk: Register,
    tconsel: Register,
}

const BASE: usize = 0x4D00_0000;

const CON1_ENABLE: u32 = 1 << 0;
const CON1_TFT_16_BITS: u32 = 0b11 << 5 | 0b1100 << 1;
/// The left pixel of a word is its low half.
const CON5_SWAP_HALFWORDS: u32 = 1 << 0;
const CON5_LOW_ENABLE: u32 = 1 << 6;
const CON5_LOW_SYNCS: u32 = 1 << 8 | 1 << 9;
const CON5_RISING_CLOCK: u32 = 1 << 10;
const CON5_RGB565: u32 = 1 << 11;
const BOTH_INTERRUPTS: u32 = 0b11;
/// As at reset: the timing generators for Samsung's own panels are off.
const TCONSEL_OFF: u32 = 0xF84;

/// The controller counts only the low 22 bits of an address, so a frame must not cross a multiple of this.
const BANK: usize = 4 << 20;

/// The clock, the syncs, the enable and the data lines. GPC5, which lies among them, attaches USB.
const PINS: [(Port, u16); 2] = [(Port::C, 0xFF1E), (Port::D, 0xFFFF)];
/// High powers the panel and its backlight.
const POWER: PinId = PinId::new(Port::G, 4);

/// The memory is too small for a frame that stays within one 4 MiB of SDRAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoRoom;

/// A panel and the frame that it shows. Dropping it leaves the picture up.
pub struct Lcd<'a> {
    panel: Panel,
    frame: &'a mut [u16],
}

impl<'a> Lcd<'a> {
    /// How many pixels of memory are sure to be enough for [`Lcd::new`], wherever they lie.
    pub const fn memory_for(panel: &Panel) -> usize {
        2 * panel.pixels() + cpu::CACHE_LINE
    }

    /// Takes a frame from `memory`, and leaves it as it is. Draw the first picture, then [`Lcd::switch_on`].
    pub fn new(_: LcdUnit, panel: &Panel, memory: &'a mut [u16]) -> Result<Self, NoRoom> {
        let (address, bytes) = (memory.as_ptr().addr(), 2 * panel.pixels());
        let skipped = (frame_start(address, bytes) - address) / 2;
        let frame = memory.get_mut(skipped..skipped + panel.pixels()).ok_or(NoRoom)?;
        cpu::flush_range(frame.as_ptr().addr(), bytes);
        Ok(Self { panel: *panel, frame })
    }

    /// Connects the pins, starts the controller, and powers the panel.
    pub fn switch_on(&mut self) {
        let [con1, con2, con3, con4, con5] = control(&self.panel, Clocks::read().hclk);
        // The controller counts addresses and widths in halfwords.
        let start = memory::physical(self.frame.as_ptr().expose_provenance()) / 2;
        let registers = registers();
        registers.lcdcon1.write(con1);
        registers.lcdcon2.write(con2);
        registers.lcdcon3.write(con3);
        registers.lcdcon4.write(con4);
        registers.lcdcon5.write(con5);
        registers.lcdsaddr1.write(start as u32);
        registers.lcdsaddr2.write(((start + self.frame.len()) % (BANK / 2)) as u32);
        registers.lcdsaddr3.write(self.panel.across.visible.into());
        registers.tpal.write(0);
        registers.lcdintmsk.write(BOTH_INTERRUPTS);
        registers.tconsel.write(TCONSEL_OFF);
        for (port, pins) in PINS {
            // SAFETY: these pins come with the token.
            unsafe { gpio::connect_pins(port, pins, Function::Peripheral) };
        }
        registers.lcdcon1.write(con1 | CON1_ENABLE);
        set_power(Level::High);
    }

    /// Darkens the panel and stops the controller, which gives its share of the bus back.
    pub fn switch_off(&mut self) {
        set_power(Level::Low);
        registers().lcdcon1.update(CON1_ENABLE, 0);
    }

    /// Lets `painter` read and write the pixels themselves.
    pub fn paint(&mut self, painter: impl FnOnce(&mut Canvas)) {
        painter(&mut self.canvas());
        cpu::flush_range(self.frame.as_ptr().addr(), size_of_val(self.frame));
    }

    fn canvas(&mut self) -> Canvas<'_> {
        Canvas { pixels: self.frame, width: self.panel.size()[0] }
    }
}

impl OriginDimensions for Lcd<'_> {
    fn size(&self) -> Size {
        Size::new(self.panel.across.visible.into(), self.panel.down.visible.into())
    }
}

impl DrawTarget for Lcd<'_> {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let (screen, width) = (self.bounding_box(), self.panel.size()[0]);
        for Pixel(point, colour) in pixels.into_iter().filter(|pixel| screen.contains(pixel.0)) {
            self.frame[point.y as usize * width + point.x as usize] = colour.into_storage();
        }
        finish_writes();
        Ok(())
    }

    fn fill_solid(&mut self, area: &Rectangle, colour: Rgb565) -> Result<(), Infallible> {
        let Rectangle { top_left, size } = area.intersection(&self.bounding_box());
        let (corner, size) = ([top_left.x, top_left.y], [size.width, size.height]);
        self.canvas().fill(corner.map(|n| n as usize), size.map(|n| n as usize), colour.into_storage());
        finish_writes();
        Ok(())
    }
}

fn registers() -> &'static Registers {
    // SAFETY: the layout is the manual's, and the controller only reads memory.
    unsafe { block(BASE) }
}

fn set_power(level: Level) {
    // SAFETY: the pin comes with the token.
    unsafe { Pin::steal(POWER) }.into_output(level);
}

/// Empties the write buffer, and keeps the compiler from putting off stores that the program never reads back.
fn finish_writes() {
    cpu::flush_range(0, 0);
}

/// The first place from `address` on where a frame of so many bytes may start.
fn frame_start(address: usize, bytes: usize) -> usize {
    let aligned = address.next_multiple_of(cpu::CACHE_LINE);
    if aligned % BANK + bytes < BANK { aligned } else { aligned.next_multiple_of(BANK) }
}

/// LCDCON1 to LCDCON5, with the video still off. Each length is stored less one.
fn control(panel: &Panel, hclk: u32) -> [u32; 5] {
    let fields = |scan: Scan| {
        [scan.visible, scan.sync.into(), scan.back_porch.into(), scan.front_porch.into()]
            .map(|n| u32::from(n) - 1)
    };
    let [hozval, hspw, hbpd, hfpd] = fields(panel.across);
    let [lineval, vspw, vbpd, vfpd] = fields(panel.down);
    // VCLK = HCLK / (2 * (CLKVAL + 1)). This rounds as Linux does, so that the rate stays when it takes over.
    let clkval = (hclk / 1000 * u32::from(panel.pixel_ns) / 1_000_000).div_ceil(2).max(1) - 1;
    let Polarity { low_syncs, rising_clock, low_enable } = panel.polarity;
    let polarity = (u32::from(low_syncs) * CON5_LOW_SYNCS)
        | (u32::from(rising_clock) * CON5_RISING_CLOCK)
        | (u32::from(low_enable) * CON5_LOW_ENABLE);
    [
        clkval << 8 | CON1_TFT_16_BITS,
        vbpd << 24 | lineval << 14 | vfpd << 6 | vspw,
        hbpd << 19 | hozval << 8 | hfpd,
        hspw,
        CON5_RGB565 | CON5_SWAP_HALFWORDS | polarity,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manuals_worked_example_gives_its_register_values() {
        let across = Scan { visible: 240, sync: 26, back_porch: 16, front_porch: 2 };
        let down = Scan { visible: 240, sync: 3, back_porch: 15, front_porch: 5 };
        let panel = Panel { pixel_ns: 200, across, down, ..Panel::T35 };
        assert_eq!(control(&panel, 60_000_000), [0x578, 0x0E3B_C102, 0x78_EF01, 25, 0xF41]);
    }

    #[test]
    fn a_frame_is_aligned_and_stays_within_one_bank() {
        assert_eq!(frame_start(0x3000_0002, 153_600), 0x3000_0020);
        assert_eq!(frame_start(0x303F_0000, 153_600), 0x3040_0000);
    }
}
