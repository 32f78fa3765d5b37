//! Address translation: from the TLB or the tables to a mapping, or to an abort.

use crate::outcome::{Exception, Outcome, Trap};
use crate::registers::Mode;
use crate::units::cp15::Control;
use crate::units::page::walk;
use crate::{Bus, Cpu, Kind, Rule, Width};

/// What an address is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Fetch,
    Read,
    Write,
}

/// Where one access goes and how.
#[derive(Clone, Copy)]
pub struct Mapping {
    /// The modified virtual address.
    pub modified: u32,
    pub physical: u32,
    /// The page is cacheable and the cache is on.
    pub cached: bool,
    /// The page's B bit: write-back if cached, otherwise buffered.
    pub buffered: bool,
}

impl Cpu {
    /// Translates `address`, walking the tables on a TLB miss, or aborts.
    #[inline(always)]
    pub(super) fn translate(
        &mut self,
        bus: &mut dyn Bus,
        address: u32,
        purpose: Purpose,
        as_user: bool,
    ) -> Outcome<Mapping> {
        let modified = self.cp15.modified(address);
        let fetch = purpose == Purpose::Fetch;
        let cache_on = self.cp15.control.contains(if fetch { Control::ICACHE } else { Control::DCACHE });
        if !self.cp15.control.contains(Control::MMU) {
            return Ok(Mapping { modified, physical: modified, cached: fetch && cache_on, buffered: false });
        }
        let entry = match if fetch { self.itlb.find(modified) } else { self.dtlb.find(modified) } {
            Some(entry) => entry,
            None => self.load_page(bus, modified, purpose)?,
        };
        let page = if fetch { self.itlb.page(entry) } else { self.dtlb.page(entry) };
        let user = as_user || self.registers.mode() == Mode::User;
        if let Err(status) = page.check(&self.cp15, modified, purpose == Purpose::Write, user) {
            return Err(self.abort(purpose, status, modified));
        }
        let physical = page.physical(modified);
        Ok(Mapping { modified, physical, cached: page.cached && cache_on, buffered: page.buffered })
    }

    /// Walks the tables, and returns the TLB entry that now holds the page.
    #[cold]
    fn load_page(&mut self, bus: &mut dyn Bus, address: u32, purpose: Purpose) -> Outcome<usize> {
        let found = walk(self.cp15.table_base, address, |entry| {
            let descriptor = self.bus_read(bus, self.access(entry, Width::Word, Kind::TableWalk));
            if let Some(newer) = self.unwritten(entry, Width::Word).filter(|&newer| newer != descriptor) {
                self.object(Rule::StalePageTable, Some(entry), || {
                    format!("the descriptor for {address:#010x} is {descriptor:#010x} in memory but {newer:#010x} in the D-cache")
                })?;
            }
            Ok(descriptor)
        })?;
        let page = found.map_err(|status| self.abort(purpose, status, address))?;
        let (tlb, cache) = match purpose {
            Purpose::Fetch => (&mut self.itlb, &mut self.icache),
            _ => (&mut self.dtlb, &mut self.dcache),
        };
        // Some may rest on the entry that is replaced.
        cache.forget_shortcuts();
        Ok(tlb.insert(page))
    }

    /// Records a fault and gives the abort to take.
    #[cold]
    pub(super) fn abort(&mut self, purpose: Purpose, status: u32, address: u32) -> Trap {
        if purpose == Purpose::Fetch {
            self.cp15.prefetch_fault_status = status;
            return Trap::Exception(Exception::PrefetchAbort);
        }
        self.cp15.data_fault_status = status;
        self.cp15.fault_address = address;
        Trap::Exception(Exception::DataAbort)
    }

    /// Where `address` leads with the MMU on or off, without any effect and whatever the permissions.
    pub(crate) fn peek_translation(&self, bus: &dyn Bus, address: u32, mmu: bool) -> Option<u32> {
        let address = self.cp15.modified(address);
        if !mmu {
            return Some(address);
        }
        let walked = || walk(self.cp15.table_base, address, |entry| bus.peek(entry).ok_or(())).ok()?.ok();
        let page = self.dtlb.peek(address).or_else(|| self.itlb.peek(address)).or_else(walked)?;
        Some(page.physical(address))
    }

    /// Makes every access take the long way once more, after a change to what it may do or where it leads.
    pub(crate) fn forget_shortcuts(&mut self) {
        self.icache.forget_shortcuts();
        self.dcache.forget_shortcuts();
    }
}
