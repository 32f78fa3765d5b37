//! What the simulator notes down for tests, benchmarks and traces.

use std::{fmt, ops::Range, time::Duration};

/// Why the processor last started from address 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResetCause {
    /// The power came on.
    PowerOn,
    /// The reset button was pressed.
    Button,
    /// The watchdog ran out.
    Watchdog,
    /// Something ended sleep.
    WakeUp,
}

/// What a flash chip was asked to do. NAND pages are numbered from the start of the chip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlashAction {
    /// Load a NAND page. Logged only after [`Machine::log_flash_reads`](crate::Machine::log_flash_reads).
    Read(u32),
    /// Program a NAND page.
    Program(u32),
    /// Erase a NAND block.
    Erase(u32),
    /// Program the NOR halfword at this byte offset.
    NorProgram(u32),
    /// Erase these bytes of NOR.
    NorErase(Range<u32>),
}

/// One entry in the log of flash operations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlashOperation {
    /// What was done.
    pub action: FlashAction,
    /// The board time at which the chip went busy.
    pub start: Duration,
    /// The board time at which it finished, or would have without a power cut.
    pub end: Duration,
}

/// Totals for the NAND bus since the machine was made, without the SoC's own boot copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NandTraffic {
    /// Pages loaded from the array.
    pub pages_read: u64,
    /// Bytes read through NFDATA.
    pub bytes_read: u64,
    /// Bytes written through NFDATA.
    pub bytes_written: u64,
}

/// One line of the register trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterAccess {
    /// The board time.
    pub time: Duration,
    /// The instruction that made the access, or that started the DMA transfer that did.
    pub pc: u32,
    /// The register's physical address.
    pub address: u32,
    /// The register's name in the manual.
    pub name: &'static str,
    /// The value read or written.
    pub value: u32,
    /// True for a write.
    pub written: bool,
}

impl fmt::Display for RegisterAccess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { time, pc, address, name, value, written } = self;
        let (milliseconds, arrow) = (time.as_secs_f64() * 1e3, if *written { "<-" } else { "->" });
        write!(f, "{milliseconds:12.6} ms  pc {pc:08x}  {address:08x} {name:<10} {arrow} {value:08x}")
    }
}
