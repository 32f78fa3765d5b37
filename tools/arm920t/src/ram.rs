//! The simplest machine, for trying the processor alone.

use crate::bits::part_of;
use crate::{Access, Bus, Pins, Time};

/// RAM from address 0 and nothing else.
#[derive(Clone)]
pub struct Ram {
    /// The contents.
    pub bytes: Vec<u8>,
    /// The processor's inputs: at first 400 and 100 MHz, no interrupt and no deadline.
    pub pins: Pins,
    /// How long each transfer takes.
    pub latency: Time,
    /// The last address used that is outside the RAM. Such an access also ends the run.
    pub stray: Option<u32>,
}

impl Ram {
    /// `size` bytes of zeros that take no time to access.
    pub fn new(size: usize) -> Self {
        let pins =
            Pins { irq: false, fiq: false, fclk_period: 2_500, hclk_period: 10_000, deadline: Time::MAX };
        Ram { bytes: vec![0; size], pins, latency: 0, stray: None }
    }

    fn begin(&mut self, access: Access, now: &mut Time) {
        *now += self.latency;
        if self.peek(access.address & !3).is_none() {
            self.stray = Some(access.address);
            self.pins.deadline = 0;
        }
    }
}

impl Bus for Ram {
    fn read(&mut self, access: Access, now: &mut Time) -> u32 {
        self.begin(access, now);
        part_of(self.peek(access.address & !3).unwrap_or(0), access.address, access.width)
    }

    fn write(&mut self, access: Access, value: u32, now: &mut Time) {
        self.begin(access, now);
        for (index, byte) in (0..access.width.bytes()).zip(value.to_le_bytes()) {
            self.poke(access.address + index, byte);
        }
    }

    fn pins(&self) -> Pins {
        self.pins
    }

    fn peek(&self, address: u32) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes.get(address as usize..)?.first_chunk()?))
    }

    fn poke(&mut self, address: u32, byte: u8) -> bool {
        self.bytes.get_mut(address as usize).map(|place| *place = byte).is_some()
    }
}
