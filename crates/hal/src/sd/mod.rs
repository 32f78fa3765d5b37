//! SD, SDHC and SDXC cards, read only: four data lines at 25 MHz, and many sectors to a command.

mod controller;

use crate::gpio::{self, Function, Port};
use crate::peripherals::SdUnit;
use crate::time::{Instant, delay_ms, delay_us};
use controller::{MAX_SECTORS, Reply, command, reply_word};
use core::marker::PhantomData;
use stepstone_io::sectors::{Disk, Error, SECTOR};

/// The clock, the command line and the four data lines: GPE5 to GPE10.
const PINS: u16 = 0b11_1111 << 5;

const GO_IDLE_STATE: u8 = 0;
const ALL_SEND_CID: u8 = 2;
const SEND_RELATIVE_ADDR: u8 = 3;
const SELECT_CARD: u8 = 7;
const SEND_IF_COND: u8 = 8;
const SEND_CSD: u8 = 9;
const STOP_TRANSMISSION: u8 = 12;
const SEND_STATUS: u8 = 13;
const SET_BLOCKLEN: u8 = 16;
const READ_SINGLE_BLOCK: u8 = 17;
const READ_MULTIPLE_BLOCK: u8 = 18;
/// Makes the next command one of the two below.
const APP_CMD: u8 = 55;
const SET_BUS_WIDTH: u8 = 6;
const SD_SEND_OP_COND: u8 = 41;

/// For `SEND_IF_COND`: 2.7 to 3.6 V, and a pattern to echo.
const VOLTAGE_CHECK: u32 = 0x1AA;
/// For `SD_SEND_OP_COND` and its reply.
const VOLTS_3_2_TO_3_4: u32 = 3 << 20;
const HIGH_CAPACITY: u32 = 1 << 30;
const POWERED_UP: u32 = 1 << 31;
const FOUR_LINES: u32 = 2;
/// Where a card's address stands in arguments and replies.
const ADDRESS: u32 = 0xFFFF_0000;
/// In the reply to `SEND_STATUS`: the card's state, and the one in which it waits for a read.
const STATE: u32 = 0xF << 9;
const TRANSFER_STATE: u32 = 4 << 9;

/// At least 74 clocks come before the first command.
const FIRST_CLOCKS_US: u32 = 200;
const IDENTIFY_HZ: u32 = 400_000;
const FULL_SPEED_HZ: u32 = 25_000_000;
/// A transfer that fails is tried again at half the clock, down to this.
const SLOWEST_HZ: u32 = FULL_SPEED_HZ / 4;
/// A card takes at most a second to power up.
const POWER_UP_MS: u32 = 1500;

/// The card in the slot. Dropping it stops its clock.
pub struct Card<'a> {
    sectors: u32,
    high_capacity: bool,
    /// What the card answers to, once it has been set up.
    address: Option<u32>,
    hz: u32,
    _unit: PhantomData<&'a mut SdUnit>,
}

impl<'a> Card<'a> {
    /// Wakes the card in the slot. An empty slot is known by its silence, in a few milliseconds.
    pub fn new(unit: &'a mut SdUnit) -> Result<Self, Error> {
        let mut card = Self::at_rest(unit);
        card.wake().map(|()| card)
    }

    /// Whatever is in the slot, with no sectors until it is woken.
    pub fn at_rest(_unit: &'a mut SdUnit) -> Self {
        Self { sectors: 0, high_capacity: false, address: None, hz: FULL_SPEED_HZ, _unit: PhantomData }
    }

    /// Makes the card in the slot ready. One that has stayed there since it was last woken is ready at once.
    pub fn wake(&mut self) -> Result<(), Error> {
        // SAFETY: these pins come with the token.
        unsafe { gpio::connect_pins(Port::E, PINS, Function::Peripheral) };
        controller::reset();
        controller::set_clock(IDENTIFY_HZ);
        delay_us(FIRST_CLOCKS_US);
        // A card that was taken out has lost its power and its address, so it does not answer this.
        let status = self.address.and_then(|address| command(SEND_STATUS, address, Reply::Short).ok());
        self.hz = FULL_SPEED_HZ;
        if status.is_some_and(|status| status & STATE == TRANSFER_STATE) {
            controller::set_clock(self.hz);
            return Ok(());
        }
        (self.address, self.sectors) = (None, 0);
        self.set_up()
    }

