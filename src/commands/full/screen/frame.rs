//! The LCD, which stays off until there is something to show.

use crate::board::{self, Board};
use core::cell::Cell;
use stepstone_hal::critical_section::{self, Mutex};
use stepstone_hal::lcd::{Lcd, Panel};
use stepstone_hal::peripherals::LcdUnit;

#[derive(Clone, Copy)]
struct Screen {
    panel: &'static Panel,
    frame: usize,
    is_on: bool,
}

/// It is no part of `Board`, so that a job can show its progress while it has borrowed that.
static SCREEN: Mutex<Cell<Option<Screen>>> = Mutex::new(Cell::new(None));

fn replace(screen: Option<Screen>) -> Option<Screen> {
    critical_section::with(|cs| SCREEN.borrow(cs).replace(screen))
}

/// Sets RAM aside for a frame of `panel`. The panel comes on with the first drawing.
pub fn prepare(board: &mut Board, panel: &'static Panel) {
    let frame = board.ram.keep_for_screen(2 * panel.pixels());
    let same = replace(None).filter(|screen| screen.panel == panel);
    replace(same.or(Some(Screen { panel, frame, is_on: false })));
    board::panel::light_backlight(board.settings.board());
}

/// Lets `painter` draw, if [`prepare`] was called. It is told if it is the first, and must then cover the frame.
pub fn draw(painter: &mut dyn FnMut(&mut Lcd, bool)) {
    // It is out of the cell meanwhile, so that a painter cannot get a second hold on the frame.
    let Some(screen @ Screen { panel, frame, is_on }) = replace(None) else { return };
    // SAFETY: `Ram` has given up this memory for good, and nothing else in the loader uses the controller.
    let (frame, unit) =
        unsafe { (core::slice::from_raw_parts_mut(frame as *mut u16, panel.pixels()), LcdUnit::steal()) };
    if let Ok(mut lcd) = Lcd::new(unit, panel, frame) {
        painter(&mut lcd, !is_on);
        if !is_on {
            lcd.switch_on();
        }
    }
    replace(Some(Screen { is_on: true, ..screen }));
}
