//! The SD controller's data lines while it reads. While the FIFO is full, the card's clock is held.

use super::data::*;
use crate::Rule;
use crate::chips::sd_card::SdCard;
use crate::context::Context;
use crate::device::{Width, field, flag};
use crate::time::{NEVER, Time};
use crate::timing::sd as timing;
use std::collections::VecDeque;

const DSTA_RECEIVING: u32 = 1 << 0;
const DSTA_CRC: u32 = 1 << 6;
const FSTA_HALF: u32 = 1 << 7;
const FSTA_FULL: u32 = 1 << 8;
const FSTA_LAST: u32 = 1 << 9;
const FSTA_DATA: u32 = 1 << 12;
const FSTA_FAILED: u32 = 1 << 14;

/// What happens at `Receiver::next_at`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Next {
    /// Nothing, until a command is sent.
    #[default]
    Command,
    Block,
    Access,
    /// Nothing, until the program makes room.
    Room,
    EndOfBlock,
    Timeout,
}

#[derive(Clone, Default)]
pub(super) struct Receiver {
    control: Control,
    status: u32,
    /// The bits of SDIFSTA that stay until cleared.
    fifo_flags: u32,
    blocks_left: u32,
    /// What the card has yet to send of this block.
    block: VecDeque<u8>,
    fifo: VecDeque<u8>,
    next: Next,
    next_at: Time,
}

impl Receiver {
    pub fn set_control(&mut self, value: u32) {
        self.control = Control(value);
        let reading = self.control.mode() == MODE_READ;
        if value & DCON_START != 0 || !reading {
            self.blocks_left = if reading { self.control.blocks() } else { 0 };
            self.next = Next::Command;
            self.block.clear();
        }
    }

    pub fn count(&self) -> u32 {
        self.blocks_left << 12 | self.block.len() as u32
    }

    pub fn status(&self) -> u32 {
        self.status | flag(self.next != Next::Command, DSTA_RECEIVING)
    }

    pub fn clear_status(&mut self, bits: u32) {
        self.status &= !bits;
    }

    pub fn fifo_status(&self) -> u32 {
        let count = self.fifo.len();
        let level = flag(count >= FIFO_BYTES / 2, FSTA_HALF) | flag(count >= FIFO_BYTES, FSTA_FULL);
        count as u32 | level | flag(count > 0, FSTA_DATA) | self.fifo_flags
    }

    pub fn clear_fifo_status(&mut self, bits: u32) {
        self.fifo_flags &= !bits;
        if bits & FSTA_RESET != 0 {
            self.fifo.clear();
        }
    }

    /// The reasons to interrupt, at their places in SDIIMSK.
    pub fn events(&self) -> u32 {
        field(self.fifo_status(), 9, 7) | field(self.status, 6, 4) << 7
    }

    pub fn wants_dma(&self) -> bool {
        self.control.uses_dma() && self.fifo.len() >= self.control.dma_bytes()
    }

    pub fn next_event(&self) -> Time {
        if matches!(self.next, Next::Command | Next::Room) { NEVER } else { self.next_at }
    }

    pub fn command_sent(&mut self, at: Time, card_starts_sending: bool, cx: &mut Context) {
        if self.blocks_left > 0 && self.next == Next::Command {
            (self.next, self.next_at) = (Next::Block, at + timing::ACCESS);
        } else if card_starts_sending {
            cx.broke(Rule::SdSequence, || "the card was asked for data before SDIDCON started a read".into());
        }
    }

    /// A read of SDIDAT, first byte lowest.
    pub fn take(&mut self, width: Width, clock: Time, cx: &mut Context) -> u32 {
        let (bytes, waiting) = (width.bytes() as usize, self.fifo.len());
        self.control.check_width(width, cx);
        if waiting < bytes {
            self.fifo_flags |= FSTA_FAILED;
            cx.broke(Rule::SdSequence, || format!("SDIDAT was read with {waiting} bytes in the FIFO"));
        }
        if self.next == Next::Room {
            (self.next, self.next_at) = (Next::Access, cx.now + self.control.access_time(clock));
        }
        cx.stir();
        (0..bytes)
            .fold(0, |value, index| value | u32::from(self.fifo.pop_front().unwrap_or(0)) << (8 * index))
    }

    pub fn advance(&mut self, mut card: Option<&mut SdCard>, lines: Lines, cx: &mut Context) {
        let clock = lines.clock;
        while self.next_event() <= cx.now {
            let delay;
            (self.next, delay) = match self.next {
                Next::Block => {
                    match card.as_mut().and_then(|card| Some((card.next_block()?, card.uses_four_lines()))) {
                        Some((block, four_lines)) => {
                            let sound = self.control.check_block(four_lines, block.len(), lines, cx);
                            self.status |= flag(!sound, DSTA_CRC);
                            self.block = block.into();
                            (Next::Access, self.control.access_time(clock))
                        }
                        None => (Next::Timeout, lines.timeout),
                    }
                }
                Next::Access => {
                    self.fifo.extend(self.block.drain(..self.control.access_bytes().min(self.block.len())));
                    match self.block.is_empty() {
                        true => (Next::EndOfBlock, timing::CRC_CLOCKS * clock),
                        false => (Next::Access, self.control.access_time(clock)),
                    }
                }
                Next::EndOfBlock if self.blocks_left > 1 => {
                    self.blocks_left -= 1;
                    (Next::Block, timing::BETWEEN_BLOCKS)
                }
                last => {
                    self.blocks_left = 0;
                    self.status |= if last == Next::Timeout { DSTA_TIMEOUT } else { DSTA_DONE };
                    self.fifo_flags |= flag(last != Next::Timeout, FSTA_LAST);
                    (Next::Command, 0)
                }
            };
            self.next_at += delay;
            if self.next == Next::Access && self.fifo.len() + self.control.access_bytes() > FIFO_BYTES {
                self.next = Next::Room;
            }
        }
    }
}
