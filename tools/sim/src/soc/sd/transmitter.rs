//! The SD controller's data lines while it writes, or only waits for a busy card. While the FIFO is empty, the
//! card's clock is held.

use super::data::{self, *};
use crate::Rule;
use crate::chips::sd_card::SdCard;
use crate::context::Context;
use crate::device::{Width, field, flag};
use crate::time::{NEVER, Time};
use crate::timing::sd as timing;
use std::collections::VecDeque;

const DCON_BUSY_AFTER_COMMAND: u32 = 1 << 18;
const DCON_SEND_AFTER_REPLY: u32 = 1 << 20;
const DSTA_SENDING: u32 = 1 << 1;
const DSTA_BUSY_OVER: u32 = 1 << 3;
const DSTA_REFUSED: u32 = 1 << 7;
const FSTA_EMPTY: u32 = 1 << 10;
const FSTA_HALF: u32 = 1 << 11;
const FSTA_ROOM: u32 = 1 << 13;

/// What happens at `Transmitter::next_at`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Next {
    #[default]
    Nothing,
    /// Nothing, until a command is sent.
    Command,
    /// Nothing, until the program gives more.
    Data,
    Access,
    EndOfBlock,
    EndOfBusy,
    Timeout,
}

#[derive(Clone, Default)]
pub(super) struct Transmitter {
    control: Control,
    status: u32,
    blocks_left: u32,
    /// What has been sent of this block.
    block: Vec<u8>,
    fifo: VecDeque<u8>,
    next: Next,
    next_at: Time,
}

impl Transmitter {
    fn is_selected(&self) -> bool {
        self.control.mode() == MODE_WRITE
    }

    pub fn set_control(&mut self, value: u32, cx: &Context) {
        self.control = Control(value);
        let waits = match self.control.mode() {
            MODE_WRITE => DCON_SEND_AFTER_REPLY,
            MODE_BUSY => DCON_BUSY_AFTER_COMMAND,
            _ => return (self.next, self.blocks_left) = (Next::Nothing, 0),
        };
        if value & DCON_START != 0 {
            self.blocks_left = if self.is_selected() { self.control.blocks() } else { 0 };
            self.block.clear();
            self.next = Next::Command;
            if value & waits == 0 {
                self.command_answered(cx.now);
            }
        }
    }

    pub fn command_answered(&mut self, at: Time) {
        if self.next == Next::Command {
            (self.next, self.next_at) = match self.is_selected() {
                true => (Next::Access, at),
                false => (Next::EndOfBusy, at + timing::BETWEEN_BLOCKS),
            };
        }
    }

    pub fn count(&self, block_size: u32) -> u32 {
        let left = block_size.saturating_sub(self.block.len() as u32);
        flag(self.blocks_left > 0, self.blocks_left << 12 | left)
    }

    pub fn status(&self) -> u32 {
        self.status
            | flag(self.is_selected() && !matches!(self.next, Next::Nothing | Next::Command), DSTA_SENDING)
    }

    pub fn clear_status(&mut self, bits: u32) {
        self.status &= !bits;
    }

    pub fn fifo_status(&self) -> u32 {
        let count = self.fifo.len();
        let level = flag(count == 0, FSTA_EMPTY) | flag(count <= FIFO_BYTES / 2, FSTA_HALF);
        flag(self.is_selected(), count as u32 | level | flag(count < FIFO_BYTES, FSTA_ROOM))
    }

    pub fn clear_fifo_status(&mut self, bits: u32) {
        if bits & FSTA_RESET != 0 {
            self.fifo.clear();
        }
    }

    /// The reasons to interrupt, at their places in SDIIMSK.
    pub fn events(&self) -> u32 {
        field(self.fifo_status(), 11, 10) << 3 | field(self.status, 7, 3) << 6
    }

    pub fn wants_dma(&self) -> bool {
        self.control.uses_dma()
            && self.blocks_left > 0
            && self.fifo.len() + self.control.dma_bytes() <= FIFO_BYTES
    }

    pub fn next_event(&self) -> Time {
        if matches!(self.next, Next::Nothing | Next::Command | Next::Data) { NEVER } else { self.next_at }
    }

    /// A write to SDIDAT, first byte lowest.
    pub fn give(&mut self, value: u32, width: Width, cx: &mut Context) {
        self.control.check_width(width, cx);
        let bytes = &value.to_le_bytes()[..width.bytes() as usize];
        if !self.is_selected() || self.fifo.len() + bytes.len() > FIFO_BYTES {
            let detail = "SDIDAT was written with the FIFO full, or with SDIDCON not set to write";
            return cx.broke(Rule::SdSequence, || detail.into());
        }
        self.fifo.extend(bytes);
        if self.next == Next::Data {
            (self.next, self.next_at) = (Next::Access, cx.now);
        }
        cx.stir();
    }

    pub fn advance(&mut self, mut card: Option<&mut SdCard>, lines: data::Lines, cx: &mut Context) {
        while self.next_event() <= cx.now {
            let delay;
            (self.next, delay) = match self.next {
                Next::Access if self.fifo.is_empty() => (Next::Data, 0),
                Next::Access => self.send(lines),
                Next::EndOfBlock => match card.as_mut().filter(|card| card.is_receiving()) {
                    Some(card) => self.end_block(card, lines, cx),
                    None => (Next::Timeout, lines.timeout),
                },
                Next::EndOfBusy if self.blocks_left > 1 => {
                    self.blocks_left -= 1;
                    (Next::Access, 0)
                }
                Next::EndOfBusy => self.finish(if self.is_selected() { DSTA_DONE } else { DSTA_BUSY_OVER }),
                _ => self.finish(DSTA_TIMEOUT),
            };
            self.next_at += delay;
        }
    }

    fn send(&mut self, lines: data::Lines) -> (Next, Time) {
        let bytes = self.control.access_bytes().min(self.fifo.len());
        self.block.extend(self.fifo.drain(..bytes));
        let time = self.control.access_time(lines.clock);
        match self.block.len() as u32 >= lines.block_size {
            true => (Next::EndOfBlock, time + timing::CRC_CLOCKS * lines.clock),
            false => (Next::Access, time),
        }
    }

    fn end_block(&mut self, card: &mut SdCard, lines: data::Lines, cx: &mut Context) -> (Next, Time) {
        let block = std::mem::take(&mut self.block);
        let sound = self.control.check_block(card.uses_four_lines(), SdCard::SECTOR_BYTES, lines, cx);
        match sound && block.len() == SdCard::SECTOR_BYTES && card.take_block(block) {
            true => (Next::EndOfBusy, timing::PROGRAM),
            false => self.finish(DSTA_REFUSED),
        }
    }

    fn finish(&mut self, event: u32) -> (Next, Time) {
        self.blocks_left = 0;
        self.status |= event;
        (Next::Nothing, 0)
    }
}
