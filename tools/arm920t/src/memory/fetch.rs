//! Instruction fetches that have no shortcut.

use super::mmu::{Mapping, Purpose};
use crate::bits::part_of;
use crate::outcome::Outcome;
use crate::units::LINE;
use crate::units::cp15::Control;
use crate::{Bus, Cpu, Kind, Rule, Width};

impl Cpu {
    #[inline(never)]
    pub(crate) fn fetch(&mut self, bus: &mut dyn Bus, pc: u32, width: Width) -> Outcome<u32> {
        let has_breakpoints = self.check_breakpoint(pc)?;
        if let Some((address, encoding)) = self.prefetched.pop() {
            if address == pc {
                return Ok(encoding);
            }
            self.prefetched.clear();
        }
        let mapping = self.translate(bus, pc & !(width.bytes() - 1), Purpose::Fetch, false)?;
        let physical = mapping.physical;
        let hit = if mapping.cached { self.icache.find(mapping.modified) } else { None };
        if hit.is_none() && self.write_buffer.holds(physical, self.now) {
            self.object(Rule::StaleCode, Some(physical), || {
                "this instruction is still in the write buffer".into()
            })?;
        }
        if !mapping.cached {
            let encoding = self.bus_read(bus, self.access(physical, width, Kind::Fetch));
            self.check_code(physical, width, encoding, None)?;
            return Ok(encoding);
        }
        let line = hit.unwrap_or_else(|| self.fill_code_line(bus, mapping));
        let encoding = self.icache.read(line, pc, width);
        if self.icache.is_suspect(line) {
            let in_memory = bus.peek(physical & !3).map(|word| part_of(word, physical, width));
            self.check_code(physical, width, encoding, in_memory)?;
        } else if !has_breakpoints {
            self.icache.add_shortcut(pc, line, false);
        }
        Ok(encoding)
    }

    fn fill_code_line(&mut self, bus: &mut dyn Bus, Mapping { modified, physical, .. }: Mapping) -> usize {
        let words = self.read_line(bus, physical, Kind::Fetch);
        let line = self.icache.victim(modified, self.cp15.control.contains(Control::ROUND_ROBIN));
        self.icache.fill(line, modified, physical, &words);
        if [0, LINE / 2]
            .iter()
            .any(|half| self.unwritten(physical & !(LINE - 1) | half, Width::Word).is_some())
        {
            self.icache.suspect(physical);
        }
        line
    }

    /// The CP15 operation that loads a line, for locking code down.
    pub(crate) fn prefetch_line(&mut self, bus: &mut dyn Bus, address: u32) -> Outcome {
        let mapping = self.translate(bus, address, Purpose::Fetch, false)?;
        if mapping.cached && self.icache.find(mapping.modified).is_none() {
            self.fill_code_line(bus, mapping);
        }
        Ok(())
    }

    /// Objects to switching the MMU if the next instruction would move. Silicon runs the two that it has
    /// already fetched, so a jump placed there gets away with it.
    pub(crate) fn check_mmu_switch(&mut self, bus: &dyn Bus, on: bool) -> Outcome {
        let next = self.pc;
        let mapped = self.peek_translation(bus, next, true);
        if mapped == self.peek_translation(bus, next, false) {
            return Ok(());
        }
        self.object(Rule::MmuSwitch, Some(next), || {
            let place =
                mapped.map_or("is not mapped".into(), |physical| format!("is mapped to {physical:#010x}"));
            format!("the MMU is turned {} by code that {place}", if on { "on" } else { "off" })
        })?;
        let fetched = |address: u32| Some((address, bus.peek(self.peek_translation(bus, address, !on)?)?));
        self.prefetched = [next.wrapping_add(4), next].into_iter().filter_map(fetched).collect();
        Ok(())
    }
}
