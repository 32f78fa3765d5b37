//! DMA from memory or from a register to memory (manual, chapter 8).
//!
//! The controller does not see the caches. This driver cleans the source and drops the destination
//! first, and lets the core copy any cache line that the destination shares with its neighbours.

use crate::cpu::{self, CACHE_LINE};
use crate::interrupt::Interrupt;
use crate::memory;
use crate::peripherals::DmaUnit;
use crate::register::{Register, block};
use crate::time::{self, TimedOut};

#[repr(C)]
struct Registers {
    disrc: Register,
    disrcc: Register,
    didst: Register,
    didstc: Register,
    dcon: Register,
    _current: [u32; 3],
    dmasktrig: Register,
}

const INCREMENT_ON_AHB: u32 = 0;
const FIXED_ON_AHB: u32 = 1 << 0;
const DCON_WORDS: u32 = 2 << 20;
const DCON_ONCE: u32 = 1 << 22;
const DCON_WHOLE_SERVICE: u32 = 1 << 27;
const DCON_BURSTS_OF_4: u32 = 1 << 28;
const DCON_INTERRUPT: u32 = 1 << 29;
const DCON_HCLK: u32 = 1 << 30;
const DCON_HANDSHAKE: u32 = 1 << 31;
const TRIGGER: u32 = 1 << 0;
const ON: u32 = 1 << 1;
const STOP: u32 = 1 << 2;

/// The most words in one transfer: whole cache lines, and few enough for the 20-bit count.
const MOST_WORDS: usize = 1 << 19;

/// Allows for other masters of the bus.
const PATIENCE_US: u32 = 1000;

/// Why a copy failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The two slices differ in length.
    Lengths,
    /// The channel never finished, and has been stopped.
    TimedOut,
}

/// A DMA channel.
pub struct Dma {
    unit: u8,
}

impl Dma {
    /// An idle channel.
    pub const fn new(unit: DmaUnit) -> Self {
        Self { unit: unit.unit & 3 }
    }

    /// The interrupt that it requests after each 2 MiB and at the end of a copy.
    pub fn interrupt(&self) -> Interrupt {
        [Interrupt::DMA0, Interrupt::DMA1, Interrupt::DMA2, Interrupt::DMA3][usize::from(self.unit)]
    }

    /// Copies `from` to `to`. It returns when the copy is done, so the slices cannot be freed under it.
    pub fn copy(&mut self, from: &[u32], to: &mut [u32]) -> Result<(), Error> {
        const LINE_WORDS: usize = CACHE_LINE / 4;
        if from.len() != to.len() {
            return Err(Error::Lengths);
        }
        let start = to.as_ptr().align_offset(CACHE_LINE).min(to.len());
        let end = start + (to.len() - start) / LINE_WORDS * LINE_WORDS;
        to[..start].copy_from_slice(&from[..start]);
        to[end..].copy_from_slice(&from[end..]);
        let mut pieces = from[start..end].chunks(MOST_WORDS).zip(to[start..end].chunks_mut(MOST_WORDS));
        pieces.try_for_each(|(from, to)| self.transfer(from, to)).or(Err(Error::TimedOut))
    }

    fn transfer(&mut self, from: &[u32], to: &mut [u32]) -> Result<(), TimedOut> {
        let (source, target) = (from.as_ptr() as usize, to.as_mut_ptr() as usize);
        cpu::flush_range(source, size_of_val(from));
        cpu::flush_range(target, size_of_val(to));
        // A burst must not cross a 16-byte boundary.
        let (bursts, count) =
            if source.is_multiple_of(16) { (DCON_BURSTS_OF_4, to.len() / 4) } else { (0, to.len()) };
        // SAFETY: we hold both slices until the channel is off again.
        unsafe { self.start(source, INCREMENT_ON_AHB, target, DCON_INTERRUPT | bursts | count as u32) };
        self.wait(to.len())
    }

    /// Starts to fill `to` from `nfdata`, the NAND controller's data register.
    ///
    /// No other register would do. Within a burst even a fixed address rises (manual, page 8-7), and the three
    /// registers after NFDATA happen to read the chip as well (page 6-16).
    ///
    /// # Safety
    /// `to` must be whole bursts of four words, aligned, outside the cache, and left alone until [`Dma::wait`].
    #[inline]
    pub(crate) unsafe fn start_reading_nand(&mut self, nfdata: usize, to: *mut [u32]) {
        // These are the settings with which supervivi reads NAND on real boards, less the interrupt.
        let control = DCON_HANDSHAKE | DCON_BURSTS_OF_4 | (to.len() / 4) as u32;
        // SAFETY: the caller's promise.
        unsafe { self.start(nfdata, FIXED_ON_AHB, to.addr(), control) };
    }

    /// # Safety
    /// The memory at `target` must be ours until the channel is off again.
    #[inline]
    unsafe fn start(&mut self, source: usize, source_control: u32, target: usize, control: u32) {
        let channel = self.channel();
        channel.disrc.write(memory::physical(source) as u32);
        channel.disrcc.write(source_control);
        channel.didst.write(memory::physical(target) as u32);
        channel.didstc.write(INCREMENT_ON_AHB);
        channel.dcon.write(DCON_HCLK | DCON_WHOLE_SERVICE | DCON_ONCE | DCON_WORDS | control);
        channel.dmasktrig.write(ON | TRIGGER);
    }

    /// Waits for the end of a transfer of so many words, or else stops it.
    #[inline]
    pub(crate) fn wait(&mut self, words: usize) -> Result<(), TimedOut> {
        let channel = self.channel();
        // Even NOR gives a word in under a microsecond. The channel turns itself off after its last write.
        let is_off = || !channel.dmasktrig.any(ON);
        let outcome = time::wait_until(PATIENCE_US + words as u32, is_off);
        if outcome.is_err() {
            channel.dmasktrig.write(STOP);
            // It first ends the burst that it is in (manual, page 8-13).
            time::wait_until(PATIENCE_US, is_off).ok();
        }
        // This also tells the compiler that memory has changed.
        cpu::flush_range(0, 0);
        outcome
    }

    fn channel(&self) -> &'static Registers {
        // SAFETY: the layout is the manual's, and only `start` writes addresses.
        unsafe { block(0x4B00_0000 + 0x40 * usize::from(self.unit)) }
    }
}
