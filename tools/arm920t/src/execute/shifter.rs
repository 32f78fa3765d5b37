//! The barrel shifter.

use crate::bits::bit;
use crate::decode::{Instruction, Operand, Shift};
use crate::{Cpu, timing};

/// The operand forms that handlers are specialised for. Any other goes by the name `ANY`.
const FORMS: [Operand; 5] = [
    Operand::Immediate,
    Operand::Register,
    Operand::Shifted(Shift::Lsl),
    Operand::Shifted(Shift::Lsr),
    Operand::Shifted(Shift::Asr),
];
pub const ANY: usize = FORMS.len();

/// The `FORM` parameter of the handler for `operand`.
pub fn form(operand: Operand) -> usize {
    FORMS.iter().position(|&form| form == operand).unwrap_or(ANY)
}

/// The second operand and the shifter's carry.
#[inline(always)]
pub fn operand<const FORM: usize>(cpu: &mut Cpu, instruction: &Instruction) -> (u32, bool) {
    let carry = cpu.registers.carry();
    let rm = cpu.registers.get(instruction.rm);
    match FORMS.get(FORM).copied().unwrap_or(instruction.operand) {
        Operand::Immediate => (instruction.immediate, carry),
        Operand::RotatedImmediate => (instruction.immediate, bit(instruction.immediate, 31)),
        Operand::Register => (rm, carry),
        Operand::Shifted(kind) => shift(kind, rm, instruction.immediate),
        Operand::Extended => (u32::from(carry) << 31 | rm >> 1, bit(rm, 0)),
        Operand::ShiftedByRegister(kind) => {
            cpu.spend(timing::REGISTER_SHIFT);
            match cpu.registers.get(instruction.rs) & 0xFF {
                0 => (rm, carry),
                amount if kind == Shift::Ror => shift(kind, rm, amount),
                // By 33 places, every bit has left the value and the carry.
                amount => shift(kind, rm, amount.min(33)),
            }
        }
    }
}

/// Shifts by at least one place, in 64 bits so that the last bit out is kept.
#[inline(always)]
fn shift(kind: Shift, value: u32, amount: u32) -> (u32, bool) {
    let right = |wide: u64| ((wide >> 1) as u32, wide & 1 != 0);
    match kind {
        Shift::Lsl => {
            let wide = u64::from(value) << amount;
            (wide as u32, wide >> 32 & 1 != 0)
        }
        Shift::Lsr => right(u64::from(value) << 1 >> amount),
        Shift::Asr => right((i64::from(value as i32) << 1 >> amount) as u64),
        Shift::Ror => {
            let result = value.rotate_right(amount);
            (result, bit(result, 31))
        }
    }
}
