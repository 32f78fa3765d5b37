//! The address map: everything that the processor and DMA can reach, and the time it takes them.

mod dma;
mod lcd;
pub(crate) mod signals;
mod targets;

use crate::chips::nor::{self, NorChip};
use crate::context::Context;
use crate::device::Device;
use crate::memory::{Fill, Memory};
use crate::soc::{Devices, nand_controller};
use crate::time::Time;
use crate::timing::estimate;
use crate::wires::block::{Block, SDRAM_BASE};
use crate::{BootSwitch, RegisterAccess, Rule};
use arm920t::{Access, Bus, Kind, Pins};
use signals::Signals;
use std::time::Duration;

pub(crate) const STEPPING_STONE_SIZE: u32 = 4096;
const STEPPING_STONE_BESIDE_NOR: u32 = 0x4000_0000;
const BANK_SIZE: u32 = 0x0800_0000;

/// What answers at an address, and the offset there.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Sdram(u32),
    SteppingStone(u32),
    Nor(u32),
    Registers(Block),
    Nothing,
}

/// The whole board except the processor.
#[derive(Clone)]
pub(crate) struct Board {
    pub cx: Context,
    pub devices: Devices,
    pub stepping_stone: Memory,
    pub nor: NorChip,
    pub trace: Option<Vec<RegisterAccess>>,
    pub register_reads: u64,
    /// While they are watched: the LEDs and the buzzer as they last were, and their changes.
    pub signal_log: Option<(Signals, Vec<(Duration, Signals)>)>,
    /// When the last transfer on the bus ended.
    bus_free: Time,
}

impl Board {
    pub fn new(cx: Context, devices: Devices, nor: NorChip) -> Self {
        let stepping_stone = Memory::new(STEPPING_STONE_SIZE, Fill::Erased);
        Self {
            cx,
            devices,
            stepping_stone,
            nor,
            trace: None,
            register_reads: 0,
            signal_log: None,
            bus_free: 0,
        }
    }

    #[inline]
    pub fn decode(&self, address: u32) -> Target {
        let sdram = &self.devices.memory.sdram;
        if address.wrapping_sub(SDRAM_BASE) < sdram.settings.bank_size {
            return Target::Sdram(sdram.cell(address - SDRAM_BASE));
        }
        match (self.cx.boot, address) {
            (BootSwitch::Nand, ..STEPPING_STONE_SIZE) => Target::SteppingStone(address),
            (BootSwitch::Nor, ..BANK_SIZE) => Target::Nor(address % nor::SIZE),
            (BootSwitch::Nor, _) if address.wrapping_sub(STEPPING_STONE_BESIDE_NOR) < STEPPING_STONE_SIZE => {
                Target::SteppingStone(address - STEPPING_STONE_BESIDE_NOR)
            }
            _ => Block::at(address).map_or(Target::Nothing, Target::Registers),
        }
    }

    /// Lets DMA and the devices catch up with `time`.
    pub fn advance(&mut self, time: Time) {
        if self.devices.dma.active {
            self.run_dma(time);
        }
        self.ring_alarms(time);
    }

    #[inline]
    fn ring_alarms(&mut self, time: Time) {
        while let Some(block) = self.cx.take_alarm(time) {
            self.devices.get(block).alarm(&mut self.cx);
        }
        self.cx.now = self.cx.now.max(time);
    }

    /// Calls a device for the world outside the board, as when a cable is plugged in.
    pub fn with_device(&mut self, block: Block, action: impl FnOnce(&mut dyn Device, &mut Context)) {
        self.cx.block = block;
        action(self.devices.get(block), &mut self.cx);
    }

    pub fn rewire(&mut self) {
        self.cx.rewire = false;
        for block in Block::ALL {
            self.with_device(block, |device, cx| device.rewired(cx));
        }
        self.note_signals();
    }

    /// Gives the processor the bus, after the DMA transfer or the LCD burst that holds it.
    #[inline]
    fn as_processor<T>(&mut self, now: &mut Time, transfer: impl FnOnce(&mut Self, &mut Time) -> T) -> T {
        if self.devices.dma.active {
            // DMA wins a tie, so the two take turns and neither starves.
            self.run_dma(*now + 1);
        }
        self.yield_to_lcd(*now);
        *now = self.bus_free.max(*now);
        let result = transfer(self, now);
        self.bus_free = *now;
        result
    }

    /// Makes an access the one to blame for a broken rule.
    #[inline]
    fn blame(&mut self, access: Access, now: Time) -> &mut Context {
        self.ring_alarms(now);
        (self.cx.pc, self.cx.address) = (access.pc, Some(access.address));
        &mut self.cx
    }

    #[inline]
    fn load(&mut self, access: Access, now: &mut Time) -> u32 {
        let (word, fill) = match self.decode(access.address) {
            Target::Sdram(cell) => {
                if !self.use_sdram(access, cell, 1, true, now) {
                    return self.cx.rng.u32(..) & access.width.mask();
                }
                let cells = &self.devices.memory.sdram.cells;
                (cells.word(cell), cells.fill.word(cell))
            }
            Target::SteppingStone(offset) => {
                *now += estimate::AHB * self.cx.clocks.estimated;
                (self.stepping_stone.word(offset), self.stepping_stone.fill.word(offset))
            }
            Target::Nor(offset) => return self.load_nor(access, offset, now),
            Target::Registers(block) => return self.use_register(block, access, None, now),
            Target::Nothing => match self.use_nothing(access, now) {
                Some(offset) => (self.stepping_stone.word(offset), self.stepping_stone.fill.word(offset)),
                None => return self.cx.rng.u32(..) & access.width.mask(),
            },
        };
        // A line fill brings words that may never be used.
        if !access.cached || access.kind == Kind::Fetch && (access.address ^ access.pc) & 0x1C == 0 {
            self.inspect(access, word, fill, *now);
        }
        word >> (8 * (access.address % 4)) & access.width.mask()
    }

