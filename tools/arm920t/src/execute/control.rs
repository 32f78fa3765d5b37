//! Branches, the status registers and transfers to CP15.

use super::shifter::{self, ANY};
use crate::bits::bit;
use crate::cp15::Selector;
use crate::decode::{Instruction, Op};
use crate::outcome::{Exception, Outcome, Trap};
use crate::registers::{LR, Mode, PC, STATUS_BITS, THUMB};
use crate::{Bus, Cpu, Rule, Width, timing};

impl Cpu {
    /// Continues at `target` in the current instruction set.
    #[inline]
    pub(super) fn jump(&mut self, target: u32, cycles: u32) {
        self.pc = target & !(self.registers.instruction_size() - 1);
        self.spend(cycles);
    }

    /// Objects if `target` is marked for the other instruction set, which only `BX` would honour.
    #[inline]
    pub(super) fn check_same_state(&mut self, target: u32) -> Outcome {
        let thumb = self.registers.thumb();
        if bit(target, 0) == thumb {
            return Ok(());
        }
        let (wanted, kept) = if thumb { ("ARM", "Thumb") } else { ("Thumb", "ARM") };
        self.object(Rule::NoInterworking, Some(target), || {
            format!("a jump to the {wanted} address {target:#010x} stays in {kept} state")
        })
    }
}

pub fn branch(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    cpu.pc = cpu.registers.get(PC).wrapping_add(instruction.immediate);
    cpu.spend(timing::REFILL);
    Ok(())
}

/// How programs stop. Nothing but the clock changes while it runs from the cache, so that is all that is done.
pub fn branch_to_itself(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    branch(cpu, instruction, bus)?;
    if cpu.icache.quick_read(cpu.pc, Width::Half).is_some() {
        cpu.spin();
    }
    Ok(())
}

pub fn branch_link(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    cpu.registers.set(LR, cpu.pc);
    branch(cpu, instruction, bus)
}

pub fn branch_link_suffix(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let target = cpu.registers.get(LR).wrapping_add(instruction.immediate);
    cpu.registers.set(LR, cpu.pc | 1);
    cpu.jump(target, timing::REFILL);
    Ok(())
}

pub fn branch_exchange(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let target = cpu.registers.get(instruction.rm);
    if target & 3 == 2 {
        cpu.object(Rule::Unpredictable, Some(target), || {
            format!("BX to {target:#010x}, which is neither an ARM nor a Thumb address")
        })?;
    }
    if bit(target, 0) != cpu.registers.thumb() {
        cpu.registers.set_thumb(bit(target, 0));
        cpu.leave_loop();
    }
    cpu.jump(target, timing::REFILL);
    Ok(())
}

pub fn read_status(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let saved = instruction.op == Op::ReadStatus { saved: true };
    let status = if saved { cpu.saved_status()? } else { cpu.registers.status() };
    cpu.registers.set(instruction.rd, status);
    Ok(())
}

pub fn write_status(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    const FLAGS_FIELD: u8 = 0b1000;
    let (value, _) = shifter::operand::<ANY>(cpu, instruction);
    let fields =
        if cpu.registers.mode() == Mode::User { instruction.rn & FLAGS_FIELD } else { instruction.rn };
    let mask = u32::from_le_bytes([0, 1, 2, 3].map(|field| if bit(fields.into(), field) { 0xFF } else { 0 }));
    let merge = |old: u32| (old & !mask | value & mask) & STATUS_BITS;

    if instruction.op == (Op::WriteStatus { saved: true }) {
        let status = merge(cpu.saved_status()?);
        if let Some(saved) = cpu.registers.saved_status() {
            *saved = status;
        }
    } else {
        let status = merge(cpu.registers.status());
        cpu.check_mode(status)?;
        if status & THUMB != 0 {
            cpu.object(Rule::Unpredictable, None, || "MSR sets the Thumb bit".into())?;
        }
        cpu.set_status(status & !THUMB);
    }
    if instruction.rn != FLAGS_FIELD {
        cpu.spend(timing::WRITE_STATUS);
    }
    Ok(())
}

pub fn read_cp15(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let selector = selector(cpu, instruction)?;
    let value = cpu.read_cp15(selector)?;
    if instruction.rd == PC {
        cpu.registers.flags = value >> 28;
    } else {
        cpu.registers.set(instruction.rd, value);
    }
    cpu.spend(timing::COPROCESSOR);
    Ok(())
}

pub fn write_cp15(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let selector = selector(cpu, instruction)?;
    cpu.write_cp15(bus, selector, cpu.stored_value(instruction.rd))?;
    cpu.spend(timing::COPROCESSOR);
    Ok(())
}

fn selector(cpu: &Cpu, instruction: &Instruction) -> Outcome<Selector> {
    match cpu.registers.mode() {
        Mode::User => Err(Trap::Exception(Exception::Undefined)),
        _ => Ok((instruction.rn, instruction.rm, instruction.rs)),
    }
}
