//! Where each device is on the bus.

pub(crate) const SDRAM_BASE: u32 = 0x3000_0000;

/// How a block is reached, which sets the cost of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    Ahb,
    Apb,
    /// Through this bank of the memory controller.
    Bank(usize),
}

macro_rules! blocks {
    ($($block:ident $range:pat, $base:literal, $via:expr, $gate:expr;)*) => {
        /// A device on the bus.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Block { $($block),* }

        impl Block {
            pub const ALL: [Block; [$($base),*].len()] = [$(Block::$block),*];

            #[inline]
            pub fn at(address: u32) -> Option<Block> {
                match address >> 12 { $($range => Some(Block::$block),)* _ => None }
            }

            /// The base address, the way there, and the CLKCON bit that gates the block.
            #[inline]
            pub fn wiring(self) -> (u32, Via, Option<u32>) {
                match self { $(Block::$block => ($base << 12, $via, $gate)),* }
            }
        }
    };
}

// Addresses are in units of 4 KiB. Blocks are reset in this order.
blocks! {
    // Block     range     base     via       gate
    Clock        0x4C000,  0x4C000, Via::Ahb, None;
    Memory       0x48000,  0x48000, Via::Ahb, None;
    Interrupts   0x4A000,  0x4A000, Via::Ahb, None;
    Gpio         0x56000,  0x56000, Via::Apb, Some(13);
    Dma          0x4B000,  0x4B000, Via::Ahb, None;
    Nand         0x4E000,  0x4E000, Via::Ahb, Some(4);
    Uart0        0x50000,  0x50000, Via::Apb, Some(10);
    Uart1        0x50004,  0x50004, Via::Apb, Some(11);
    Uart2        0x50008,  0x50008, Via::Apb, Some(12);
    Timers       0x51000,  0x51000, Via::Apb, Some(8);
    Watchdog     0x53000,  0x53000, Via::Apb, None;
    UsbHost      0x49000,  0x49000, Via::Ahb, Some(6);
    Lcd          0x4D000,  0x4D000, Via::Ahb, Some(5);
    Camera       0x4F000,  0x4F000, Via::Ahb, Some(19);
    I2s          0x55000,  0x55000, Via::Apb, Some(17);
    Adc          0x58000,  0x58000, Via::Apb, Some(15);
    Spi          0x59000,  0x59000, Via::Apb, Some(18);
    Ac97         0x5B000,  0x5B000, Via::Apb, Some(20);
    UsbDevice    0x52000,  0x52000, Via::Apb, Some(7);
    I2c          0x54000,  0x54000, Via::Apb, Some(16);
    Rtc          0x57000,  0x57000, Via::Apb, Some(14);
    Sd           0x5A000,  0x5A000, Via::Apb, Some(9);
    Ethernet     0x20000..=0x27FFF, 0x20000, Via::Bank(4), None;
}