    #[inline]
    fn store(&mut self, access: Access, value: u32, now: &mut Time) {
        match self.decode(access.address) {
            Target::Sdram(cell) => {
                if self.use_sdram(access, cell, 1, false, now) {
                    self.devices.memory.sdram.cells.store(cell, access.width.mask(), value);
                }
            }
            Target::SteppingStone(offset) => {
                *now += estimate::AHB * self.cx.clocks.estimated;
                self.stepping_stone.store(offset, access.width.mask(), value);
            }
            Target::Nor(offset) => self.store_nor(access, offset, value, now),
            Target::Registers(block) => _ = self.use_register(block, access, Some(value), now),
            Target::Nothing => {
                if let Some(offset) = self.use_nothing(access, now) {
                    self.stepping_stone.store(offset, access.width.mask(), value);
                }
            }
        }
    }

    /// The SDRAM cell at which a burst starts, if it stays within one row.
    #[inline]
    fn sdram_burst(&mut self, access: Access, words: usize, reading: bool, now: Time) -> Option<u32> {
        match self.decode(access.address) {
            Target::Sdram(cell) if cell as usize % 1024 + 4 * words <= 1024 => return Some(cell),
            Target::Registers(Block::Nand)
                if access.address % 4096 == nand_controller::DATA_OFFSET
                    && words > if reading { nand_controller::READING_WORDS } else { 1 } =>
            {
                let cx = self.blame(access, now);
                if !access.cached {
                    cx.broke(Rule::NandDataBurst, || {
                        format!("{words} words were moved from NFDATA's address on")
                    });
                }
            }
            _ => {}
        }
        None
    }

    #[inline]
    fn load_burst(&mut self, access: Access, words: &mut [u32], now: &mut Time) {
        let Some(cell) = self.sdram_burst(access, words.len(), true, *now) else {
            for (word, index) in words.iter_mut().zip(0..) {
                *word = self.load(Access { address: access.address.wrapping_add(4 * index), ..access }, now);
            }
            return;
        };
        if !self.use_sdram(access, cell, words.len(), true, now) {
            return words.fill_with(|| self.cx.rng.u32(..));
        }
        let cells = &self.devices.memory.sdram.cells;
        cells.read(cell, words);
        if access.kind == Kind::Fetch {
            let index = access.pc / 4 % words.len() as u32;
            let fill = cells.fill.word(cell + 4 * index);
            self.inspect(
                Access { address: access.address + 4 * index, ..access },
                words[index as usize],
                fill,
                *now,
            );
        }
    }

    #[inline]
    fn store_burst(&mut self, access: Access, words: &[u32], now: &mut Time) {
        let Some(cell) = self.sdram_burst(access, words.len(), false, *now) else {
            for (&word, index) in words.iter().zip(0..) {
                self.store(Access { address: access.address.wrapping_add(4 * index), ..access }, word, now);
            }
            return;
        };
        if self.use_sdram(access, cell, words.len(), false, now) {
            self.devices.memory.sdram.cells.words_mut(cell, words.len()).copy_from_slice(words);
        }
    }
}

impl Bus for Board {
    #[inline]
    fn read(&mut self, access: Access, now: &mut Time) -> u32 {
        self.as_processor(now, |board, now| board.load(access, now))
    }

    #[inline]
    fn write(&mut self, access: Access, value: u32, now: &mut Time) {
        self.as_processor(now, |board, now| board.store(access, value, now));
    }

    #[inline]
    fn read_burst(&mut self, access: Access, words: &mut [u32], now: &mut Time) {
        self.as_processor(now, |board, now| board.load_burst(access, words, now));
    }

    #[inline]
    fn write_burst(&mut self, access: Access, words: &[u32], now: &mut Time) {
        self.as_processor(now, |board, now| board.store_burst(access, words, now));
    }

    #[inline]
    fn pins(&self) -> Pins {
        let Context { interrupts, clocks, deadline, .. } = &self.cx;
        Pins {
            irq: interrupts.irq,
            fiq: interrupts.fiq,
            fclk_period: clocks.core,
            hclk_period: clocks.hclk,
            deadline: *deadline,
        }
    }

    fn peek(&self, address: u32) -> Option<u32> {
        match self.decode(address) {
            Target::Sdram(cell) => Some(self.devices.memory.sdram.cells.word(cell)),
            Target::SteppingStone(offset) => Some(self.stepping_stone.word(offset)),
            Target::Nor(offset) => Some(self.nor.cells.word(offset)),
            Target::Registers(_) | Target::Nothing => None,
        }
    }

    fn poke(&mut self, address: u32, byte: u8) -> bool {
        match self.decode(address) {
            Target::Sdram(cell) => self.devices.memory.sdram.cells.store_bytes(cell, &[byte]),
            Target::SteppingStone(offset) => self.stepping_stone.store_bytes(offset, &[byte]),
            _ => return false,
        }
        true
    }
}
