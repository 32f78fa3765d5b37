//! The parts on the board around the SoC.

mod damage;
pub(crate) mod dm9000;
pub(crate) mod eeprom;
mod file_lock;
mod image_file;
pub(crate) mod nand;
pub(crate) mod nor;
pub(crate) mod sd_card;
pub(crate) mod sdram;
pub(crate) mod serial_line;
