//! Loads and stores of several registers.

use super::Handler;
use crate::bits::bit;
use crate::decode::{Instruction, Op};
use crate::outcome::Outcome;
use crate::registers::{Mode, PC};
use crate::{Bus, Cpu, Rule, Width, timing};

pub fn handler(instruction: &Instruction) -> Handler {
    let plain = !instruction.s && !bit(instruction.immediate, PC.into());
    match (instruction.op == Op::LoadMultiple, plain) {
        (true, true) => quick_load,
        (true, false) => load,
        (false, true) => quick_store,
        (false, false) => store,
    }
}

/// A load that hits the cache throughout. Otherwise it starts again, which needs only the base to be as it was.
fn quick_load(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let base = cpu.registers.get(instruction.rn);
    let (mut address, moved, count) = span(cpu, instruction);
    for register in listed(instruction.immediate) {
        let Some(word) = cpu.dcache.quick_read(address, Width::Word) else {
            cpu.registers.set(instruction.rn, base);
            return load(cpu, instruction, bus);
        };
        cpu.registers.set(register, word);
        address = address.wrapping_add(4);
    }
    write_back(cpu, instruction, moved);
    spend(cpu, count);
    await_last(cpu, instruction, count);
    Ok(())
}

/// A store that hits the cache throughout. Otherwise it starts again.
fn quick_store(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let (mut address, moved, count) = span(cpu, instruction);
    for register in listed(instruction.immediate) {
        if !cpu.dcache.quick_write(address, Width::Word, cpu.registers.get(register)) {
            return store(cpu, instruction, bus);
        }
        address = address.wrapping_add(4);
    }
    write_back(cpu, instruction, moved);
    spend(cpu, count);
    Ok(())
}

#[inline(never)]
fn load(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let list = instruction.immediate;
    let user_bank = instruction.s && !bit(list, PC.into());
    if user_bank {
        check_user_bank(cpu, instruction)?;
    }
    let (address, moved, count) = span(cpu, instruction);
    let mut words = [0; 16];
    let words = &mut words[..count];
    cpu.load_words(bus, address, words)?;

    let target = words.last().copied().filter(|_| bit(list, PC.into()));
    let status = match target {
        Some(_) if instruction.s => Some(cpu.status_to_restore()?),
        Some(target) => cpu.check_same_state(target).map(|()| None)?,
        None => None,
    };
    write_back(cpu, instruction, moved);
    in_bank(cpu, user_bank, |cpu| {
        for (register, &word) in listed(list).zip(&*words) {
            cpu.registers.set(register, word);
        }
    });
    spend(cpu, count);
    if let Some(status) = status {
        cpu.set_status(status);
    }
    match target {
        Some(target) => cpu.jump(target, timing::LOAD_PC),
        None => await_last(cpu, instruction, count),
    }
    Ok(())
}

#[inline(never)]
fn store(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    if instruction.s {
        check_user_bank(cpu, instruction)?;
    }
    let (address, moved, count) = span(cpu, instruction);
    let mut words = [0; 16];
    let words = &mut words[..count];
    in_bank(cpu, instruction.s, |cpu| {
        for (register, word) in listed(instruction.immediate).zip(&mut *words) {
            *word = cpu.stored_value(register);
        }
    });
    cpu.store_words(bus, address, words)?;
    write_back(cpu, instruction, moved);
    spend(cpu, count);
    Ok(())
}

/// The lowest address, the base register's next value and the number of words.
#[inline(always)]
fn span(cpu: &Cpu, instruction: &Instruction) -> (u32, u32, usize) {
    let count = (instruction.immediate as u16).count_ones();
    let base = cpu.registers.get(instruction.rn);
    let moved = if instruction.up { base.wrapping_add(4 * count) } else { base.wrapping_sub(4 * count) };
    let lowest = if instruction.up { base } else { moved };
    let skip = if instruction.before == instruction.up { 4 } else { 0 };
    (lowest.wrapping_add(skip), moved, count as usize)
}

/// The registers in a list, lowest first.
#[inline(always)]
fn listed(mut list: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let register = list.trailing_zeros() as u8;
        list &= list.checked_sub(1)?;
        Some(register)
    })
}

fn check_user_bank(cpu: &mut Cpu, instruction: &Instruction) -> Outcome {
    if instruction.write_back || cpu.registers.saved_status().is_none() {
        cpu.object(Rule::Unpredictable, None, || {
            "user mode's registers are transferred with write-back, or outside an exception mode".into()
        })?;
    }
    Ok(())
}

/// Runs `transfer` on user mode's registers if `user`, otherwise on the current ones.
#[inline(always)]
fn in_bank(cpu: &mut Cpu, user: bool, transfer: impl FnOnce(&mut Cpu)) {
    let mode = cpu.registers.mode();
    if user {
        cpu.registers.switch_to(Mode::User);
    }
    transfer(cpu);
    if user {
        cpu.registers.switch_to(mode);
    }
}

fn write_back(cpu: &mut Cpu, instruction: &Instruction, moved: u32) {
    if instruction.write_back {
        cpu.registers.set(instruction.rn, moved);
    }
}

/// Notes that the last register arrives late. A lone one has the instruction's second cycle to do so.
fn await_last(cpu: &mut Cpu, instruction: &Instruction, count: usize) {
    if count > 1 {
        cpu.loading = 1 << instruction.immediate.ilog2();
    }
}

fn spend(cpu: &mut Cpu, count: usize) {
    cpu.spend((count as u32).saturating_sub(1).max(timing::MULTIPLE_MINIMUM));
}
