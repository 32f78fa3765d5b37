//! The S3C2440's blocks, and where each one is on the bus.

pub(crate) mod adc;
pub(crate) mod clock;
pub(crate) mod dma;
mod ecc;
pub(crate) mod gpio;
mod i2c;
mod i2s;
pub(crate) mod interrupts;
pub(crate) mod lcd;
pub(crate) mod memory_controller;
pub(crate) mod nand_controller;
mod outline;
pub(crate) mod pins;
mod rtc;
mod sd;
pub(crate) mod spi;
pub(crate) mod timers;
mod uart;
mod usb_device;
mod watchdog;

use crate::RamSize;
use crate::chips::{dm9000::Dm9000, nand::NandChip, serial_line::SerialLine};
use crate::device::Device;
use outline::Outline;

/// How a block is reached, which sets the cost of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    Ahb,
    Apb,
    /// Through this bank of the memory controller.
    Bank(usize),
}

macro_rules! blocks {
    ($($block:ident $range:pat, $base:literal, $via:expr, $gate:expr, $field:ident: $model:ty;)*) => {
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

        #[derive(Clone)]
        pub(crate) struct Devices { $(pub $field: $model),* }

        impl Devices {
            #[inline]
            pub fn get(&mut self, block: Block) -> &mut dyn Device {
                match block { $(Block::$block => &mut self.$field),* }
            }
        }
    };
}

// Addresses are in units of 4 KiB. Blocks are reset in this order.
blocks! {
    // Block     range     base     via       gate      model
    Clock        0x4C000,  0x4C000, Via::Ahb, None,     clock: clock::ClockControl;
    Memory       0x48000,  0x48000, Via::Ahb, None,     memory: memory_controller::MemoryController;
    Interrupts   0x4A000,  0x4A000, Via::Ahb, None,     interrupts: interrupts::InterruptController;
    Gpio         0x56000,  0x56000, Via::Apb, Some(13), gpio: gpio::Gpio;
    Dma          0x4B000,  0x4B000, Via::Ahb, None,     dma: dma::Dma;
    Nand         0x4E000,  0x4E000, Via::Ahb, Some(4),  nand: nand_controller::NandController;
    Uart0        0x50000,  0x50000, Via::Apb, Some(10), uart0: uart::Uart;
    Uart1        0x50004,  0x50004, Via::Apb, Some(11), uart1: uart::Uart;
    Uart2        0x50008,  0x50008, Via::Apb, Some(12), uart2: uart::Uart;
    Timers       0x51000,  0x51000, Via::Apb, Some(8),  timers: timers::Timers;
    Watchdog     0x53000,  0x53000, Via::Apb, None,     watchdog: watchdog::Watchdog;
    UsbHost      0x49000,  0x49000, Via::Ahb, Some(6),  usb_host: Outline;
    Lcd          0x4D000,  0x4D000, Via::Ahb, Some(5),  lcd: lcd::Lcd;
    Camera       0x4F000,  0x4F000, Via::Ahb, Some(19), camera: Outline;
    I2s          0x55000,  0x55000, Via::Apb, Some(17), i2s: i2s::I2s;
    Adc          0x58000,  0x58000, Via::Apb, Some(15), adc: adc::Adc;
    Spi          0x59000,  0x59000, Via::Apb, Some(18), spi: spi::Spi;
    Ac97         0x5B000,  0x5B000, Via::Apb, Some(20), ac97: Outline;
    UsbDevice    0x52000,  0x52000, Via::Apb, Some(7),  usb_device: usb_device::UsbController;
    I2c          0x54000,  0x54000, Via::Apb, Some(16), i2c: i2c::I2c;
    Rtc          0x57000,  0x57000, Via::Apb, Some(14), rtc: rtc::Rtc;
    Sd           0x5A000,  0x5A000, Via::Apb, Some(9),  sd: sd::Sd;
    Ethernet     0x20000..=0x27FFF, 0x20000, Via::Bank(4), None, ethernet: Dm9000;
}

impl Devices {
    /// The devices before their first reset.
    pub fn new(nand: NandChip, console: SerialLine, ram_size: RamSize) -> Self {
        Self {
            clock: Default::default(),
            memory: memory_controller::MemoryController::new(ram_size),
            interrupts: interrupts::InterruptController,
            gpio: Default::default(),
            dma: Default::default(),
            nand: nand_controller::NandController::new(nand),
            uart0: uart::Uart::new(0, console),
            uart1: uart::Uart::new(1, SerialLine::unplugged()),
            uart2: uart::Uart::new(2, SerialLine::unplugged()),
            timers: Default::default(),
            watchdog: Default::default(),
            usb_host: Outline::new(&outline::USB_HOST),
            lcd: Default::default(),
            camera: Outline::new(&outline::CAMERA),
            i2s: Default::default(),
            adc: Default::default(),
            spi: Default::default(),
            ac97: Outline::new(&outline::AC97),
            usb_device: Default::default(),
            i2c: Default::default(),
            rtc: Default::default(),
            sd: Default::default(),
            ethernet: Default::default(),
        }
    }
}
