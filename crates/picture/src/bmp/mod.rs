//! BMP files, as paint programs and converters save them.
//!
//! This is not `tinybmp`, which takes the commonest 5-6-5 header for 5-5-5 and refuses files with transparency.

mod colour;
mod run_length;

use crate::Canvas;
use colour::Colours;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The longest side of a picture: twice what the LCD controller can show.
pub const LONGEST_SIDE: usize = 4096;

const MAGIC: &[u8] = b"BM";
/// Where the file says that its pixels start, and where the second header starts with its own length.
const PIXELS_OFFSET_AT: usize = 10;
const INFO_AT: usize = 14;
/// The second header's length in OS/2's form, and the shortest and longest of Windows'.
const CORE_LENGTH: usize = 12;
const INFO_LENGTH: usize = 40;
const LONGEST_INFO: usize = 124;
/// The masks of red, green, blue and perhaps alpha follow the shortest header, and are part of the longer ones.
const MASKS_AT: usize = INFO_AT + INFO_LENGTH;
const INFO_WITH_ALPHA: usize = 56;

/// The kinds of compression.
const PLAIN: u32 = 0;
const RUNS_OF_8_BITS: u32 = 1;
const RUNS_OF_4_BITS: u32 = 2;
const MASKED: u32 = 3;
const MASKED_WITH_ALPHA: u32 = 6;

const RGB555: [u32; 4] = [0x7C00, 0x03E0, 0x001F, 0];
const RGB565: [u32; 4] = [0xF800, 0x07E0, 0x001F, 0];
const RGB888: [u32; 4] = [0xFF_0000, 0xFF00, 0xFF, 0];

/// The bytes before the pixels in a file from [`Bmp::native_header`]: a multiple of 4.
pub const NATIVE_HEADER: usize = MASKS_AT + 3 * 4 + 2;

/// Why a file cannot be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is some other kind of file.
    NotBmp,
    /// It ends before its last pixel.
    CutShort,
    /// It holds a JPEG or PNG, or has a header or a depth that we do not know.
    Unsupported,
    /// A side is 0, or longer than [`LONGEST_SIDE`].
    Size,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::NotBmp => f.write_str("this is not a BMP file; save the picture as one"),
            Self::CutShort => f.write_str("the BMP file is cut short; copy it again"),
            Self::Unsupported => {
                f.write_str("this kind of BMP file is unknown; save it with 24 bits a pixel")
            }
            Self::Size => uwrite!(f, "each side of a picture must be 1 to {} pixels", LONGEST_SIDE),
        }
    }
}

/// A BMP file that has been checked.
pub struct Bmp<'a> {
    size: [usize; 2],
    depth: usize,
    top_first: bool,
    has_runs: bool,
    colours: Colours<'a>,
    pixels: &'a [u8],
}

