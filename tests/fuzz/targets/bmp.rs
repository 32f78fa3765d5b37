//! BMP files: whatever is accepted can be drawn, and stays within its own size.

#![no_main]

use stepstone_picture::{Bmp, Canvas};

const SIDE: usize = 40;
/// No pixel of a picture needs to differ from it, but every pixel outside must keep it.
const UNTOUCHED: u16 = 0x1234;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(picture) = Bmp::parse(file) else { return };
    let (mut pixels, [width, height]) = ([UNTOUCHED; SIDE * SIDE], picture.size());
    picture.draw(&mut Canvas { pixels: &mut pixels, width: SIDE }, [0, 0]);
    assert!((0..SIDE * SIDE).all(|at| at % SIDE < width && at / SIDE < height || pixels[at] == UNTOUCHED));
});
