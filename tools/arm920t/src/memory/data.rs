//! Loads and stores that have no shortcut, and writing the data cache back.

use super::mmu::{Mapping, Purpose};
use crate::outcome::Outcome;
use crate::units::cache::Unwritten;
use crate::units::cp15::Control;
use crate::units::page::{ALIGNMENT_FAULT, SMALLEST_PAGE};
use crate::units::{LINE, LINE_WORDS};
use crate::{Access, Bus, Cpu, Kind, Rule, Width};

impl Cpu {
    /// Loads from `address` rounded down to a multiple of the width.
    #[inline]
    pub(crate) fn load(
        &mut self,
        bus: &mut dyn Bus,
        address: u32,
        width: Width,
        as_user: bool,
    ) -> Outcome<u32> {
        let address = self.check_address(address, width)?;
        let mapping = self.translate(bus, address, Purpose::Read, as_user)?;
        let value = if mapping.cached {
            self.load_cached(bus, address, mapping, width, as_user)?
        } else {
            let value = self.bus_read(bus, self.access(mapping.physical, width, Kind::Data));
            self.check_uncached_read(mapping.physical, width, value)?;
            value
        };
        self.watch(address, width.bytes(), false);
        Ok(value)
    }

    /// Stores to `address` rounded down to a multiple of the width.
    #[inline]
    pub(crate) fn store(
        &mut self,
        bus: &mut dyn Bus,
        address: u32,
        width: Width,
        value: u32,
        as_user: bool,
    ) -> Outcome {
        let address = self.check_address(address, width)?;
        let mapping = self.translate(bus, address, Purpose::Write, as_user)?;
        self.store_run(bus, address, mapping, width, &[value & width.mask()], as_user);
        Ok(())
    }

    /// Loads consecutive words.
    #[inline]
    pub(crate) fn load_words(&mut self, bus: &mut dyn Bus, address: u32, words: &mut [u32]) -> Outcome {
        for (index, word) in words.iter_mut().enumerate() {
            match self.dcache.quick_read(step(address, index), Width::Word) {
                Some(value) => *word = value,
                None => return self.load_bursts(bus, step(address, index), &mut words[index..]),
            }
        }
        Ok(())
    }

