//! Noticing when a program uses one copy of some memory while a newer one exists. Only a value that really
//! differs is reported, so sharing a line between code and data is no offence.

use crate::bits::part_of;
use crate::outcome::Outcome;
use crate::units::LINE;
use crate::{Bus, Cpu, Rule, Width};
use std::ops::Range;

impl Cpu {
    /// The first address in a physical range whose newest data is only in the data cache, where DMA cannot see it.
    pub fn first_dirty(&self, physical: Range<u32>) -> Option<u32> {
        const HALF: u32 = LINE / 2;
        (physical.start & !(HALF - 1)..physical.end)
            .step_by(HALF as usize)
            .find(|&half| self.unwritten(half, Width::Word).is_some())
            .map(|half| half.max(physical.start))
    }

    /// Tells the processor that another bus master wrote a physical range, so that using an older cached copy
    /// is diagnosed.
    pub fn memory_changed(&mut self, physical: Range<u32>) {
        for line in (physical.start & !(LINE - 1)..physical.end).step_by(LINE as usize) {
            self.icache.suspect(line);
            self.dcache.suspect(line);
        }
    }

    /// The value at a physical address, if the data cache has yet to write it to memory.
    #[inline]
    pub(crate) fn unwritten(&self, physical: u32, width: Width) -> Option<u32> {
        let line = self.dcache.copies(physical).find(|&line| self.dcache.is_dirty(line, physical))?;
        Some(self.dcache.read(line, physical, width))
    }

    /// Checks a fetched instruction against the data cache and, if it came from the I-cache, against memory.
    #[inline]
    pub(super) fn check_code(
        &mut self,
        physical: u32,
        width: Width,
        fetched: u32,
        in_memory: Option<u32>,
    ) -> Outcome {
        let unwritten = self.unwritten(physical, width);
        let Some(newest) = unwritten.or(in_memory).filter(|&newest| newest != fetched) else { return Ok(()) };
        self.object(Rule::StaleCode, Some(physical), || match unwritten {
            Some(_) => format!(
                "{fetched:#x} is fetched, while the new instruction {newest:#x} is only in the D-cache"
            ),
            None => format!(
                "the I-cache still holds {fetched:#x}, while memory has the new instruction {newest:#x}"
            ),
        })
    }

    #[inline]
    pub(super) fn check_uncached_read(&mut self, physical: u32, width: Width, value: u32) -> Outcome {
        let Some(newest) = self.unwritten(physical, width).filter(|&newest| newest != value) else {
            return Ok(());
        };
        self.object(Rule::StaleData, Some(physical), || {
            format!(
                "{value:#x} is read from {physical:#010x}, while the newer {newest:#x} is only in the D-cache"
            )
        })
    }

    /// Checks a value from a line whose memory another bus master has written.
    pub(super) fn check_cached_read(
        &mut self,
        bus: &dyn Bus,
        line: usize,
        physical: u32,
        width: Width,
        value: u32,
    ) -> Outcome {
        match bus.peek(physical & !3).map(|word| part_of(word, physical, width)) {
            Some(newest) if newest != value && !self.dcache.is_dirty(line, physical) => {
                self.object(Rule::StaleData, Some(physical), || {
                    format!("the D-cache still holds {value:#x}, while DMA has put {newest:#x} at {physical:#010x}")
                })
            }
            _ => Ok(()),
        }
    }
}
