//! The S3C2440's SD controller (manual, chapter 19): commands, and sectors through its FIFO.

use crate::clock::Clocks;
use crate::register::{ReadOnly, Register, block};
use crate::time::{delay_us, wait_until};
use bitflags::bitflags;
use stepstone_io::sectors::{Error, SECTOR};

/// All accesses are words.
#[repr(C)]
struct Registers {
    sdicon: Register,
    sdipre: Register,
    sdicarg: Register,
    sdiccon: Register,
    sdicsta: Register,
    sdirsp: [ReadOnly; 4],
    sdidtimer: Register,
    sdibsize: Register,
    sdidcon: Register,
    _sdidcnt: u32,
    sdidsta: Register,
    sdifsta: Register,
    _sdiimsk: u32,
    sdidat: ReadOnly,
}

const BASE: usize = 0x5A00_0000;

bitflags! {
    struct Sdicon: u32 {
        const CLOCK = 1 << 0;
        const RESET = 1 << 8;
    }

    struct Sdiccon: u32 {
        /// The bit before a command's number that says "from the host".
        const FROM_HOST = 1 << 6;
        const START = 1 << 8;
        const AWAIT_REPLY = 1 << 9;
        const LONG_REPLY = 1 << 10;
        const WITH_DATA = 1 << 11;
    }

    struct Sdicsta: u32 {
        const REPLIED = 1 << 9;
        const TIMED_OUT = 1 << 10;
        const SENT = 1 << 11;
        const BAD_CRC = 1 << 12;
    }

    struct Sdidcon: u32 {
        const RECEIVE = 2 << 12;
        const START = 1 << 14;
        const FOUR_LINES = 1 << 16;
        const BLOCKS = 1 << 17;
        const AFTER_COMMAND = 1 << 19;
        const WORDS = 2 << 22;
    }

    struct Sdidsta: u32 {
        const DONE = 1 << 4;
        const TIMED_OUT = 1 << 5;
        const BAD_CRC = 1 << 6;
    }

    struct Sdifsta: u32 {
        const BYTES = 0x7F;
        const LAST_DATA = 1 << 9;
        const FAILED = 3 << 14;
        const RESET = 1 << 16;
    }
}

/// The most sectors in one transfer.
pub const MAX_SECTORS: usize = 0xFFF;
/// The manual gives no time for the reset. This is 20 periods of the slowest card clock.
const RESET_US: u32 = 100;
const LONGEST_DATA_TIMER: u32 = 0x7F_FFFF;
/// The controller itself gives up after 64 card clocks.
const COMMAND_TIMEOUT_US: u32 = 10_000;
/// Cards promise data within 100 ms.
const DATA_TIMEOUT_US: u32 = 300_000;
/// Looks at an empty FIFO before the clock is consulted, which takes as long as filling a quarter of it.
const EAGER_POLLS: u32 = 64;

/// What a command is answered with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    None,
    /// 32 bits.
    Short,
    /// 128 bits.
    Long,
    /// 32 bits, and sectors on the data lines.
    Data,
}

fn registers() -> &'static Registers {
    // SAFETY: the layout is the manual's, and DMA is never turned on.
    unsafe { block(BASE) }
}

/// Resets the controller, which stops the card's clock.
pub fn reset() {
    registers().sdicon.write(Sdicon::RESET.bits());
    delay_us(RESET_US);
}

/// Clocks the card at `hz` or the next rate below.
pub fn set_clock(hz: u32) {
    registers().sdipre.write(prescaler(Clocks::read().pclk, hz));
    registers().sdicon.write(Sdicon::CLOCK.bits());
}

/// The clock is PCLK / (prescaler + 1), and the manual forbids 0.
fn prescaler(pclk: u32, hz: u32) -> u32 {
    ((pclk - 1) / hz).clamp(1, u8::MAX.into())
}

