//! Looking inside, as with a JTAG adapter.

use super::Machine;
use crate::RegisterAccess;
use crate::soc::dma;
use crate::time::SECOND;
use crate::wires::block::{Block, Via};
use arm920t::{Access, Bus, Cpu, Kind, Width};

impl Machine {
    /// The processor, for its registers and counters.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// The processor, for setting registers and breakpoints.
    pub fn cpu_mut(&mut self) -> &mut Cpu {
        &mut self.cpu
    }

    /// Reads virtual memory as the program would see it, caches included. Returns how many bytes could be read.
    pub fn debug_read(&self, address: u32, bytes: &mut [u8]) -> usize {
        self.cpu.debug_read(&self.board, address, bytes)
    }

    /// Writes virtual memory and every cached copy of it. Returns how many bytes could be written.
    pub fn debug_write(&mut self, address: u32, bytes: &[u8]) -> usize {
        self.cpu.debug_write(&mut self.board, address, bytes)
    }

    /// [`Machine::debug_read`] into a vector, which is short if the memory ends.
    pub fn memory(&self, address: u32, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let read = self.debug_read(address, &mut bytes);
        bytes.truncate(read);
        bytes
    }

    /// What is in the memory chips at a physical address, whatever the caches hold. Short if the memory ends.
    pub fn physical_memory(&self, address: u32, length: usize) -> Vec<u8> {
        let byte = |address: u32| Some(self.board.peek(address & !3)?.to_le_bytes()[address as usize % 4]);
        (address..=u32::MAX).take(length).map_while(byte).collect()
    }

    pub(super) fn register_access(&self, address: u32) -> Access {
        Access {
            address,
            width: Width::Word,
            kind: Kind::Data,
            cached: false,
            buffered: false,
            pc: self.cpu.pc(),
        }
    }

    /// What a word read of a register would return. The read is made on a snapshot, so it has no effect.
    pub fn read_register(&self, address: u32) -> u32 {
        self.board.clone().read(self.register_access(address), &mut self.cpu.now())
    }

    /// Every register of the SoC that the manual names, with its address.
    pub fn register_names(&self) -> Vec<(String, u32)> {
        /// No block has a named register beyond this offset.
        const SPAN: u32 = 0x400;
        let (mut devices, mut names) = (self.board.devices.clone(), Vec::new());
        for block in Block::ALL.into_iter().filter(|block| !matches!(block.wiring().1, Via::Bank(_))) {
            for offset in (0..SPAN).step_by(4) {
                let name = match (devices.get(block).register_name(offset), block) {
                    (None, _) | (_, Block::UsbHost | Block::Camera | Block::Ac97) => continue,
                    (Some(name), Block::Uart0) => format!("{name}0"),
                    (Some(name), Block::Uart1) => format!("{name}1"),
                    (Some(name), Block::Uart2) => format!("{name}2"),
                    (Some(name), Block::Dma) => format!("{name}{}", offset / dma::CHANNEL_SPAN),
                    (Some(name), _) => name.into(),
                };
                if !names.iter().any(|(other, _)| *other == name) {
                    names.push((name, block.wiring().0 + offset));
                }
            }
        }
        names
    }

    /// Writes a word to a register, with every effect that this has, the time it takes and the rules it breaks.
    pub fn write_register(&mut self, address: u32, value: u32) {
        let (access, mut now) = (self.register_access(address), self.cpu.now());
        self.board.write(access, value, &mut now);
        self.cpu.advance_to(now);
    }

    /// FCLK, HCLK and PCLK in hertz.
    pub fn clocks(&self) -> [u32; 3] {
        let clocks = &self.board.cx.clocks;
        [clocks.fclk, clocks.hclk, clocks.pclk].map(|period| (SECOND / period) as u32)
    }

    /// How many times a device's register has been read.
    pub fn register_reads(&self) -> u64 {
        self.board.register_reads
    }

    /// Starts or stops recording every access to a register.
    pub fn trace_registers(&mut self, on: bool) {
        self.board.trace = on.then(Vec::new);
    }

    /// The accesses recorded since the last call.
    pub fn take_trace(&mut self) -> Vec<RegisterAccess> {
        self.board.trace.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
