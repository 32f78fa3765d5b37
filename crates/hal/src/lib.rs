//! Drivers for the Samsung S3C2440 and the parts around it.

#![no_std]
#![cfg_attr(target_os = "none", feature(optimize_attribute))]

pub mod nand;

pub mod adc;
pub mod clock;
pub mod cpu;
#[cfg(feature = "ethernet")]
pub mod dm9000;
pub mod dm9000_ports;
pub mod dma;
pub mod eint;
pub mod gpio;
pub mod i2c;
pub mod interrupt;
pub mod lcd;
pub mod memory;
pub mod nor;
pub mod peripherals;
pub mod pwm;
pub mod register;
pub mod rtc;
pub mod sd;
pub mod spi;
pub mod time;
pub mod timer;
pub mod uart;
#[cfg(feature = "usb")]
pub mod usb;
pub mod watchdog;

pub use critical_section;
pub use embedded_hal;
pub use embedded_io;
pub use peripherals::Peripherals;