/// Sends a command and returns the first word of its reply.
pub fn command(number: u8, argument: u32, reply: Reply) -> Result<u32, Error> {
    let (kind, end) = match reply {
        Reply::None => (Sdiccon::empty(), Sdicsta::SENT),
        Reply::Short => (Sdiccon::AWAIT_REPLY, Sdicsta::REPLIED),
        Reply::Long => (Sdiccon::AWAIT_REPLY | Sdiccon::LONG_REPLY, Sdicsta::REPLIED),
        Reply::Data => (Sdiccon::AWAIT_REPLY | Sdiccon::WITH_DATA, Sdicsta::REPLIED),
    };
    let registers = registers();
    registers.sdicsta.write(Sdicsta::all().bits());
    registers.sdicarg.write(argument);
    registers
        .sdiccon
        .write(kind.bits() | Sdiccon::FROM_HOST.bits() | Sdiccon::START.bits() | u32::from(number));
    let ended =
        wait_until(COMMAND_TIMEOUT_US, || registers.sdicsta.any(end.bits() | Sdicsta::TIMED_OUT.bits()));
    // `BAD_CRC` is not looked at: Linux's driver has found that this chip sets it on sound replies. A card ignores
    // a damaged command, which then times out, and sectors have a CRC of their own.
    if ended.is_err() || registers.sdicsta.any(Sdicsta::TIMED_OUT.bits()) {
        return Err(Error::Command(number));
    }
    Ok(reply_word(0))
}

/// Word 0 to 3 of the last reply, the most significant first.
pub fn reply_word(index: usize) -> u32 {
    registers().sdirsp[index].read()
}

/// Sends a read command and takes the sectors that follow it, on four lines.
pub fn receive(number: u8, argument: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
    let registers = registers();
    registers.sdifsta.write(Sdifsta::RESET.bits() | Sdifsta::FAILED.bits() | Sdifsta::LAST_DATA.bits());
    registers.sdidsta.write(Sdidsta::all().bits());
    registers.sdidtimer.write(LONGEST_DATA_TIMER);
    registers.sdibsize.write(SECTOR as u32);
    registers.sdidcon.write(Sdidcon::all().bits() | sectors.len() as u32);
    let result = command(number, argument, Reply::Data)
        .and_then(|_| take_data(sectors.as_flattened_mut().as_chunks_mut().0));
    registers.sdidcon.write(0);
    result
}

fn take_data(mut words: &mut [[u8; 4]]) -> Result<(), Error> {
    let registers = registers();
    let failed = || registers.sdidsta.any(Sdidsta::TIMED_OUT.bits() | Sdidsta::BAD_CRC.bits());
    loop {
        words = drain_fifo(registers, words);
        let progressed = || {
            if words.is_empty() {
                registers.sdidsta.any(Sdidsta::DONE.bits())
            } else {
                words_waiting(registers) != 0
            }
        };
        if wait_until(DATA_TIMEOUT_US, || progressed() || failed()).is_err() || failed() {
            return Err(Error::Transfer);
        } else if words.is_empty() {
            return Ok(());
        }
    }
}

#[inline(always)]
fn words_waiting(registers: &Registers) -> u32 {
    (registers.sdifsta.read() & Sdifsta::BYTES.bits()) / 4
}

/// Fills `words` for as long as data keep coming, and returns the rest. A word comes every 320 ns.
#[inline(never)]
fn drain_fifo<'a>(registers: &Registers, words: &'a mut [[u8; 4]]) -> &'a mut [[u8; 4]] {
    let mut waiting = 0;
    for index in 0..words.len() {
        let mut polls = EAGER_POLLS;
        while waiting == 0 {
            if polls == 0 {
                return &mut words[index..];
            }
            polls -= 1;
            waiting = words_waiting(registers);
        }
        waiting -= 1;
        let (place, word) = (words[index].as_mut_ptr().cast::<u32>(), registers.sdidat.read());
        if place.is_aligned() {
            // SAFETY: these are four bytes of `words`, and aligned. One store is four times less bus work.
            unsafe { place.write_volatile(word) };
        } else {
            words[index] = word.to_le_bytes();
        }
    }
    &mut []
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prescaler_is_never_0_and_the_clock_never_faster_than_was_asked() {
        let pclks = [25_000_000, 50_000_000, 50_625_000];
        assert_eq!(pclks.map(|pclk| prescaler(pclk, 25_000_000)), [1, 1, 2]);
        assert_eq!(pclks.map(|pclk| prescaler(pclk, 400_000)), [62, 124, 126]);
    }
}
