//! How an install tells its state on the LCD.

use super::frame;
use crate::board::{Board, console};
use embedded_graphics::mono_font::{MonoTextStyle, ascii::FONT_10X20};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Alignment, Text};
use stepstone_hal::lcd::{Lcd, Panel};

const WORKING: Rgb565 = Rgb565::new(0, 0, 12);
const DONE: Rgb565 = Rgb565::new(0, 32, 0);
const FAILED: Rgb565 = Rgb565::new(24, 0, 0);

/// The height of a line of text, and of the bar.
const LINE: u32 = 24;
const MARGIN: u32 = 20;

/// Turns the panel on, and has each long step show its progress there.
pub fn working(board: &mut Board, panel: &'static Panel) {
    frame::prepare(board, panel);
    page(WORKING, "Installing", "Keep the power on");
    console::mirror_progress(Some(progress));
}

/// Shows the outcome, if [`working`] was called.
pub fn finished(succeeded: bool) {
    match (console::mirror_progress(None), succeeded) {
        (None, _) => {}
        (_, true) => page(DONE, "Installed", ""),
        (_, false) => page(FAILED, "Install failed", "The console says why"),
    }
}

fn page(background: Rgb565, title: &str, advice: &str) {
    frame::draw(&mut |lcd, _| {
        let Ok(()) = lcd.clear(background);
        text(lcd, -2, title);
        text(lcd, 2, advice);
    });
}

fn progress(step: &str, percent: u32) {
    frame::draw(&mut |lcd, _| {
        let (caption, bar) = (line(lcd, -1), line(lcd, 0));
        let done = Rectangle::new(bar.top_left, Size::new(bar.size.width * percent.min(100) / 100, LINE));
        for (area, colour) in [(caption, WORKING), (bar, Rgb565::BLACK), (done, Rgb565::WHITE)] {
            let Ok(()) = lcd.fill_solid(&area, colour);
        }
        text(lcd, -1, step);
    });
}

/// A line across the screen, so many below the middle one.
fn line(lcd: &Lcd, number: i32) -> Rectangle {
    let centre = lcd.bounding_box().center() + Point::new(0, number * LINE as i32);
    Rectangle::with_center(centre, Size::new(lcd.size().width - 2 * MARGIN, LINE))
}

fn text(lcd: &mut Lcd, number: i32, words: &str) {
    let (place, style) = (line(lcd, number).center(), MonoTextStyle::new(&FONT_10X20, Rgb565::WHITE));
    let Ok(_) = Text::with_alignment(words, place, style, Alignment::Center).draw(lcd);
}
