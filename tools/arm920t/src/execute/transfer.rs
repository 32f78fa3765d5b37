//! Single loads and stores.

use super::Handler;
use super::shifter::{self, ANY};
use crate::decode::{Instruction, Op, Operand, Size};
use crate::outcome::Outcome;
use crate::registers::PC;
use crate::{Bus, Cpu, Width, timing};

pub fn handler(size: Size, instruction: &Instruction) -> Handler {
    const fn forms<const LOAD: bool, const SIZE: usize, const PLAIN: bool>() -> [Handler; 3] {
        [quick::<LOAD, SIZE, PLAIN, 0>, quick::<LOAD, SIZE, PLAIN, 1>, quick::<LOAD, SIZE, PLAIN, 2>]
    }
    macro_rules! sizes {
        ($load:literal: $($size:literal)*) => { [$([forms::<$load, $size, false>(), forms::<$load, $size, true>()]),*] };
    }
    static TABLE: [[[[Handler; 3]; 2]; 5]; 2] = [sizes!(false: 0 1 2 3 4), sizes!(true: 0 1 2 3 4)];

    let load = matches!(instruction.op, Op::Load(_));
    let plain = instruction.up && !instruction.write_back;
    match TABLE[usize::from(load)][size as usize][usize::from(plain)].get(shifter::form(instruction.operand))
    {
        Some(&handler) if instruction.rd != PC && !instruction.s => handler,
        _ => general,
    }
}

/// The address to use and the base register's next value.
#[inline(always)]
fn addresses<const PLAIN: bool, const FORM: usize>(cpu: &mut Cpu, instruction: &Instruction) -> (u32, u32) {
    let base = cpu.registers.get(instruction.rn);
    let (offset, _) = shifter::operand::<FORM>(cpu, instruction);
    let moved = if PLAIN || instruction.up { base.wrapping_add(offset) } else { base.wrapping_sub(offset) };
    (if PLAIN || instruction.before { moved } else { base }, moved)
}

/// A transfer that hits the cache. `PLAIN` is an added offset without write-back.
fn quick<const LOAD: bool, const SIZE: usize, const PLAIN: bool, const FORM: usize>(
    cpu: &mut Cpu,
    instruction: &Instruction,
    bus: &mut dyn Bus,
) -> Outcome {
    let size = const { Size::ALL[SIZE] };
    let (address, moved) = addresses::<PLAIN, FORM>(cpu, instruction);
    if LOAD {
        let Some(value) = cpu.dcache.quick_read(address, size.width()) else {
            return general(cpu, instruction, bus);
        };
        deliver(cpu, instruction.rd, size, address, value);
    } else if !cpu.dcache.quick_write(address, size.width(), cpu.registers.get(instruction.rd)) {
        return general(cpu, instruction, bus);
    }
    if !PLAIN && instruction.write_back {
        cpu.registers.set(instruction.rn, moved);
    }
    Ok(())
}

/// Any transfer.
#[inline(never)]
fn general(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let (address, moved) = match instruction.operand {
        Operand::Immediate => addresses::<false, 0>(cpu, instruction),
        _ => addresses::<false, ANY>(cpu, instruction),
    };
    let as_user = instruction.s;
    match instruction.op {
        Op::Load(size) => {
            let value = cpu.load(bus, address, size.width(), as_user)?;
            if instruction.rd == PC {
                cpu.check_same_state(value)?;
                cpu.jump(value, timing::LOAD_PC);
            } else {
                deliver(cpu, instruction.rd, size, address, value);
            }
        }
        Op::Store(size) => {
            cpu.store(bus, address, size.width(), cpu.stored_value(instruction.rd), as_user)?
        }
        _ => unreachable!("picked for loads and stores"),
    }
    if instruction.write_back {
        cpu.registers.set(instruction.rn, moved);
    }
    Ok(())
}

pub fn load_literal(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let address = (cpu.registers.get(PC) & !3).wrapping_add(instruction.immediate);
    let value = match cpu.dcache.quick_read(address, Width::Word) {
        Some(value) => value,
        None => cpu.load(bus, address, Width::Word, false)?,
    };
    deliver(cpu, instruction.rd, Size::Word, address, value);
    Ok(())
}

pub fn swap(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    let Op::Swap(size) = instruction.op else { unreachable!("picked for swaps") };
    let address = cpu.registers.get(instruction.rn);
    let old = cpu.load(bus, address, size.width(), false)?;
    cpu.store(bus, address, size.width(), cpu.registers.get(instruction.rm), false)?;
    cpu.spend(timing::SWAP);
    deliver(cpu, instruction.rd, size, address, old);
    Ok(())
}

/// Puts a loaded value in its register, and notes how soon that may be used.
#[inline(always)]
fn deliver(cpu: &mut Cpu, rd: u8, size: Size, address: u32, value: u32) {
    let value = match size {
        Size::Word => value.rotate_right(8 * (address & 3)),
        Size::Byte | Size::Half => value,
        Size::SignedByte => value as i8 as u32,
        Size::SignedHalf => value as i16 as u32,
    };
    cpu.registers.set(rd, value);
    // Anything but an aligned word passes through the rotator, a stage later.
    let late = size != Size::Word || address & 3 != 0;
    cpu.loading |= if late { 0x1_0001 } else { 1 } << rd;
}

impl Cpu {
    /// What storing `register` writes: PC is read a stage later than usual.
    #[inline]
    pub(super) fn stored_value(&self, register: u8) -> u32 {
        self.registers.get(register).wrapping_add(if register == PC { 4 } else { 0 })
    }
}
