//! DMA's turns on the bus.

use super::Board;
use crate::soc::dma::End;
use crate::time::Time;
use crate::timing::estimate;
use arm920t::{Access, Kind, Width};

impl Board {
    /// Carries out the DMA transfers that would have started before `time`.
    pub(super) fn run_dma(&mut self, time: Time) {
        while self.bus_free < time {
            let Some(transfer) = self.devices.dma.next_transfer(&mut self.cx) else {
                // A peripheral's alarm may yet raise a request.
                let alarm = self.cx.next_alarm;
                if !self.devices.dma.active || alarm >= time {
                    return;
                }
                self.ring_alarms(alarm);
                self.bus_free = self.bus_free.max(alarm);
                continue;
            };
            self.yield_to_lcd(self.bus_free);
            let mut now = self.bus_free + estimate::DMA_ARBITRATION * self.cx.clocks.estimated;
            let mut items = [0; 4];
            let items = &mut items[..transfer.items as usize];
            // Within a burst even a fixed address rises (manual, page 8-7).
            let access = |end: End, index: u32| Access {
                address: end.address.wrapping_add(transfer.width.bytes() * index),
                width: transfer.width,
                kind: Kind::Data,
                cached: false,
                buffered: false,
                pc: transfer.pc,
            };
            if transfer.width == Width::Word {
                self.load_burst(access(transfer.from, 0), items, &mut now);
            } else {
                items
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(item, i)| *item = self.load(access(transfer.from, i), &mut now));
            }
            items[0] ^= self.devices.dma.defects.wrong_bits(&mut self.cx.rng);
            if transfer.width == Width::Word {
                self.store_burst(access(transfer.to, 0), items, &mut now);
            } else {
                items
                    .iter()
                    .zip(0..)
                    .for_each(|(&item, i)| self.store(access(transfer.to, i), item, &mut now));
            }
            self.bus_free = now.max(self.bus_free + 1);
            self.devices.dma.finish_transfer(&transfer, &mut self.cx);
        }
    }
}