    /// Stores consecutive words.
    #[inline]
    pub(crate) fn store_words(&mut self, bus: &mut dyn Bus, address: u32, words: &[u32]) -> Outcome {
        for (index, &word) in words.iter().enumerate() {
            if !self.dcache.quick_write(step(address, index), Width::Word, word) {
                return self.store_bursts(bus, step(address, index), &words[index..]);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn load_bursts(&mut self, bus: &mut dyn Bus, address: u32, words: &mut [u32]) -> Outcome {
        let address = self.check_address(address, Width::Word)?;
        let mapping = self.translate(bus, address, Purpose::Read, false)?;
        let (run, rest) = words.split_at_mut(run_length(mapping, words.len()));
        if !mapping.cached {
            self.bus_read_burst(bus, self.access(mapping.physical, Width::Word, Kind::Data), run);
        }
        for (index, word) in run.iter_mut().enumerate() {
            let [address, modified, physical] =
                [address, mapping.modified, mapping.physical].map(|at| step(at, index));
            if !mapping.cached {
                self.check_uncached_read(physical, Width::Word, *word)?;
            } else if let Some(value) = self.dcache.quick_read(address, Width::Word) {
                *word = value;
            } else {
                *word = self.load_cached(
                    bus,
                    address,
                    Mapping { modified, physical, ..mapping },
                    Width::Word,
                    false,
                )?;
            }
        }
        self.watch(address, 4 * run.len() as u32, false);
        self.load_words(bus, step(address, run.len()), rest)
    }

    #[inline(never)]
    fn store_bursts(&mut self, bus: &mut dyn Bus, address: u32, words: &[u32]) -> Outcome {
        let address = self.check_address(address, Width::Word)?;
        let mapping = self.translate(bus, address, Purpose::Write, false)?;
        let (run, rest) = words.split_at(run_length(mapping, words.len()));
        self.store_run(bus, address, mapping, Width::Word, run, false);
        self.store_words(bus, step(address, run.len()), rest)
    }

    /// Checks what can be told from the virtual address alone, and aligns it.
    #[inline]
    fn check_address(&mut self, address: u32, width: Width) -> Outcome<u32> {
        if self.registers.is_unset_stack(address) {
            let mode = self.registers.mode();
            self.object(Rule::UnsetSp, None, || {
                format!("the stack of {mode:?} mode is used, but its SP was never set")
            })?;
        }
        let aligned = address & !(width.bytes() - 1);
        if aligned != address {
            if self.cp15.control.contains(Control::ALIGNMENT) {
                return Err(self.abort(Purpose::Read, ALIGNMENT_FAULT, self.cp15.modified(address)));
            }
            self.object(Rule::UnalignedAccess, Some(address), || {
                format!("a {}-byte access at {address:#010x} goes to {aligned:#010x}", width.bytes())
            })?;
        }
        Ok(aligned)
    }

    fn load_cached(
        &mut self,
        bus: &mut dyn Bus,
        address: u32,
        mapping: Mapping,
        width: Width,
        as_user: bool,
    ) -> Outcome<u32> {
        let line = self.dcache.find(mapping.modified).unwrap_or_else(|| self.fill_data_line(bus, mapping));
        let value = self.dcache.read(line, address, width);
        if self.dcache.is_suspect(line) {
            self.check_cached_read(bus, line, mapping.physical, width, value)?;
        }
        if !as_user && !self.debug.watches_line(address) {
            self.dcache.add_shortcut(address, line, false);
        }
        Ok(value)
    }

    /// Stores values that share a page and, if that is cached, a line. A store that misses fills no line.
    #[inline(always)]
    fn store_run(
        &mut self,
        bus: &mut dyn Bus,
        address: u32,
        mapping: Mapping,
        width: Width,
        values: &[u32],
        as_user: bool,
    ) {
        let Mapping { physical, cached, buffered, .. } = mapping;
        let bytes = width.bytes() * values.len() as u32;
        let hit = if cached { self.dcache.find(mapping.modified) } else { None };
        for line in physical / LINE..=(physical + (bytes - 1)) / LINE {
            self.icache.suspect(line * LINE);
        }
        if let Some(line) = hit {
            for (index, &value) in values.iter().enumerate() {
                self.dcache.write(line, step(address, index), width, value, buffered);
            }
            if buffered && !as_user && !self.debug.watches_line(address) {
                self.dcache.add_shortcut(address, line, true);
            }
        }
        if hit.is_none() || !buffered {
            let access =
                Access { cached, buffered: cached || buffered, ..self.access(physical, width, Kind::Data) };
            self.bus_write(bus, access, values);
        }
        self.watch(address, bytes, true);
    }

    /// Reads a line from memory. The line that it replaces leaves through the write buffer afterwards.
    fn fill_data_line(&mut self, bus: &mut dyn Bus, mapping: Mapping) -> usize {
        let words = self.read_line(bus, mapping.physical, Kind::Data);
        let line = self.dcache.victim(mapping.modified, self.cp15.control.contains(Control::ROUND_ROBIN));
        self.clean(bus, line);
        self.dcache.fill(line, mapping.modified, mapping.physical, &words);
        line
    }

    pub(super) fn read_line(&mut self, bus: &mut dyn Bus, physical: u32, kind: Kind) -> [u32; LINE_WORDS] {
        let mut words = [0; LINE_WORDS];
        let access = Access { cached: true, ..self.access(physical & !(LINE - 1), Width::Word, kind) };
        self.bus_read_burst(bus, access, &mut words);
        words
    }

    /// Writes the dirty halves of a data line to memory.
    pub(crate) fn clean(&mut self, bus: &mut dyn Bus, line: usize) {
        const HALF: usize = LINE_WORDS / 2;
        if let Some(Unwritten { physical, words, dirty: [low, high] }) = self.dcache.take_unwritten(line) {
            let (start, end) = (if low { 0 } else { HALF }, if high { LINE_WORDS } else { HALF });
            let access = self.access(step(physical, start), Width::Word, Kind::Data);
            self.bus_write(bus, Access { cached: true, buffered: true, ..access }, &words[start..end]);
        }
    }
}

/// The address `words` words on.
#[inline]
fn step(address: u32, words: usize) -> u32 {
    address.wrapping_add(4 * words as u32)
}

/// How many of `words` words one cache line or one burst can serve.
fn run_length(mapping: Mapping, words: usize) -> usize {
    let boundary = if mapping.cached { LINE } else { SMALLEST_PAGE };
    words.min((boundary - mapping.physical % boundary) as usize / 4)
}
