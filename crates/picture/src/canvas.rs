//! Pixels in memory.

/// Rows of RGB565 pixels, the top one first.
pub struct Canvas<'a> {
    /// The pixels: red in the top five bits, green in the next six, and blue in the lowest five.
    pub pixels: &'a mut [u16],
    /// The length of a row.
    pub width: usize,
}

impl Canvas<'_> {
    /// The number of rows.
    pub fn height(&self) -> usize {
        self.pixels.len() / self.width
    }

    /// The top left corner of something of this size in the middle. If it is larger, that is the canvas's own.
    pub fn centre(&self, [width, height]: [usize; 2]) -> [usize; 2] {
        [self.width.saturating_sub(width) / 2, self.height().saturating_sub(height) / 2]
    }

    /// At most `length` pixels from column `x` of row `y` on. What lies beyond the canvas is left off.
    pub fn span(&mut self, x: usize, y: usize, length: usize) -> &mut [u16] {
        let row = self.pixels.chunks_exact_mut(self.width).nth(y).and_then(|row| row.get_mut(x..));
        let row = row.unwrap_or_default();
        let length = length.min(row.len());
        &mut row[..length]
    }

    /// Fills a rectangle, given by its top left corner and its size.
    pub fn fill(&mut self, [x, y]: [usize; 2], [width, height]: [usize; 2], colour: u16) {
        for row in y..y.saturating_add(height).min(self.height()) {
            self.span(x, row, width).fill(colour);
        }
    }
}
