//! Reading and writing the system control coprocessor, and what that does to the caches and the MMU.

use crate::bits::bits;
use crate::outcome::Outcome;
use crate::units::cp15::{Control, PROCESS_ID};
use crate::{Bus, Cpu, Rule};

const MAIN_ID: u32 = 0x4112_9200;
/// Two caches of 16 KiB, 64 ways, 32-byte lines.
const CACHE_TYPE: u32 = 0x0D17_2172;
const TABLE_BASE: u32 = 0xFFFF_C000;

/// CRn, CRm and the second opcode.
pub type Selector = (u8, u8, u8);

impl Cpu {
    pub(crate) fn read_cp15(&mut self, selector: Selector) -> Outcome<u32> {
        Ok(match selector {
            (0, _, 1) => CACHE_TYPE,
            (0, ..) => MAIN_ID,
            (1, ..) => self.cp15.control.bits(),
            (2, ..) => self.cp15.table_base,
            (3, ..) => self.cp15.domains,
            (5, _, 1) => self.cp15.prefetch_fault_status,
            (5, ..) => self.cp15.data_fault_status,
            (6, ..) => self.cp15.fault_address,
            (9, _, 0) => self.dcache.lockdown(),
            (9, _, 1) => self.icache.lockdown(),
            (10, _, 0) => self.dtlb.lockdown(),
            (10, _, 1) => self.itlb.lockdown(),
            (13, ..) => self.cp15.process_id,
            _ => self.no_such_register(selector).map(|()| 0)?,
        })
    }

    pub(crate) fn write_cp15(&mut self, bus: &mut dyn Bus, selector: Selector, value: u32) -> Outcome {
        match selector {
            (1, ..) => self.write_control(bus, Control::from_bits_truncate(value) | Control::ALWAYS_SET)?,
            (2, ..) => self.cp15.table_base = value & TABLE_BASE,
            (3, ..) if value == self.cp15.domains => {}
            (3, ..) => {
                self.cp15.domains = value;
                self.forget_shortcuts();
            }
            (5, _, 1) => self.cp15.prefetch_fault_status = bits(value, 7, 0),
            (5, ..) => self.cp15.data_fault_status = bits(value, 7, 0),
            (6, ..) => self.cp15.fault_address = value,
            (7, ..) => self.cache_operation(bus, selector, value)?,
            (8, which @ 5..=7, one @ 0..=1) => {
                let only = (one == 1).then_some(value);
                if which != 6 {
                    self.itlb.invalidate(only);
                }
                if which != 5 {
                    self.dtlb.invalidate(only);
                }
                self.forget_shortcuts();
            }
            (9, _, 0) => self.dcache.set_lockdown(value),
            (9, _, 1) => self.icache.set_lockdown(value),
            (10, _, 0) => self.dtlb.set_lockdown(value),
            (10, _, 1) => self.itlb.set_lockdown(value),
            (13, ..) => {
                self.cp15.process_id = value & PROCESS_ID;
                self.forget_shortcuts();
            }
            _ => self.no_such_register(selector)?,
        }
        Ok(())
    }

    fn write_control(&mut self, bus: &mut dyn Bus, control: Control) -> Outcome {
        let old = self.cp15.control;
        if control.contains(Control::BIG_ENDIAN) {
            self.object(Rule::Unpredictable, None, || {
                "big-endian operation is selected on a little-endian board".into()
            })?;
        }
        if control.difference(old).contains(Control::DCACHE) && !control.contains(Control::MMU) {
            self.object(Rule::DcacheWithoutMmu, None, || "the D-cache is turned on with the MMU off".into())?;
        }
        if (control ^ old).contains(Control::MMU) {
            self.check_mmu_switch(bus, control.contains(Control::MMU))?;
        }
        self.cp15.control = control;
        if control != old {
            self.forget_shortcuts();
            self.sample(bus);
        }
        Ok(())
    }

    /// Register c7. Operations on one line name it by modified virtual address or by index.
    fn cache_operation(&mut self, bus: &mut dyn Bus, selector: Selector, value: u32) -> Outcome {
        match (selector.1, selector.2) {
            (0, 4) => {
                self.drain();
                self.waiting = true;
                self.leave_loop();
            }
            (5, 0) => self.icache.invalidate_all(),
            (6, 0) => self.dcache.invalidate_all(),
            (7, 0) => {
                self.icache.invalidate_all();
                self.dcache.invalidate_all();
            }
            (5, 1) => self.icache.invalidate_address(value),
            (6, 1) => self.dcache.invalidate_address(value),
            (operation @ (10 | 14), by @ (1 | 2)) => {
                let line = if by == 1 { self.dcache.find(value) } else { self.dcache.at_index(value) };
                if let Some(line) = line {
                    self.clean(bus, line);
                    if operation == 14 {
                        self.dcache.invalidate(line);
                    }
                }
            }
            (10, 4) => self.drain(),
            (13, 1) => self.prefetch_line(bus, value)?,
            _ => self.no_such_register(selector)?,
        }
        Ok(())
    }

    fn no_such_register(&mut self, (crn, crm, opcode): Selector) -> Outcome {
        self.object(Rule::Unpredictable, None, || {
            format!("CP15 c{crn}, c{crm}, {opcode} is not an ARM920T operation")
        })
    }
}