    /// Stops the card's clock until it is woken again.
    pub fn rest(&mut self) {
        controller::reset();
    }

    fn set_up(&mut self) -> Result<(), Error> {
        // A card that has just been put in may take a millisecond to come to life.
        delay_ms(1);
        command(GO_IDLE_STATE, 0, Reply::None)?;
        // A card that is still resetting would miss the next command, and pass for one from before SDHC.
        delay_ms(1);
        self.high_capacity = power_up()? & HIGH_CAPACITY != 0;

        command(ALL_SEND_CID, 0, Reply::Long)?;
        let address = command(SEND_RELATIVE_ADDR, 0, Reply::Short)? & ADDRESS;
        command(SEND_CSD, address, Reply::Long)?;
        self.sectors = sector_count(self.high_capacity, reply_word(1), reply_word(2));
        command(SELECT_CARD, address, Reply::Short)?;
        controller::set_clock(self.hz);
        command(APP_CMD, address, Reply::Short)?;
        command(SET_BUS_WIDTH, FOUR_LINES, Reply::Short)?;
        command(SET_BLOCKLEN, SECTOR as u32, Reply::Short)?;
        self.address = Some(address);
        Ok(())
    }

    /// Its size in sectors.
    pub fn sectors(&self) -> u32 {
        self.sectors
    }

    /// Whether it is SDHC or SDXC, which count sectors where older cards count bytes.
    pub fn is_high_capacity(&self) -> bool {
        self.high_capacity
    }

    fn transfer(&self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
        let place = if self.high_capacity { first } else { first * SECTOR as u32 };
        if sectors.len() == 1 {
            return controller::receive(READ_SINGLE_BLOCK, place, sectors);
        }
        let received = controller::receive(READ_MULTIPLE_BLOCK, place, sectors);
        received.and(command(STOP_TRANSMISSION, 0, Reply::Short).map(drop))
    }
}

impl Disk for Card<'_> {
    fn read(&mut self, mut first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
        if sectors.len() as u32 > self.sectors.saturating_sub(first) {
            return Err(Error::PastTheEnd);
        }
        for run in sectors.chunks_mut(MAX_SECTORS) {
            while let Err(error) = self.transfer(first, run) {
                if self.hz == SLOWEST_HZ {
                    return Err(error);
                }
                self.hz /= 2;
                controller::reset();
                controller::set_clock(self.hz);
                // The card may still be sending the rest of a sector.
                delay_ms(1);
            }
            first += run.len() as u32;
        }
        Ok(())
    }
}

impl Drop for Card<'_> {
    fn drop(&mut self) {
        self.rest();
    }
}

/// Returns the card's operating conditions once it is ready.
fn power_up() -> Result<u32, Error> {
    // Cards from before SDHC do not know this command, and must not be offered high capacity.
    let knows_sdhc = command(SEND_IF_COND, VOLTAGE_CHECK, Reply::Short).is_ok();
    let offer = if knows_sdhc { VOLTS_3_2_TO_3_4 | HIGH_CAPACITY } else { VOLTS_3_2_TO_3_4 };
    let start = Instant::now();
    while start.elapsed_ms() < POWER_UP_MS {
        command(APP_CMD, 0, Reply::Short).map_err(|_| Error::NoCard)?;
        let conditions = command(SD_SEND_OP_COND, offer, Reply::Short)?;
        if conditions & POWERED_UP != 0 {
            return Ok(conditions);
        }
        delay_ms(1);
    }
    Err(Error::Command(SD_SEND_OP_COND))
}

/// The size that bits 95:64 and 63:32 of the CSD register give.
fn sector_count(high_capacity: bool, high: u32, low: u32) -> u32 {
    if high_capacity {
        let c_size = (high & 0x3F) << 16 | low >> 16;
        (c_size + 1).saturating_mul(1024)
    } else {
        let (read_bl_len, c_size, c_size_mult) =
            (high >> 16 & 0xF, (high & 0x3FF) << 2 | low >> 30, low >> 15 & 7);
        (c_size + 1) << (c_size_mult + 2 + read_bl_len.clamp(9, 11) - SECTOR.ilog2())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_the_csd_give_the_cards_size() {
        assert_eq!(sector_count(false, 0x5F5A_83AE, 0xFEFB_CFFF), 3_862_528);
        assert_eq!(sector_count(true, 0x5B59_0000, 0x3B37_7F80), 15_523_840);
    }
}
