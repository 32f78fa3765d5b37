//! Draws with `embedded-graphics`, and follows the touch screen. K1 wipes the page.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::{format, vec};
use embedded_graphics::mono_font::{MonoTextStyleBuilder, ascii::FONT_9X15};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Line, PrimitiveStyle};
use embedded_graphics::text::Text;
use stepstone_rt::hal::adc::{Adc, FULL_SCALE, Touch};
use stepstone_rt::hal::gpio::Level;
use stepstone_rt::hal::lcd::{Lcd, Panel};
use stepstone_rt::hal::time::delay_ms;
use stepstone_rt::{Peripherals, entry, layout, println};

const PANEL: Panel = Panel::T35;

#[global_allocator]
static HEAP: embedded_alloc::LlffHeap = embedded_alloc::LlffHeap::empty();

#[entry]
fn main(peripherals: Peripherals) {
    // SAFETY: this is the only use of the free SDRAM.
    unsafe { HEAP.init(layout::free().start, layout::free().len()) };
    let mut memory = vec![0; Lcd::memory_for(&PANEL)];
    let mut lcd = Lcd::new(peripherals.lcd, &PANEL, &mut memory).unwrap();
    let (mut adc, k1) = (Adc::new(peripherals.adc), peripherals.pins.gpg0.into_input());

    wipe(&mut lcd);
    lcd.switch_on();
    println!("Touch the screen");

    let mut last = None;
    loop {
        let pen = adc.touch().unwrap().map(|touch| place(touch, lcd.size()));
        if let Some(pen) = pen {
            let ink = PrimitiveStyle::with_stroke(Rgb565::BLUE, 3);
            let Ok(()) = Line::new(last.unwrap_or(pen), pen).into_styled(ink).draw(&mut lcd);
            caption(&mut lcd, &format!("x {:3}, y {:3}    ", pen.x, pen.y));
        } else if k1.level() == Level::Low {
            wipe(&mut lcd);
        }
        last = pen;
        delay_ms(10);
    }
}

/// A real screen's range is a little wider than its picture, and its axes may be turned: adjust this to yours.
fn place(touch: Touch, size: Size) -> Point {
    let scale =
        |reading: u16, pixels: u32| (u32::from(reading) * (pixels - 1) / u32::from(FULL_SCALE)) as i32;
    Point::new(scale(touch.x, size.width), scale(touch.y, size.height))
}

fn wipe(lcd: &mut Lcd) {
    let Ok(()) = lcd.clear(Rgb565::WHITE);
    caption(lcd, "Touch the screen");
}

fn caption(lcd: &mut Lcd, text: &str) {
    let style = MonoTextStyleBuilder::new()
        .font(&FONT_9X15)
        .text_color(Rgb565::BLACK)
        .background_color(Rgb565::WHITE);
    let Ok(_) = Text::new(text, Point::new(8, 18), style.build()).draw(lcd);
}
