//! The stepping-stone stage: all that happens between reset and the runtime, in under 4 KiB.
//!
//! `reset.s` does what needs no stack: watchdog, clocks and SDRAM. It then copies the first 4 KiB
//! into SDRAM and calls [`stage`] there. So the Rust runs at the address that it was linked for,
//! whether the chip started from NAND, from NOR or somewhere in RAM.
//!
//! Until the image has been loaded nothing else exists, not even `memcpy`. Every function here is
//! therefore inlined or placed in `.stage`, and `link.ld` rejects any reference that leaves it.

#![no_std]

pub mod board;
pub mod mmu;
mod nand;
pub mod symbols;
mod words;

use nand::Loaded;
use stepstone_formats::program::{self, Checksum};
use stepstone_hal::cpu::{self, Control, Mode};
use stepstone_hal::watchdog::{self, ResetCause};
use stepstone_hal::{clock, gpio, memory};

/// The registers of UART 0, on which other loaders have their console.
const UART0: usize = 0x5000_0000;

core::arch::global_asm!(
    include_str!("reset.s"),
    magic = const program::MAGIC,
    supervisor = const Mode::Supervisor as u32 | cpu::INTERRUPTS_MASKED,
    running = const Control::RUNNING.bits(),
    data_cache = const Control::DATA_CACHE.bits(),
    instruction_cache = const Control::INSTRUCTION_CACHE.bits(),
    asynchronous = const Control::ASYNCHRONOUS.bits(),
    watchdog = const watchdog::BASE,
    clock = const clock::BASE,
    memory_controller = const memory::CONTROLLER,
    memory_bytes = const size_of::<memory::Setup>(),
    live_memory_bytes = const memory::Setup::LIVE_BYTES,
    gpio = const gpio::BASE,
    reset_status = const watchdog::RESET_STATUS - gpio::BASE,
    wake_up = const ResetCause::WakeUp as u32,
    nand = const Source::Nand as u32,
    nor = const Source::Nor as u32,
    ram = const Source::Ram as u32,
    elf = const Source::Elf as u32,
    chained = const Source::Chained as u32,
    uart0 = const UART0,
    stage = sym stage,
);

/// Where the running program came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Source {
    /// NAND flash, through the stepping stone.
    Nand,
    /// NOR flash.
    Nor,
    /// A flat image that a debugger or another loader put anywhere in SDRAM.
    Ram,
    /// An ELF file whose sections were put straight at their run addresses.
    Elf,
    /// A flat image that a loader has checked and put at its run address, with the board already set up.
    Chained,
}

impl ufmt::uDisplay for Source {
    fn fmt<W: ufmt::uWrite + ?Sized>(&self, f: &mut ufmt::Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::Nand => "NAND",
            Self::Nor => "NOR",
            Self::Ram | Self::Elf | Self::Chained => "RAM",
        })
    }
}

/// Loads the program, checks it, and enters the runtime.
///
/// `found_at` is where the reset code was running, which for NOR and RAM is where the image is.
#[unsafe(link_section = ".stage.main")]
unsafe extern "C" fn stage(
    mut found_at: *const u32,
    mut source: Source,
    runtime: extern "C" fn(Source, *const u32, bool) -> !,
) -> ! {
    let mut was_repaired = false;
    // SAFETY: the reset code has masked interrupts and turned the MMU off, and has made sure that
    // the image does not lie where it is going. The ranges are `link.ld`'s, which keeps them apart.
    unsafe {
        if source != Source::Chained {
            board::start_console();
        }
        // With the data cache and write buffer on, the copy goes as fast as the flash can deliver.
        mmu::start();

        if source == Source::Nor {
            found_at = memory::NOR as *const u32;
        }
        if matches!(source, Source::Nand | Source::Nor | Source::Ram) {
            (source, was_repaired) = load(found_at, source);
        }
        if source != Source::Elf {
            words::copy(symbols::data_values(), symbols::data());
        }
        words::zero(symbols::bss());
    }
    cpu::sync_caches();
    runtime(source, found_at, was_repaired)
}

/// Fills the image's place in SDRAM with a copy whose checksum is right, and says where that came from and
/// whether it needed repair.
#[inline(always)]
unsafe fn load(found_at: *const u32, source: Source) -> (Source, bool) {
    // SAFETY: nothing else refers to the image's place yet, and nothing else drives the NAND.
    unsafe {
        // Our own header's checksum also makes sure that the rest is the same build as this stage.
        let (image, expected) = (symbols::image(), (*symbols::stage_header()).checksum);
        if source != Source::Nand {
            words::copy(found_at, image);
            if words::sum(Checksum::START, &*image).value() == expected {
                return (source, false);
            }
        }
        match nand::load(image, expected) {
            Loaded::Clean => (Source::Nand, false),
            Loaded::Repaired => (Source::Nand, true),
            Loaded::NoChip if source == Source::Nand => fail(&NO_CHIP, NO_CHIP_LEDS),
            _ => fail(&DAMAGED, DAMAGED_LEDS),
        }
    }
}

#[unsafe(link_section = ".stage.damaged")]
static DAMAGED: [u8; 58] = *b"\r\nstepstone: the image is damaged; burn or load it again\r\n";
const DAMAGED_LEDS: u8 = 0b1001;

#[unsafe(link_section = ".stage.no_chip")]
static NO_CHIP: [u8; 49] = *b"\r\nstepstone: the NAND chip is unknown or silent\r\n";
const NO_CHIP_LEDS: u8 = 0b0110;

/// Says why on the console and the LEDs, and stops.
#[inline(never)]
#[unsafe(link_section = ".stage.fail")]
fn fail(mut message: &[u8], leds: u8) -> ! {
    // SAFETY: interrupts are masked, and no program will run.
    unsafe { board::force_leds(leds) };
    while let [byte, rest @ ..] = message {
        board::console().write_byte(*byte);
        message = rest;
    }
    loop {
        cpu::wait_for_interrupt();
    }
}
