//! What there is to know about pictures without touching hardware: the panels' timings, and BMP files.

#![no_std]
#![forbid(unsafe_code)]

pub mod bmp;
mod canvas;
pub mod panel;

pub use bmp::Bmp;
pub use canvas::Canvas;
pub use panel::Panel;
