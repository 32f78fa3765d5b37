//! What the stage must know about the board. These are weak symbols, and the defaults are the Mini2440's.
//!
//! They are data rather than functions, so a port cannot outgrow the stage or call out of it.

use stepstone_hal::clock;
use stepstone_hal::gpio::{Level, PinId, Port};
use stepstone_hal::memory::{self, Bank, Sdram};
use stepstone_hal::peripherals::UartUnit;
use stepstone_hal::uart::Uart;

/// The `TIMING` hook: clocks and memory. They come together, since memory is timed in clocks.
#[repr(C)]
pub struct Timing {
    // The reset code reads these two, in this order.
    clock: clock::Setup,
    memory: memory::Setup,
    pclk: u32,
    sdram_size: u32,
}

impl Timing {
    /// Works out every register value while compiling.
    pub const fn new(clock: clock::Setup, banks: [Bank; 6], sdram: Sdram) -> Self {
        let clock::Clocks { hclk, pclk, .. } = clock.clocks();
        assert!(hclk <= 102_000_000, "the NAND timings need an HCLK of at most about 100 MHz");
        Self {
            clock,
            memory: memory::Setup::new(hclk, banks, sdram),
            pclk,
            sdram_size: sdram.megabytes << 20,
        }
    }

    /// Bytes of SDRAM, which the hook passes on to `link.ld`.
    pub const fn sdram_size(&self) -> u32 {
        self.sdram_size
    }
}

/// The `CONSOLE` hook: the UART for `println!`, crash reports and the stage's complaints.
#[repr(C)]
pub struct Console {
    baud: u32,
    uart: u8,
}

impl Console {
    /// UART 0, 1 or 2, at a rate that PCLK can give.
    pub const fn new(uart: u8, baud: u32) -> Self {
        assert!(uart <= 2, "there are three UARTs");
        assert!(baud >= 300 && baud <= 115_200, "the console starts at 300 to 115200 baud");
        Self { baud, uart }
    }
}

/// The `LEDS` hook: up to four LEDs.
#[repr(C)]
pub struct Leds {
    pins: [PinId; 4],
    count: u8,
    lit_high: bool,
}

impl Leds {
    /// The LEDs' pins, first LED first, and the level that lights them.
    pub const fn new(list: &[PinId], lit: Level) -> Self {
        let mut pins = [PinId::new(Port::B, 0); 4];
        assert!(list.len() <= pins.len(), "the runtime drives at most four LEDs");
        pins.split_at_mut(list.len()).0.copy_from_slice(list);
        Self { pins, count: list.len() as u8, lit_high: matches!(lit, Level::High) }
    }
}

#[unsafe(export_name = "__hook_timing")]
#[unsafe(link_section = ".stage.default_timing")]
static DEFAULT_TIMING: Timing = Timing::new(
    clock::Setup::MHZ_400,
    [Bank::SLOW, Bank::SLOW, Bank::SLOW, Bank::SLOW, Bank::DM9000, Bank::SLOW],
    Sdram::TWO_256_MBIT,
);

#[unsafe(export_name = "__hook_console")]
#[unsafe(link_section = ".stage.default_console")]
static DEFAULT_CONSOLE: Console = Console::new(0, 115_200);

#[unsafe(export_name = "__hook_leds")]
#[unsafe(link_section = ".stage.default_leds")]
static DEFAULT_LEDS: Leds = Leds::new(
    &[PinId::new(Port::B, 5), PinId::new(Port::B, 6), PinId::new(Port::B, 7), PinId::new(Port::B, 8)],
    Level::Low,
);

unsafe extern "C" {
    safe static TIMING: Timing;
    safe static CONSOLE: Console;
    safe static LEDS: Leds;
}

/// The console's UART, for polled output.
#[inline(always)]
pub fn console() -> Uart {
    // SAFETY: `Console::new` checked the number. A second writer can only interleave text.
    Uart::attach(unsafe { UartUnit::steal(CONSOLE.uart) })
}

/// Sets up the console's UART.
///
/// # Safety
/// Interrupts must be masked.
#[inline(never)]
#[unsafe(link_section = ".stage.start_console")]
pub unsafe fn start_console() {
    // The rounded quotient, by subtraction: the division routine is outside the stage.
    let (mut left, mut steps) = (TIMING.pclk / 16 + CONSOLE.baud / 2, 0);
    while left >= CONSOLE.baud {
        // SAFETY: a plain reference. Reading it afresh keeps the compiler from seeing a division.
        (left, steps) = (left - unsafe { (&raw const CONSOLE.baud).read_volatile() }, steps + 1);
    }
    // SAFETY: the caller's promise.
    unsafe { console().start(steps - 1) };
}

/// Lights the LEDs whose bits are set in `pattern`, the first LED in bit 0.
///
/// # Safety
/// Interrupts must be masked.
#[inline(never)]
#[unsafe(link_section = ".stage.force_leds")]
pub unsafe fn force_leds(pattern: u8) {
    let mut index = 0;
    while index < usize::from(LEDS.count) && index < LEDS.pins.len() {
        // SAFETY: the caller's promise, and the hook says that the pin is an LED's.
        unsafe { LEDS.pins[index].force((pattern >> index & 1 != 0) == LEDS.lit_high) };
        index += 1;
    }
}
