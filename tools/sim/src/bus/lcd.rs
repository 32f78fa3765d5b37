//! The LCD controller's turns on the bus. It comes before DMA and the processor.

use super::{Board, Target};
use crate::time::Time;
use crate::wires::lcd_fetches::Fetches;

impl Board {
    /// Lets the controller make the reads that are due by `now`, which keeps the bus busy for longer.
    #[inline]
    pub(super) fn yield_to_lcd(&mut self, now: Time) {
        if self.cx.lcd_fetches.due <= now.max(self.bus_free) {
            self.fetch_for_lcd(now);
        }
    }

    fn fetch_for_lcd(&mut self, now: Time) {
        for _ in 0..Fetches::LONGEST_RUN {
            let fetches = &mut self.cx.lcd_fetches;
            if fetches.due > now.max(self.bus_free) {
                return;
            }
            if fetches.due >= self.bus_free {
                fetches.skip_to(now);
            }
            let (start, address) = (fetches.due.max(self.bus_free), fetches.take());
            if let Target::Sdram(cell) = self.decode(address) {
                let cycle = self.cx.clocks.estimated;
                self.bus_free = self.devices.memory.sdram.transfer(cell, Fetches::WORDS, true, start, cycle);
            }
        }
        // The memory is too slow for this picture, so the rest of what was due is lost.
        self.cx.lcd_fetches.due = self.cx.lcd_fetches.due.max(self.bus_free + 1);
    }
}
