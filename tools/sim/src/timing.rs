//! Every timing figure of the board. The core's own cycle counts are in the `arm920t` crate.
//!
//! Firmware is tuned against this table, so it does not change to suit firmware.

use crate::time::{MS, NS, Time, US};

/// Bus costs in HCLK cycles. They are **estimates**, and `Config::bus_cost_percent` scales them together with
/// the SDRAM's CAS latency, row and refresh cycles.
pub(crate) mod estimate {
    /// An access to the stepping stone or an AHB register; also added to NOR and NAND strobes.
    pub const AHB: u64 = 2;
    /// An access to an APB register.
    pub const APB: u64 = 5;
    /// Added to each SDRAM access, which then takes a cycle for each word.
    pub const SDRAM: u64 = 2;
    /// Taking the bus and giving it back, for each unit or burst that DMA moves (manual, figure 8-6).
    pub const DMA_ARBITRATION: u64 = 2;
}

/// The clocks, from the S3C2440A manual.
pub(crate) mod clock {
    use super::{Time, US};

    pub const CRYSTAL_HZ: u64 = 12_000_000;
    pub const PLL_LOCK: Time = 300 * US;
    /// Core cycles between the writes to UPLLCON and MPLLCON.
    pub const PLL_GAP_CYCLES: u64 = 7;
    /// The part is sold for 400 MHz, and boards leave the factory running at 405.
    pub const FCLK_MAX_HZ: u64 = 406_000_000;
    pub const HCLK_MAX_HZ: u64 = 136_000_000;
    pub const PCLK_MAX_HZ: u64 = 68_000_000;
}

/// The SDRAM's limits, for the 133 MHz grade.
pub(crate) mod sdram {
    use super::{MS, NS, Time};

    pub const RCD: Time = 20 * NS;
    pub const RP: Time = 20 * NS;
    pub const RC: Time = 65 * NS;
    /// The shortest clock period at CAS latency 2.
    pub const CL2_CLOCK: Time = 10 * NS;
    pub const REFRESH_INTERVAL: Time = 64 * MS / 8192;
}

/// The UARTs.
pub(crate) mod uart {
    use super::{Time, US};

    /// How far the two ends' rates may differ, in parts per 10,000.
    pub const RATE_TOLERANCE: u64 = 187;
    /// Idle frames after which the receiver reports a FIFO that is below its trigger level.
    pub const TIMEOUT_FRAMES: u64 = 3;
    /// How long GPH8 must be an input after a change to or from FCLK/n. The erratum says "about 100 us".
    pub const CLOCK_SWITCH: Time = 90 * US;
}

/// How long an operation takes on a typical chip and on the slowest that meets the data sheet.
#[derive(Clone, Copy)]
pub(crate) struct Busy {
    typical: Time,
    longest: Time,
}

impl Busy {
    const fn micros(typical: u64, longest: u64) -> Self {
        Self { typical: typical * US, longest: longest * US }
    }

    pub fn time(self, slowest: bool) -> Time {
        if slowest { self.longest } else { self.typical }
    }
}

/// The NAND chips.
pub(crate) mod nand {
    use super::{Busy, NS, Time, US};

    /// tWB: from the last write strobe until R/B falls.
    pub const WB: Time = 100 * NS;
    /// tWHR: from a command or address to the first read.
    pub const WHR: Time = 60 * NS;
    /// tADL: from the last address to the first data written, on large pages.
    pub const ADL: Time = 100 * NS;
    /// tRHW: from a read to the next command.
    pub const RHW: Time = 100 * NS;
    /// What the SoC takes from each read: 5 ns until nFRE falls, and 3 ns of set-up (manual, table 27-20).
    pub const PADS: Time = 8 * NS;
    pub const RESET_IDLE: Time = 5 * US;
    /// tRST, when the reset aborts a program and when it aborts an erase.
    pub const RESET_PROGRAMMING: Time = 10 * US;
    pub const RESET_ERASING: Time = 500 * US;

    /// The figures that differ between parts.
    pub struct Figures {
        /// tWP
        pub write_low: Time,
        /// tREA, which is longer than tRP. Boards survive a strobe that is low for no longer.
        pub access: Time,
        /// The least time low that the SoC's pads leave for tREA.
        pub read_low: Time,
        /// tWH
        pub write_high: Time,
        /// tREH
        pub read_high: Time,
        /// tWC
        pub write_cycle: Time,
        /// tRC
        pub read_cycle: Time,
        /// tR. Data sheets give only a maximum; `longest` is that of the slowest revision.
        pub read: Busy,
        /// tPROG
        pub program: Busy,
        /// tBERS
        pub erase: Busy,
    }

