//! The bus interface and the write buffer: when a request starts and who waits for it.
//!
//! A buffered write reaches the bus at once but is stamped with its turn in the queue. Reads wait for the
//! buffer to empty, so a program cannot tell the difference except by the clock.

use crate::registers::{FIQ_MASKED, IRQ_MASKED};
use crate::timing::SYNCHRONISE_HCLK;
use crate::units::write_buffer::Posted;
use crate::{Access, Bus, BusMode, Cpu, Kind, Pins, Time, Width};

impl Cpu {
    /// Reads the pins.
    #[inline]
    pub(crate) fn sample(&mut self, bus: &dyn Bus) {
        let Pins { irq, fiq, fclk_period, hclk_period, deadline } = bus.pins();
        (self.period, self.crossing) = match self.bus_mode() {
            BusMode::FastBus => (hclk_period, 0),
            BusMode::Synchronous => (fclk_period, 0),
            BusMode::Asynchronous => (fclk_period, SYNCHRONISE_HCLK * hclk_period),
        };
        self.requests = if irq { IRQ_MASKED } else { 0 } | if fiq { FIQ_MASKED } else { 0 };
        self.deadline = deadline;
        self.loop_until = if self.interrupt().is_some() { 0 } else { self.loop_until.min(deadline) };
    }

    /// Waits for the write buffer to empty.
    pub(crate) fn drain(&mut self) {
        self.advance_to(self.write_buffer.bus_free());
    }

    /// An uncached, unbuffered request by the current instruction.
    #[inline]
    pub(super) fn access(&self, address: u32, width: Width, kind: Kind) -> Access {
        Access { address, width, kind, cached: false, buffered: false, pc: self.current_pc() }
    }

    /// When a request made now gets the bus.
    #[inline]
    fn start(&self) -> Time {
        self.now.max(self.write_buffer.bus_free()) + self.crossing
    }

    #[inline]
    pub(super) fn bus_read(&mut self, bus: &mut dyn Bus, access: Access) -> u32 {
        self.now = self.start();
        let value = bus.read(access, &mut self.now);
        self.sample(bus);
        value
    }

    #[inline]
    pub(super) fn bus_read_burst(&mut self, bus: &mut dyn Bus, access: Access, words: &mut [u32]) {
        self.now = self.start();
        bus.read_burst(access, words, &mut self.now);
        self.sample(bus);
    }

    /// Writes one value or a burst of words.
    #[inline]
    pub(super) fn bus_write(&mut self, bus: &mut dyn Bus, access: Access, values: &[u32]) {
        if access.buffered {
            self.advance_to(self.write_buffer.room_for(values.len()));
        }
        let mut time = self.start();
        match *values {
            [value] => bus.write(access, value, &mut time),
            _ => bus.write_burst(access, values, &mut time),
        }
        if access.buffered {
            let bytes = access.width.bytes() * values.len() as u32;
            self.write_buffer.push(Posted { address: access.address, bytes, done: time });
        } else {
            self.now = time;
        }
        self.sample(bus);
    }
}
