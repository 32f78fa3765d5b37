//! Ownership of the chip: each driver is built from a token that exists once.

use crate::gpio::Pins;
use core::cell::Cell;
use critical_section::Mutex;

macro_rules! tokens {
    ($($(#[$doc:meta])* $name:ident $(($unit:ident))?;)*) => {$(
        $(#[$doc])*
        pub struct $name { $(pub(crate) $unit: u8,)? _private: () }

        impl $name {
            /// Makes the token without asking.
            ///
            /// # Safety
            /// The unit must exist, and no other driver may use it at the same time.
            #[inline(always)]
            pub const unsafe fn steal($($unit: u8)?) -> Self {
                Self { $($unit,)? _private: () }
            }
        }
    )*};
}

tokens! {
    /// One of the UARTs 0 to 2.
    UartUnit(unit);
    /// One of the timers 0 to 3. Timer 4 belongs to [`crate::time`].
    TimerUnit(unit);
    /// One of the DMA channels 0 to 3.
    DmaUnit(unit);
    /// SPI 0, with GPE11 to GPE13, or SPI 1, with GPG5 to GPG7.
    SpiUnit(unit);
    /// The watchdog timer.
    WatchdogUnit;
    /// The I2C controller, with GPE14 and GPE15.
    I2cUnit;
    /// The real-time clock.
    RtcUnit;
    /// The NAND controller.
    NandUnit;
    /// The NOR flash on bank 0.
    NorUnit;
    /// The DM9000 on bank 4.
    EthernetUnit;
    /// The SD controller, with GPE5 to GPE10.
    SdUnit;
    /// The USB device controller.
    UsbDeviceUnit;
    /// The LCD controller, with GPC1 to GPC4, GPC8 to GPC15, port D and GPG4.
    LcdUnit;
    /// The ADC and the touch screen.
    AdcUnit;
}

/// Every token. The runtime hands this to `main`.
#[expect(missing_docs, reason = "each field is documented by its type")]
pub struct Peripherals {
    pub pins: Pins,
    pub uart0: UartUnit,
    pub uart1: UartUnit,
    pub uart2: UartUnit,
    pub timer0: TimerUnit,
    pub timer1: TimerUnit,
    pub timer2: TimerUnit,
    pub timer3: TimerUnit,
    pub dma0: DmaUnit,
    pub dma1: DmaUnit,
    pub dma2: DmaUnit,
    pub dma3: DmaUnit,
    pub watchdog: WatchdogUnit,
    pub i2c: I2cUnit,
    pub rtc: RtcUnit,
    pub nand: NandUnit,
    pub nor: NorUnit,
    pub ethernet: EthernetUnit,
    pub sd: SdUnit,
    pub usb_device: UsbDeviceUnit,
    pub spi0: SpiUnit,
    pub spi1: SpiUnit,
    pub lcd: LcdUnit,
    pub adc: AdcUnit,
}

impl Peripherals {
    /// The tokens, the first time that it is called.
    #[inline(always)]
    pub fn take() -> Option<Self> {
        static TAKEN: Mutex<Cell<bool>> = Mutex::new(Cell::new(false));
        if critical_section::with(|cs| TAKEN.borrow(cs).replace(true)) {
            return None;
        }
        // SAFETY: `TAKEN` lets only one caller get here.
        Some(unsafe {
            Self {
                pins: Pins::steal(),
                uart0: UartUnit::steal(0),
                uart1: UartUnit::steal(1),
                uart2: UartUnit::steal(2),
                timer0: TimerUnit::steal(0),
                timer1: TimerUnit::steal(1),
                timer2: TimerUnit::steal(2),
                timer3: TimerUnit::steal(3),
                dma0: DmaUnit::steal(0),
                dma1: DmaUnit::steal(1),
                dma2: DmaUnit::steal(2),
                dma3: DmaUnit::steal(3),
                watchdog: WatchdogUnit::steal(),
                i2c: I2cUnit::steal(),
                rtc: RtcUnit::steal(),
                nand: NandUnit::steal(),
                nor: NorUnit::steal(),
                ethernet: EthernetUnit::steal(),
                sd: SdUnit::steal(),
                usb_device: UsbDeviceUnit::steal(),
                spi0: SpiUnit::steal(0),
                spi1: SpiUnit::steal(1),
                lcd: LcdUnit::steal(),
                adc: AdcUnit::steal(),
            }
        })
    }
}