/// The little-endian number in so many bytes at `at`.
fn number(bytes: &[u8], at: usize, length: usize) -> Result<u32, Error> {
    let field = bytes.get(at..at + length).ok_or(Error::CutShort)?;
    Ok(field.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

impl<'a> Bmp<'a> {
    /// Checks the file at the start of `file`. Whatever follows it is ignored.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        if !file.starts_with(MAGIC) {
            return Err(Error::NotBmp);
        }
        let info = |at, length| number(file, INFO_AT + at, length);
        let info_length = info(0, 4)? as usize;
        let (width, height, depth, compression, entry) = match info_length {
            CORE_LENGTH => (info(4, 2)?, info(6, 2)?, info(10, 2)?, PLAIN, 3),
            INFO_LENGTH..=LONGEST_INFO => (info(4, 4)?, info(8, 4)?, info(14, 2)?, info(16, 4)?, 4),
            _ => return Err(Error::Unsupported),
        };
        // A negative height says that the top row comes first.
        let height = height.cast_signed();
        let size = [width, height.unsigned_abs()].map(|side| side as usize);
        if size.iter().any(|side| !(1..=LONGEST_SIDE).contains(side)) {
            return Err(Error::Size);
        }
        let (headers, pixels) =
            file.split_at_checked(number(file, PIXELS_OFFSET_AT, 4)? as usize).ok_or(Error::CutShort)?;
        let colours = match (compression, depth) {
            (PLAIN, 1 | 2 | 4 | 8) | (RUNS_OF_8_BITS, 8) | (RUNS_OF_4_BITS, 4) => {
                Colours::Table(headers.get(INFO_AT + info_length..).ok_or(Error::Unsupported)?, entry)
            }
            (PLAIN, 16) => Colours::Masks(RGB555),
            (PLAIN, 24 | 32) => Colours::Masks(RGB888),
            (MASKED | MASKED_WITH_ALPHA, 16 | 24 | 32) => {
                let mask = |index: usize| number(file, MASKS_AT + 4 * index, 4);
                let has_alpha = compression == MASKED_WITH_ALPHA || info_length >= INFO_WITH_ALPHA;
                Colours::Masks([mask(0)?, mask(1)?, mask(2)?, if has_alpha { mask(3)? } else { 0 }])
            }
            _ => return Err(Error::Unsupported),
        };
        let has_runs = matches!(compression, RUNS_OF_8_BITS | RUNS_OF_4_BITS);
        let mut bmp = Self { size, depth: depth as usize, top_first: height < 0, has_runs, colours, pixels };
        bmp.check_pixels()?;
        Ok(bmp)
    }

    fn check_pixels(&mut self) -> Result<(), Error> {
        if self.has_runs {
            return run_length::decode(self.pixels, self.depth, self.size, &mut |_, _, _| ());
        }
        self.pixels =
            self.pixels.get(..row_bytes(self.size[0], self.depth) * self.size[1]).ok_or(Error::CutShort)?;
        // Some programs name an alpha channel and leave it all zeros, meaning nothing by it.
        if let Colours::Masks([red, green, blue, alpha @ 1..=u32::MAX]) = self.colours
            && self.rows().all(|(_, row)| (0..self.size[0]).all(|x| value(row, x, self.depth) & alpha == 0))
        {
            self.colours = Colours::Masks([red, green, blue, 0]);
        }
        Ok(())
    }

    /// Its width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The bits that it stores for a pixel.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How far down the picture the row is that is stored as number `index`.
    fn row_place(&self, index: usize) -> usize {
        if self.top_first { index } else { self.size[1] - 1 - index }
    }

    fn rows(&self) -> impl Iterator<Item = (usize, &'a [u8])> {
        let rows = self.pixels.chunks_exact(row_bytes(self.size[0], self.depth));
        rows.enumerate().map(|(index, row)| (self.row_place(index), row))
    }

    /// Draws it with its top left corner at `left` and `top`. What does not fit is left off, and what is
    /// transparent shows as black.
    pub fn draw(&self, canvas: &mut Canvas, [left, top]: [usize; 2]) {
        if self.has_runs {
            // Runs may skip pixels, which then have the table's first colour.
            canvas.fill([left, top], self.size, self.colours.rgb565(0));
            _ = run_length::decode(self.pixels, self.depth, self.size, &mut |x, index, value| {
                let (x, y) = (left.saturating_add(x), top.saturating_add(self.row_place(index)));
                canvas.span(x, y, 1).fill(self.colours.rgb565(value));
            });
            return;
        }
        let is_native = self.depth == 16 && matches!(self.colours, Colours::Masks(RGB565));
        for (y, row) in self.rows() {
            let span = canvas.span(left, top.saturating_add(y), self.size[0]);
            if is_native {
                let bytes = zerocopy::IntoBytes::as_mut_bytes(span);
                bytes.copy_from_slice(&row[..bytes.len()]);
            } else {
                for (x, pixel) in span.iter_mut().enumerate() {
                    *pixel = self.colours.rgb565(value(row, x, self.depth));
                }
            }
        }
    }

    /// The start of a BMP file of this size whose pixels are just as the LCD takes them, and so need only be
    /// copied. Its rows follow, top first, each of an even number of pixels.
    pub fn native_header([width, height]: [usize; 2]) -> [u8; NATIVE_HEADER] {
        const ONE_PLANE_OF_16_BITS: u32 = 1 | 16 << 16;
        let (start, length) = (NATIVE_HEADER as u32, (row_bytes(width, 16) * height) as u32);
        let file = [start + length, 0, start];
        let shape = [INFO_LENGTH as u32, width as u32, (height as u32).wrapping_neg(), ONE_PLANE_OF_16_BITS];
        // The resolution and the table's size are left as zeros.
        let storage = [MASKED, length, 0, 0, 0, 0];
        let words = [&file[..], &shape, &storage, &RGB565[..3]].into_iter().flatten();
        let bytes = MAGIC.iter().copied().chain(words.flat_map(|word| word.to_le_bytes()));
        let mut header = [0; NATIVE_HEADER];
        header.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        header
    }
}

/// Rows are padded to whole words.
fn row_bytes(width: usize, depth: usize) -> usize {
    (width * depth).div_ceil(32) * 4
}

/// Pixel `x` of `row`. Within a byte, the leftmost pixel has the highest bits.
fn value(row: &[u8], x: usize, depth: usize) -> u32 {
    let bit = x * depth;
    let bytes = number(row, bit / 8, depth.div_ceil(8)).unwrap_or_default();
    if depth < 8 { bytes >> (8 - depth - bit % 8) & ((1 << depth) - 1) } else { bytes }
}
