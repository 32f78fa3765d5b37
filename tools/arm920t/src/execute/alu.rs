//! Data processing.

use super::Handler;
use super::shifter::{self, ANY};
use crate::bits::bit;
use crate::decode::{Alu, Instruction, Op};
use crate::outcome::Outcome;
use crate::registers::{LR, PC};
use crate::{Bus, Cpu, timing};

pub fn handler(op: Alu, instruction: &Instruction) -> Handler {
    const fn forms<const OP: usize, const S: bool>() -> [Handler; ANY + 1] {
        [
            run::<OP, S, 0>,
            run::<OP, S, 1>,
            run::<OP, S, 2>,
            run::<OP, S, 3>,
            run::<OP, S, 4>,
            run::<OP, S, ANY>,
        ]
    }
    macro_rules! table {
        ($($op:literal)*) => { [$([forms::<$op, false>(), forms::<$op, true>()]),*] };
    }
    static TABLE: [[[Handler; ANY + 1]; 2]; 16] = table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

    if instruction.rd == PC && !op.is_test() {
        return write_pc;
    }
    TABLE[op as usize][usize::from(instruction.s)][shifter::form(instruction.operand)]
}

fn run<const OP: usize, const S: bool, const FORM: usize>(
    cpu: &mut Cpu,
    instruction: &Instruction,
    _: &mut dyn Bus,
) -> Outcome {
    let op = const { Alu::ALL[OP] };
    let (result, carry, overflow) = compute::<FORM>(cpu, op, instruction);
    if S {
        cpu.registers.set_flags(bit(result, 31), result == 0, carry, overflow);
    }
    if !op.is_test() {
        cpu.registers.set(instruction.rd, result);
    }
    Ok(())
}

/// A computed jump or, with the S bit, a return from an exception.
fn write_pc(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    let Op::Alu(op) = instruction.op else { unreachable!("picked for data processing") };
    let (target, ..) = compute::<ANY>(cpu, op, instruction);
    if instruction.s {
        let status = cpu.status_to_restore()?;
        cpu.set_status(status);
    } else if !cpu.registers.thumb() || op == Alu::Mov && instruction.rm == LR {
        // Thumb jump tables hold even addresses, so there only a return is suspect.
        cpu.check_same_state(target)?;
    }
    cpu.jump(target, timing::REFILL);
    Ok(())
}

pub fn address(cpu: &mut Cpu, instruction: &Instruction, _: &mut dyn Bus) -> Outcome {
    cpu.registers.set(instruction.rd, (cpu.registers.get(PC) & !3).wrapping_add(instruction.immediate));
    Ok(())
}

/// The result, carry and overflow.
#[inline(always)]
fn compute<const FORM: usize>(cpu: &mut Cpu, op: Alu, instruction: &Instruction) -> (u32, bool, bool) {
    let (b, shifter_carry) = shifter::operand::<FORM>(cpu, instruction);
    let a = cpu.registers.get(instruction.rn);
    let carry = cpu.registers.carry();
    let logical = |result| (result, shifter_carry, cpu.registers.overflow());
    match op {
        Alu::And | Alu::Tst => logical(a & b),
        Alu::Eor | Alu::Teq => logical(a ^ b),
        Alu::Orr => logical(a | b),
        Alu::Bic => logical(a & !b),
        Alu::Mov => logical(b),
        Alu::Mvn => logical(!b),
        Alu::Add | Alu::Cmn => add(a, b, false),
        Alu::Adc => add(a, b, carry),
        Alu::Sub | Alu::Cmp => add(a, !b, true),
        Alu::Sbc => add(a, !b, carry),
        Alu::Rsb => add(b, !a, true),
        Alu::Rsc => add(b, !a, carry),
    }
}

#[inline(always)]
fn add(a: u32, b: u32, carry: bool) -> (u32, bool, bool) {
    let wide = u64::from(a) + u64::from(b) + u64::from(carry);
    let result = wide as u32;
    (result, wide >> 32 != 0, bit((a ^ result) & (b ^ result), 31))
}
