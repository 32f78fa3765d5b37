//! Multiplication. ARMv4 calls C and V meaningless afterwards; the ARM9TDMI leaves them alone.

use crate::bits::bit;
use crate::decode::{Instruction, Op};
use crate::outcome::Outcome;
use crate::{Bus, Cpu, timing};

pub fn short(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let multiplier = cpu.registers.get(instruction.rs);
    let mut result = cpu.registers.get(instruction.rm).wrapping_mul(multiplier);
    if instruction.op == (Op::Multiply { accumulate: true }) {
        result = result.wrapping_add(cpu.registers.get(instruction.rn));
    }
    finish(cpu, instruction, result, result == 0);
    cpu.spend(timing::MULTIPLY + significant_bytes(multiplier, true));
    Ok(())
}

pub fn long(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let Op::MultiplyLong { signed, accumulate } = instruction.op else { unreachable!("picked for this") };
    let widen = |value: u32| if signed { value as i32 as u64 } else { u64::from(value) };
    let multiplier = cpu.registers.get(instruction.rs);
    let mut result = widen(cpu.registers.get(instruction.rm)).wrapping_mul(widen(multiplier));
    if accumulate {
        let [high, low] =
            [instruction.rd, instruction.rn].map(|register| u64::from(cpu.registers.get(register)));
        result = result.wrapping_add(high << 32 | low);
    }
    cpu.registers.set(instruction.rn, result as u32);
    finish(cpu, instruction, (result >> 32) as u32, result == 0);
    cpu.spend(timing::MULTIPLY_LONG + significant_bytes(multiplier, signed));
    Ok(())
}

/// Stores the result's top word and sets the flags.
fn finish(cpu: &mut Cpu, instruction: &Instruction, top: u32, zero: bool) {
    let registers = &mut cpu.registers;
    registers.set(instruction.rd, top);
    if instruction.s {
        registers.set_flags(bit(top, 31), zero, registers.carry(), registers.overflow());
    }
}

/// The multiplier works a byte at a time, and stops when only sign bits are left.
fn significant_bytes(multiplier: u32, signed: bool) -> u32 {
    let magnitude = if signed && bit(multiplier, 31) { !multiplier } else { multiplier };
    4 - (magnitude | 1).leading_zeros() / 8
}
