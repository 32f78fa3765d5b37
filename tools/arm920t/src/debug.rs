//! What a debugger needs: memory as the program sees it, breakpoints and watchpoints. None of it takes board
//! time or disturbs the caches.

use crate::bits::part_of;
use crate::outcome::{Outcome, Trap};
use crate::units::LINE;
use crate::units::cp15::Control;
use crate::{Bus, Cpu, Exit, Watch, Width};

impl Cpu {
    /// Reads virtual memory as the program would see it, without any effect. Returns how many bytes could be read.
    pub fn debug_read(&self, bus: &dyn Bus, address: u32, bytes: &mut [u8]) -> usize {
        let read = |address| {
            let physical = self.physical_address(bus, address)?;
            let cache_on = self.cp15.control.contains(Control::MMU | Control::DCACHE);
            match self.dcache.find(self.cp15.modified(address)) {
                Some(line) if cache_on => Some(self.dcache.read(line, address, Width::Byte)),
                _ => Some(part_of(bus.peek(physical & !3)?, physical, Width::Byte)),
            }
        };
        (address..=u32::MAX)
            .zip(bytes)
            .map_while(|(address, byte)| read(address).map(|value| *byte = value as u8))
            .count()
    }

    /// Writes virtual memory and every cached copy of it. Returns how many bytes could be written.
    pub fn debug_write(&mut self, bus: &mut dyn Bus, address: u32, bytes: &[u8]) -> usize {
        let write = |(address, &byte): (u32, &u8)| {
            let physical =
                self.physical_address(bus, address).filter(|&physical| bus.poke(physical, byte))?;
            for cache in [&mut self.icache, &mut self.dcache] {
                for line in cache.copies(physical).collect::<Vec<_>>() {
                    cache.write(line, physical, Width::Byte, byte.into(), false);
                }
            }
            Some(())
        };
        (address..=u32::MAX).zip(bytes).map_while(write).count()
    }

    /// Where a virtual address leads now, if anywhere.
    pub fn physical_address(&self, bus: &dyn Bus, address: u32) -> Option<u32> {
        self.peek_translation(bus, address, self.cp15.control.contains(Control::MMU))
    }

    /// Stops before the instruction at a virtual address. Memory is not changed.
    pub fn add_breakpoint(&mut self, address: u32) {
        self.debug.breakpoints.push(address & !1);
        self.forget_shortcuts();
    }

    /// Removes a breakpoint. False if there was none.
    pub fn remove_breakpoint(&mut self, address: u32) -> bool {
        remove_one(&mut self.debug.breakpoints, &(address & !1))
    }

    /// Stops after any instruction that touches the watched memory.
    pub fn add_watch(&mut self, watch: Watch) {
        self.debug.watches.push(watch);
        self.forget_shortcuts();
    }

    /// Removes a watch. False if there was none.
    pub fn remove_watch(&mut self, watch: Watch) -> bool {
        remove_one(&mut self.debug.watches, &watch)
    }

    /// Stops at a breakpoint, once. Otherwise says whether the line around `pc` has any.
    #[inline]
    pub(crate) fn check_breakpoint(&mut self, pc: u32) -> Outcome<bool> {
        let debug = &mut self.debug;
        if !debug.breakpoints.iter().any(|breakpoint| breakpoint / LINE == pc / LINE) {
            return Ok(false);
        }
        let here = Some((pc, self.instructions));
        if debug.breakpoints.contains(&pc) && debug.reported != here {
            debug.reported = here;
            self.exit = Some(Exit::Breakpoint);
            return Err(Trap::Stop);
        }
        Ok(true)
    }

    /// Ends the run after this instruction if the access is watched.
    #[inline]
    pub(crate) fn watch(&mut self, address: u32, length: u32, write: bool) {
        let mut watches =
            self.debug.watches.iter().filter(|watch| if write { watch.writes } else { watch.reads });
        if let Some(address) = watches.find_map(|watch| watch.first_in(address, length)) {
            self.exit = Some(Exit::Watchpoint(address));
            self.leave_loop();
        }
    }
}

fn remove_one<T: PartialEq>(items: &mut Vec<T>, item: &T) -> bool {
    items.iter().position(|other| other == item).map(|index| items.swap_remove(index)).is_some()
}