    pub const SMALL_PAGE: Figures = Figures {
        write_low: 25 * NS,
        access: 30 * NS,
        // Without `PADS`: mainline Linux reads this part with 30 ns on every board that has it.
        read_low: 30 * NS,
        write_high: 15 * NS,
        read_high: 15 * NS,
        write_cycle: 45 * NS,
        read_cycle: 50 * NS,
        read: Busy::micros(15, 15),
        program: Busy::micros(200, 500),
        erase: Busy::micros(2_000, 3_000),
    };

    pub const LARGE_PAGE: Figures = Figures {
        write_low: 12 * NS,
        access: 20 * NS,
        read_low: 20 * NS + PADS,
        write_high: 10 * NS,
        read_high: 10 * NS,
        write_cycle: 25 * NS,
        read_cycle: 25 * NS,
        read: Busy::micros(25, 25),
        program: Busy::micros(200, 700),
        erase: Busy::micros(1_500, 2_000),
    };

    /// The K9F2G08's revision C is slower than the other large-page parts.
    pub const K9F2G08: Figures = Figures {
        read_high: 15 * NS,
        read: Busy::micros(25, 40),
        program: Busy::micros(200, 750),
        erase: Busy::micros(1_500, 10_000),
        ..LARGE_PAGE
    };
}

/// The NOR chips.
pub(crate) mod nor {
    use super::{Busy, NS, Time};

    pub struct Figures {
        pub access: Time,
        pub program: Busy,
        /// One sector or block. Erasing the chip counts as one on the SST part and as 35 on the others.
        pub erase: Busy,
    }

    pub const SST: Figures =
        Figures { access: 70 * NS, program: Busy::micros(7, 10), erase: Busy::micros(18_000, 25_000) };

    /// The longest program is that of a second source, Macronix's MX29LV160D.
    pub const AMD: Figures =
        Figures { access: 90 * NS, program: Busy::micros(7, 360), erase: Busy::micros(700_000, 15_000_000) };

    /// The 70 ns grade, which the JZ2440 carries. The TQ2440's Eon part is given the same figures.
    pub const MACRONIX: Figures =
        Figures { access: 70 * NS, program: Busy::micros(11, 360), erase: Busy::micros(700_000, 2_000_000) };
}

/// The DM9000 and its cable.
pub(crate) mod ethernet {
    use super::{MS, NS, Time, US};

    pub const STROBE: Time = 22 * NS;
    pub const RESET: Time = 20 * US;
    /// Auto-negotiation. An **estimate**: it depends on the other end.
    pub const LINK: Time = 2_000 * MS;
    /// 100 Mbit/s.
    pub const BYTE: Time = 80 * NS;
    /// How often a network with nothing to deliver is asked again.
    pub const POLL: Time = 100 * US;
}

/// The SD bus. The two shortest clock periods allow for a board at 405 MHz.
pub(crate) mod sd {
    use super::{MS, NS, Time, US};

    pub const IDENTIFYING_CLOCK: Time = 2_460 * NS;
    pub const SHORTEST_CLOCK: Time = 39 * NS;
    pub const START_UP_CLOCKS: u64 = 74;
    pub const SHORT_BITS: u64 = 48;
    pub const LONG_BITS: u64 = 136;
    pub const REPLY_DELAY_CLOCKS: u64 = 8;
    pub const REPLY_TIMEOUT_CLOCKS: u64 = 64;
    /// A block's CRC, with its start and end bits.
    pub const CRC_CLOCKS: u64 = 18;
    /// From the first ACMD41 until the card is ready. This and the next three are **estimates**: cards differ.
    pub const START_UP: Time = 50 * MS;
    /// From a read command to its first block.
    pub const ACCESS: Time = 300 * US;
    pub const BETWEEN_BLOCKS: Time = 5 * US;
    /// How long the card is busy after each block that is written.
    pub const PROGRAM: Time = 250 * US;
}

/// The USB device controller. The host's own waits, which the standard sets, are in `usb_host`.
pub(crate) mod usb {
    use super::{MS, Time};

    /// 48 MHz within 0.25 %.
    pub const CLOCK: Time = 20_833;
    pub const CLOCK_TOLERANCE: Time = 52;
    pub const FRAME: Time = MS;
}

/// The A/D converter.
pub(crate) mod adc {
    use super::{NS, Time};

    pub const CONVERSION_CLOCKS: u64 = 5;
    /// 2.5 MHz, allowing for a board at 405 MHz.
    pub const SHORTEST_CLOCK: Time = 394 * NS;
}

/// The SPI channels.
pub(crate) mod spi {
    use super::{NS, Time};

    /// 25 MHz, allowing for a board at 405 MHz.
    pub const SHORTEST_CLOCK: Time = 39 * NS;
}

/// The I2C bus and its EEPROM.
pub(crate) mod i2c {
    use super::{MS, NS, Time};

    pub const SHORTEST_CLOCK: Time = 2_460 * NS;
    /// tWR in the AT24C08A's data sheet: the longest write, during which the chip answers nothing.
    pub const EEPROM_WRITE: Time = 5 * MS;
}
