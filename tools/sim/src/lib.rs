//! A strict, timed, deterministic model of the Mini2440 and of two boards like it.
//!
//! ```
//! use std::time::Duration;
//! use stepstone_sim::{Config, Machine, Rule, Until};
//!
//! // Nobody has burned this board, so its first instruction is erased flash.
//! let mut machine = Machine::new(Config::default())?;
//! let violation = machine.run(&Until::after(Duration::from_secs(1)).text("login:")).unwrap_err();
//! assert_eq!((violation.rule, violation.pc), (Rule::NoCode, 0));
//! # Ok::<(), stepstone_sim::Error>(())
//! ```
//!
//! [`Machine`] is the whole interface. Behind it, `bus` routes the processor's accesses, `soc` holds the
//! S3C2440's blocks and `chips` the parts around it; `device` says how to add one. They meet in a `context`, which
//! holds the `wires` between them.

mod bits;
mod boards;
mod bus;
mod chips;
mod config;
mod context;
mod device;
mod error;
mod fault;
mod machine;
mod memory;
pub mod net;
mod parts;
mod profile;
mod record;
mod rules;
mod soc;
mod symbols;
mod time;
mod timing;
mod usb_host;
mod wires;

pub use boards::BoardModel;
pub use bus::signals::{Buzzer, Signals};
pub use chips::nand::NandArray;
pub use chips::sd_card::SdCard;
pub use config::{BootSwitch, Config, NandImage, NorImage, RamImage};
pub use error::Error;
pub use fault::Fault;
pub use machine::{Key, Machine, Stop, Until};
pub use parts::{nand::NandPart, nor::NorPart, ram::RamSize};
pub use profile::{Profile, ProfileLine};
pub use record::{FlashAction, FlashOperation, NandTraffic, RegisterAccess, ResetCause};
pub use rules::{Rule, Violation};
pub use soc::adc::FULL_SCALE as ADC_FULL_SCALE;
pub use soc::lcd::Screen;
pub use soc::spi::{SpiByte, SpiPeer};
pub use symbols::{SymbolError, Symbols};
pub use usb_host::{UsbDevice, UsbHost};
