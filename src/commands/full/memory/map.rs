//! Which addresses the memory commands may touch. Users give physical addresses, as in the manual.

use crate::board::console::Hex;
use crate::board::ram;
use crate::commands::Failure;
use crate::errors;
use stepstone_formats::load::Span;
use stepstone_hal::cpu;
use stepstone_hal::memory::{NOR, SDRAM, SDRAM_UNCACHED};

errors! {
    enum Error {
        NotRam(address: Hex) => "{} is not RAM: use cp or nor write to change NOR",
        Unmapped(span: Span) => "{} is not all memory or registers",
        Unaligned(address: Hex, unit: u32) => "{} is not a multiple of {}",
    }
}

/// The upper half of each block's address, and the offsets of its first register and after its last.
const REGISTERS: [(u16, u16, u16); 23] = [
    (0x2000, 0x300, 0x308),   // DM9000
    (0x4800, 0, 0x34),        // memory controller
    (0x4900, 0, 0x5C),        // USB host
    (0x4A00, 0, 0x20),        // interrupts
    (0x4B00, 0, 0xE4),        // DMA
    (0x4C00, 0, 0x1C),        // clocks
    (0x4D00, 0, 0x64),        // LCD
    (0x4E00, 0, 0x40),        // NAND
    (0x4F00, 0, 0xA4),        // camera
    (0x5000, 0, 0x2C),        // UART0
    (0x5000, 0x4000, 0x402C), // UART1
    (0x5000, 0x8000, 0x802C), // UART2
    (0x5100, 0, 0x44),        // timers
    (0x5200, 0x140, 0x270),   // USB device
    (0x5300, 0, 0xC),         // watchdog
    (0x5400, 0, 0x14),        // I2C
    (0x5500, 0, 0x14),        // I2S
    (0x5600, 0, 0xDC),        // ports
    (0x5700, 0x40, 0x8C),     // real-time clock
    (0x5800, 0, 0x18),        // ADC
    (0x5900, 0, 0x38),        // SPI
    (0x5A00, 0, 0x44),        // SD
    (0x5B00, 0, 0x20),        // AC97
];

fn registers_at(address: u32) -> Option<Span> {
    let blocks = REGISTERS.iter().map(|&(base, first, end)| {
        let base = u32::from(base) << 16;
        Span { start: base + u32::from(first), end: base + u32::from(end) }
    });
    blocks.into_iter().find(|block| block.contains(Span::new(address, 1)))
}

/// Refuses to store to NOR as if it were RAM.
pub fn refuse_bank_zero(address: u32) -> Result<(), Failure> {
    if ram::is_in_bank_zero(address) { Err(Error::NotRam(Hex(address)).into()) } else { Ok(()) }
}

/// Aligned units of memory or registers that are known to exist.
pub struct Window {
    /// Where the first is mapped.
    base: usize,
    /// How many bytes exist from there on.
    length: u32,
    unit: u32,
}

impl Window {
    /// At least `count` units to read, which may be the loader's own.
    pub fn readable(address: u32, unit: u32, count: u32) -> Result<Self, Failure> {
        let sdram = stepstone_rt::layout::sdram();
        let sdram = Span { start: sdram.start as u32, end: sdram.end as u32 };
        let asked = Span::new(address, count.saturating_mul(unit));
        let mut regions = [sdram, ram::bank_zero()].into_iter().chain(registers_at(address));
        let region = regions.find(|region| region.contains(asked)).ok_or(Error::Unmapped(asked))?;
        if address & (unit - 1) != 0 {
            return Err(Error::Unaligned(Hex(address), unit).into());
        }
        let mut base = address as usize;
        if region.start == 0 {
            base += NOR;
        } else if region == sdram {
            // The loaders' own RAM has unmapped guard pages, which its uncached copy has not.
            cpu::sync_caches();
            base += SDRAM_UNCACHED - SDRAM;
        }
        Ok(Self { base, length: region.end - address, unit })
    }

    /// How many bytes can be read.
    pub fn length(&self) -> u32 {
        self.length
    }

    /// The unit `offset` bytes in, or `None` past the end.
    pub fn read(&self, offset: u32) -> Option<u32> {
        let address = self.address(offset)?;
        // SAFETY: `readable` and `address` checked that it is mapped and aligned.
        Some(unsafe {
            match self.unit {
                1 => (address as *const u8).read_volatile().into(),
                2 => (address as *const u16).read_volatile().into(),
                _ => (address as *const u32).read_volatile(),
            }
        })
    }

    fn address(&self, offset: u32) -> Option<usize> {
        (offset < self.length).then_some(self.base + (offset & !(self.unit - 1)) as usize)
    }
}

/// Sets `count` registers if `address` is one, and otherwise returns false.
pub fn set_registers(address: u32, unit: u32, count: u32, value: u32) -> Result<bool, Failure> {
    if registers_at(address).is_none() {
        return Ok(false);
    }
    let window = Window::readable(address, unit, count)?;
    for address in (0..count).filter_map(|index| window.address(index * unit)) {
        // SAFETY: it is an aligned register. What writing it does to the board is what the user asked for.
        unsafe {
            match unit {
                1 => (address as *mut u8).write_volatile(value as u8),
                2 => (address as *mut u16).write_volatile(value as u16),
                _ => (address as *mut u32).write_volatile(value),
            }
        }
    }
    Ok(true)
}
