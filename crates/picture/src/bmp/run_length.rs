//! Run-length coding, of 4 or 8 bits a pixel.

use super::{Error, value};

/// A pair of bytes is a count and the pixels to repeat. A count of 0 instead makes the second byte one of these,
/// or the number of pixels that follow as they are.
const END_OF_ROW: u8 = 0;
const END_OF_PICTURE: u8 = 1;
const SKIP: u8 = 2;

/// Calls `put` with the column, the stored row and the value of each pixel that lies within the picture.
pub(super) fn decode(
    mut code: &[u8],
    depth: usize,
    [width, height]: [usize; 2],
    put: &mut dyn FnMut(usize, usize, u32),
) -> Result<(), Error> {
    let mut take = |length| code.split_off(..length).ok_or(Error::CutShort);
    let (mut x, mut row) = (0, 0);
    while row < height {
        let pair = take(2)?;
        // `period` is how many pixels `bytes` holds.
        let (count, bytes, period) = match (pair[0], pair[1]) {
            (0, END_OF_ROW) => {
                (x, row) = (0, row + 1);
                continue;
            }
            (0, END_OF_PICTURE) => break,
            (0, SKIP) => {
                let step = take(2)?;
                (x, row) = (width.min(x + usize::from(step[0])), row + usize::from(step[1]));
                continue;
            }
            (0, count) => (count, take((usize::from(count) * depth).div_ceil(16) * 2)?, usize::from(count)),
            (count, _) => (count, &pair[1..], 8 / depth),
        };
        // Some programs code a row's padding too.
        for index in (0..period).cycle().take(usize::from(count).min(width - x)) {
            put(x, row, value(bytes, index, depth));
            x += 1;
        }
    }
    Ok(())
}
