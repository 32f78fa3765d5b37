//! What reading and writing share: SDIDCON, and the checks of a block's set-up.

use super::connected;
use crate::Rule;
use crate::context::Context;
use crate::device::{Width, field};
use crate::time::Time;

pub const FIFO_BYTES: usize = 64;

pub const MODE_BUSY: u32 = 1;
pub const MODE_READ: u32 = 2;
pub const MODE_WRITE: u32 = 3;
pub const DCON_START: u32 = 1 << 14;
const DCON_DMA: u32 = 1 << 15;
const DCON_FOUR_LINES: u32 = 1 << 16;
const DCON_BLOCKS: u32 = 1 << 17;
const SIZE_WORD: u32 = 2;
pub const DSTA_DONE: u32 = 1 << 4;
pub const DSTA_TIMEOUT: u32 = 1 << 5;
pub const FSTA_RESET: u32 = 1 << 16;

/// How the other registers set up the data lines.
#[derive(Clone, Copy)]
pub struct Lines {
    pub clock: Time,
    pub timeout: Time,
    pub block_size: u32,
}

/// SDIDCON.
#[derive(Clone, Copy, Default)]
pub struct Control(pub u32);

impl Control {
    pub fn mode(self) -> u32 {
        field(self.0, 13, 12)
    }

    pub fn blocks(self) -> u32 {
        field(self.0, 11, 0)
    }

    pub fn starts_a_stream(self) -> bool {
        self.0 & (DCON_START | DCON_BLOCKS) == DCON_START && matches!(self.mode(), MODE_READ | MODE_WRITE)
    }

    pub fn uses_dma(self) -> bool {
        self.0 & DCON_DMA != 0
    }

    /// How much DMA moves for one request.
    pub fn dma_bytes(self) -> usize {
        [1, 2, 4, 16][self.size_code() as usize]
    }

    /// How much one access to SDIDAT moves. The FIFO fills and empties by that much: the vendor's test program moves
    /// a word whenever it is not empty, or not full.
    pub fn access_bytes(self) -> usize {
        1 << self.size_code().min(SIZE_WORD)
    }

    fn size_code(self) -> u32 {
        field(self.0, 23, 22)
    }

    fn four_lines(self) -> bool {
        self.0 & DCON_FOUR_LINES != 0
    }

    /// How long that much takes on the lines.
    pub fn access_time(self, clock: Time) -> Time {
        clock * self.access_bytes() as u64 * if self.four_lines() { 2 } else { 8 }
    }

    pub fn check_width(self, width: Width, cx: &mut Context) {
        if width.bytes() as usize != self.access_bytes() {
            cx.broke(Rule::SdSequence, || {
                format!("{} bytes of SDIDAT were moved, against SDIDCON's size", width.bytes())
            });
        }
    }

    /// Whether a card's block of `length` bytes crosses the lines whole.
    pub fn check_block(
        self,
        card_has_four_lines: bool,
        length: usize,
        lines: Lines,
        cx: &mut Context,
    ) -> bool {
        let faults = [
            (card_has_four_lines != self.four_lines(), "the card and SDIDCON disagree about the bus width"),
            (
                !connected(if self.four_lines() { 10 } else { 7 }, cx),
                "the data lines, GPE7-10, are not set to SD",
            ),
            (length as u32 != lines.block_size, "SDIBSIZE is not the size of the card's block"),
        ];
        let fault = faults.into_iter().find(|(found, _)| *found);
        fault.inspect(|&(_, fault)| cx.broke(Rule::SdSetUp, || fault.into())).is_none()
    }
}
