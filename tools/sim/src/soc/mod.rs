//! The models of the S3C2440's blocks.

pub(crate) mod adc;
mod clock;
pub(crate) mod dma;
mod ecc;
mod gpio;
mod i2c;
mod i2s;
mod interrupts;
pub(crate) mod lcd;
mod memory_controller;
pub(crate) mod nand_controller;
mod outline;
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
use crate::wires::block::Block;
use outline::Outline;

macro_rules! devices {
    ($($block:ident $field:ident: $model:ty;)*) => {
        /// The model behind each [`Block`].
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

devices! {
    Clock        clock: clock::ClockControl;
    Memory       memory: memory_controller::MemoryController;
    Interrupts   interrupts: interrupts::InterruptController;
    Gpio         gpio: gpio::Gpio;
    Dma          dma: dma::Dma;
    Nand         nand: nand_controller::NandController;
    Uart0        uart0: uart::Uart;
    Uart1        uart1: uart::Uart;
    Uart2        uart2: uart::Uart;
    Timers       timers: timers::Timers;
    Watchdog     watchdog: watchdog::Watchdog;
    UsbHost      usb_host: Outline;
    Lcd          lcd: lcd::Lcd;
    Camera       camera: Outline;
    I2s          i2s: i2s::I2s;
    Adc          adc: adc::Adc;
    Spi          spi: spi::Spi;
    Ac97         ac97: Outline;
    UsbDevice    usb_device: usb_device::UsbController;
    I2c          i2c: i2c::I2c;
    Rtc          rtc: rtc::Rtc;
    Sd           sd: sd::Sd;
    Ethernet     ethernet: Dm9000;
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
