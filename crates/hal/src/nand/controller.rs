//! The S3C2440's NAND controller (manual, chapter 6): it turns register accesses into bus cycles.
//!
//! The 4 KB stage shares this code, so it is always inlined.

use bitflags::bitflags;
use stepstone_nand::Error;
use volatile_register::{RW, WO};

#[repr(C)]
struct Registers {
    nfconf: RW<u32>,
    nfcont: RW<u32>,
    nfcmmd: WO<u32>,
    nfaddr: WO<u32>,
    /// An access makes as many bus cycles as it has bytes.
    nfdata: RW<u32>,
    _ecc: [u32; 3],
    nfstat: RW<u32>,
}

const BASE: usize = 0x4E00_0000;
/// For DMA to read.
pub const NFDATA: usize = BASE + core::mem::offset_of!(Registers, nfdata);

bitflags! {
    struct Nfcont: u32 {
        const ENABLE = 1 << 0;
        const DESELECT = 1 << 1;
    }

    struct Nfstat: u32 {
        const READY = 1 << 0;
    }
}

/// Strobe lengths, as a value for NFCONF.
#[derive(Clone, Copy)]
pub struct Timing(u32);

impl Timing {
    /// 60 ns a byte at an HCLK of 100 MHz, as barebox has it. It suits every part.
    pub const ANY_CHIP: Self = Self::in_clocks(1, 4, 2);
    /// 50 ns a byte, as mainline Linux has it. It leaves the 64 MB part no time to drive its data.
    pub const LARGE_PAGES: Self = Self::in_clocks(0, 3, 2);

    const fn in_clocks(setup: u32, low: u32, high: u32) -> Self {
        Self(setup << 12 | (low - 1) << 8 | (high - 1) << 4)
    }
}

/// A read of NFSTAT takes at least one HCLK, 10 ns, and the longest pause a chip asks for is 100 ns.
const PAUSE_READS: u32 = 12;
/// At least 20 ms, twice the slowest part's longest erase.
const READY_POLLS: u32 = 2 << 20;

/// The controller's registers.
pub struct Controller(());

impl Controller {
    /// # Safety
    /// Nothing else may use the controller while this value lives.
    #[inline(always)]
    pub const unsafe fn new() -> Self {
        Self(())
    }

    #[inline(always)]
    fn registers(&self) -> &'static Registers {
        // SAFETY: the block is always mapped at this address, uncached.
        unsafe { &*(BASE as *const Registers) }
    }

    #[inline(always)]
    pub fn set_timing(&mut self, timing: Timing) {
        // SAFETY: strobe lengths affect only the NAND bus, which we own.
        unsafe { self.registers().nfconf.write(timing.0) }
    }

    // NFCONT is always written whole, because its reset value has the write lock set.

    #[inline(always)]
    pub fn select(&mut self) {
        // SAFETY: this drives only the NAND bus, which we own.
        unsafe { self.registers().nfcont.write(Nfcont::ENABLE.bits()) }
    }

    #[inline(always)]
    pub fn deselect(&mut self) {
        // SAFETY: as for `select`.
        unsafe { self.registers().nfcont.write(Nfcont::ENABLE.bits() | Nfcont::DESELECT.bits()) }
    }

    #[inline(always)]
    pub fn command(&mut self, command: u8) {
        // SAFETY: as for `select`.
        unsafe { self.registers().nfcmmd.write(command as u32) }
    }

    /// Sends the low byte of `address`.
    #[inline(always)]
    pub fn address(&mut self, address: u32) {
        // SAFETY: as for `select`.
        unsafe { self.registers().nfaddr.write(address & 0xFF) }
    }

    #[inline(always)]
    pub fn read_byte(&mut self) -> u8 {
        // SAFETY: NFDATA also takes byte accesses.
        unsafe { (&raw const self.registers().nfdata).cast::<u8>().read_volatile() }
    }

    /// Fills `words`, whose length is a multiple of four. The bus idles while the loop turns, so
    /// `UNROLLED` spends code on turning less often.
    #[inline(always)]
    pub fn read_words<const UNROLLED: bool>(&mut self, mut words: &mut [u32]) {
        let data = &self.registers().nfdata;
        while UNROLLED && words.len() >= 32 {
            words = read_four(data, read_four(data, read_four(data, read_four(data, words))));
            words = read_four(data, read_four(data, read_four(data, read_four(data, words))));
        }
        while words.len() >= 4 {
            words = read_four(data, words);
        }
    }

    /// Sends `words`, whose length is a multiple of four.
    #[inline(always)]
    pub fn write_words(&mut self, mut words: &[u32]) {
        let data = &self.registers().nfdata;
        while words.len() >= 16 {
            words = write_four(data, write_four(data, write_four(data, write_four(data, words))));
        }
        while words.len() >= 4 {
            words = write_four(data, words);
        }
    }

    /// Covers tWB, tWHR, tADL and tRHW. It counts bus reads, which unlike loops take no less time
    /// with the caches on.
    #[inline(always)]
    pub fn pause(&mut self) {
        let mut reads = PAUSE_READS;
        loop {
            self.registers().nfstat.read();
            reads -= 1;
            if reads == 0 {
                break;
            }
        }
    }

    /// [`Controller::pause`] for tWB alone, which is over once the pin says "busy".
    #[inline(always)]
    pub fn wait_busy(&mut self) {
        let mut reads = PAUSE_READS;
        while reads > 0 && self.registers().nfstat.read() & Nfstat::READY.bits() != 0 {
            reads -= 1;
        }
    }

    /// Waits until the chip is ready. The pin still says "ready" for a moment after a command, so
    /// pause first.
    #[inline(always)]
    pub fn wait_ready(&mut self) -> Result<(), Error> {
        let status = &self.registers().nfstat;
        let mut polls = READY_POLLS;
        while status.read() & Nfstat::READY.bits() == 0 {
            polls -= 1;
            if polls == 0 {
                return Err(Error::NeverReady);
            }
        }
        // Two more reads cover tRR, from ready to the first data.
        status.read();
        status.read();
        Ok(())
    }
}

/// Fills the first four words, and returns the rest.
#[inline(always)]
fn read_four<'a>(data: &RW<u32>, words: &'a mut [u32]) -> &'a mut [u32] {
    let [a, b, c, d, rest @ ..] = words else { return &mut [] };
    (*a, *b, *c, *d) = (data.read(), data.read(), data.read(), data.read());
    rest
}

/// Sends the first four words, and returns the rest.
#[inline(always)]
fn write_four<'a>(data: &RW<u32>, words: &'a [u32]) -> &'a [u32] {
    let &[a, b, c, d, ref rest @ ..] = words else { return &[] };
    // SAFETY: this drives only the NAND bus, which the caller owns.
    unsafe {
        data.write(a);
        data.write(b);
        data.write(c);
        data.write(d);
    }
    rest
}
