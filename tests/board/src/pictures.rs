//! BMP files to show.

use stepstone_sim::Screen;

/// The colour of a picture's pixel, of which the LCD shows the top five or six bits.
pub type Pattern = fn(x: usize, y: usize) -> [u8; 3];

/// A few plain shapes, which pack well.
pub const LOGO: Pattern = |x, y| match (x / 40 + y / 40) % 3 {
    0 => [0x10, 0x20, 0x80],
    1 => [0xF8, (x % 40 * 6) as u8, 0],
    _ => [0xF8; 3],
};

/// Noise, which like a photograph does not pack at all.
pub const PHOTO: Pattern = |x, y| {
    let [red, green, blue, _] = fastrand::Rng::with_seed((y << 16 | x) as u64).u32(..).to_le_bytes();
    [red, green, blue]
};

/// A file as paint programs save it: 24 bits a pixel, the bottom row first.
pub fn bmp([width, height]: [usize; 2], pattern: Pattern) -> Vec<u8> {
    let stride = (3 * width).next_multiple_of(4);
    let header =
        [54 + stride * height, 0, 54, 40, width, height, 1 | 24 << 16, 0, stride * height, 0, 0, 0, 0];
    let mut file = [b"BM".to_vec(), header.map(|word| (word as u32).to_le_bytes()).concat()].concat();
    for y in (0..height).rev() {
        file.extend((0..width).flat_map(|x| pattern(x, y).into_iter().rev()).chain([0; 3]).take(stride));
    }
    file
}

/// Whether the panel is lit, and shows a picture of this size with its top left corner there.
pub fn shows(
    screen: &Screen,
    [left, top]: [usize; 2],
    [width, height]: [usize; 2],
    pattern: Pattern,
) -> bool {
    let coarse = |colour: [u8; 3]| colour.map(|level| level >> 3);
    let is_right = |x, y| coarse(screen.pixel((left + x) as u32, (top + y) as u32)) == coarse(pattern(x, y));
    screen.dark.is_none() && (0..height).all(|y| (0..width).all(|x| is_right(x, y)))
}
