//! The splash: the picture that a board shows while it boots.
//!
//! It is stored as a uImage named `splash`. That holds a BMP file packed with LZ4, whose pixels have been turned into
//! the LCD's own form, so that a boot only has to copy them.

#![no_std]
#![forbid(unsafe_code)]

mod error;
mod install;
mod place;

pub use error::Error;
pub use install::{Install, Installed};
pub use place::{Stored, kernel_limit};

use stepstone_picture::{Bmp, Canvas, Panel};
use stepstone_storage::settings::Settings;

/// What `install`, the partition and the uImage call it.
pub const NAME: &str = "splash";

/// The panel that the setting `panel` names.
pub fn panel(settings: &Settings) -> Result<&'static Panel, Error> {
    settings.get("panel").and_then(|name| Panel::named(name.trim_ascii())).ok_or(Error::NoPanel)
}

/// RAM enough to install or read any splash: the largest panel's picture twice, and a margin for one that grows when
/// it is packed.
pub const WORK_SIZE: usize = 5 * Panel::VGA1024.pixels();

/// Draws a splash in the middle of a canvas. The rest gets the colour of the picture's top left corner.
pub fn draw(picture: &Bmp, canvas: &mut Canvas) {
    let (whole, size) = ([canvas.width, canvas.height()], picture.size());
    if size != whole {
        let mut corner = [0];
        picture.draw(&mut Canvas { pixels: &mut corner, width: 1 }, [0, 0]);
        canvas.fill([0, 0], whole, corner[0]);
    }
    picture.draw(canvas, canvas.centre(size));
}
