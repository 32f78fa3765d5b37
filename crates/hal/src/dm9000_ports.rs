//! The DM9000's two ports, through which all its registers are reached. This much needs no network stack.

use crate::register::{Register, block};

/// Address line 2 chooses between the two ports.
#[repr(C)]
pub(crate) struct Ports {
    pub index: Register<u16>,
    _gap: u16,
    pub data: Register<u16>,
}

const BASE: usize = 0x2000_0300;

/// The first of the six registers that hold the station's address.
const PAR: u8 = 0x10;

/// Gives the chip its Ethernet address. The boards have no EEPROM for it, so Linux looks for one here.
pub fn set_address(mac: [u8; 6]) {
    for (index, byte) in (PAR..).zip(mac) {
        write(index, byte);
    }
}

pub(crate) fn write(index: u8, value: u8) {
    ports().index.write(index.into());
    ports().data.write(value.into());
}

pub(crate) fn ports() -> &'static Ports {
    // SAFETY: bank 4 is mapped uncached, and the chip cannot reach memory by itself.
    unsafe { block(BASE) }
}
