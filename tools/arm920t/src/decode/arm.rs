//! The ARM instruction set.

use super::{Alu, Flaw, Instruction, Op, Operand, Shift, Size};
use crate::bits::{bit, bits, signed};
use crate::registers::PC;

/// The condition code that ARMv5 took over for unconditional instructions.
const NEVER: u8 = 15;

/// Decodes one ARM instruction.
pub fn decode(word: u32) -> Instruction {
    let condition = bits(word, 31, 28) as u8;
    let group = bits(word, 27, 25);
    if condition == NEVER {
        return Instruction::later(if group == 0b101 { Flaw::Blx } else { Flaw::Later });
    }
    // A test that sets no flags would do nothing, so those encodings hold other instructions.
    let miscellaneous = bits(word, 24, 23) == 0b10 && !bit(word, 20);
    let instruction = match group {
        0b000 if bits(word, 7, 4) == 0b1001 => multiply_or_swap(word),
        0b000 if bit(word, 7) && bit(word, 4) => halfword_transfer(word),
        0b000 | 0b001 if miscellaneous => status_or_exchange(word),
        0b000 | 0b001 => data_processing(word),
        // One pattern stays undefined in every architecture. The rest became ARMv6's media instructions.
        0b011 if word & 0x01F0_00F0 == 0x01F0_00F0 => Instruction::new(Op::Undefined),
        0b011 if bit(word, 4) => Instruction::later(Flaw::Later),
        0b010 | 0b011 => word_transfer(word),
        0b100 => multiple(word),
        0b101 => {
            let op = if bit(word, 24) { Op::BranchLink } else { Op::Branch };
            Instruction { immediate: signed(word, 24) << 2, ..Instruction::new(op) }
        }
        0b111 if bit(word, 24) => Instruction::new(Op::SoftwareInterrupt),
        0b111 if bit(word, 4) && bits(word, 11, 8) == 15 => {
            let op = if bit(word, 20) { Op::ReadCp15 } else { Op::WriteCp15 };
            Instruction { rs: bits(word, 7, 5) as u8, ..fields(op, word) }
        }
        _ => Instruction::new(Op::Undefined),
    };
    Instruction { condition, ..instruction }
}

/// An instruction with the four register fields in their usual places.
fn fields(op: Op, word: u32) -> Instruction {
    let [rn, rd, rs, rm] = [16, 12, 8, 0].map(|low| bits(word, low + 3, low) as u8);
    Instruction { rn, rd, rs, rm, ..Instruction::new(op) }
}

fn shift(word: u32) -> Shift {
    Shift::ALL[bits(word, 6, 5) as usize]
}

/// Adds the second operand of a data-processing instruction.
fn with_operand(instruction: Instruction, word: u32) -> Instruction {
    if bit(word, 25) {
        let rotation = 2 * bits(word, 11, 8);
        let operand = if rotation == 0 { Operand::Immediate } else { Operand::RotatedImmediate };
        Instruction { operand, immediate: bits(word, 7, 0).rotate_right(rotation), ..instruction }
    } else if bit(word, 4) {
        let Instruction { rd, rn, rm, rs, .. } = instruction;
        Instruction { operand: Operand::ShiftedByRegister(shift(word)), ..instruction }
            .flawed_if(Instruction::any_pc(&[rd, rn, rm, rs]), Flaw::UsesPc)
    } else {
        instruction.shifted(shift(word), bits(word, 11, 7))
    }
}

fn data_processing(word: u32) -> Instruction {
    let op = Op::Alu(Alu::ALL[bits(word, 24, 21) as usize]);
    with_operand(Instruction { s: bit(word, 20), ..fields(op, word) }, word)
}

fn status_or_exchange(word: u32) -> Instruction {
    let saved = bit(word, 22);
    let write = bit(word, 21);
    match (bit(word, 25), bits(word, 7, 4)) {
        (true, _) | (false, 0) if write => with_operand(fields(Op::WriteStatus { saved }, word), word),
        (false, 0) => {
            let instruction = fields(Op::ReadStatus { saved }, word);
            instruction.flawed_if(instruction.rd == PC, Flaw::UsesPc)
        }
        (false, 1) if write && !saved => fields(Op::BranchExchange, word),
        (false, 3) if write && !saved => Instruction::later(Flaw::Blx),
        _ => Instruction::later(Flaw::Later),
    }
}

fn multiply_or_swap(word: u32) -> Instruction {
    let accumulate = bit(word, 21);
    let op = match bits(word, 24, 20) {
        0b00000..=0b00011 => Op::Multiply { accumulate },
        0b01000..=0b01111 => Op::MultiplyLong { signed: bit(word, 22), accumulate },
        0b10000 => Op::Swap(Size::Word),
        0b10100 => Op::Swap(Size::Byte),
        _ => return Instruction::later(Flaw::Later),
    };
    let instruction @ Instruction { rd, rn, rm, rs, .. } = fields(op, word);
    let instruction = instruction.flawed_if(Instruction::any_pc(&[rd, rn, rm, rs]), Flaw::UsesPc);
    match op {
        Op::Swap(_) => instruction,
        // Multiplications keep their destination where others keep the first operand.
        _ => Instruction { rd: rn, rn: rd, s: bit(word, 20), ..instruction }
            .flawed_if(matches!(op, Op::MultiplyLong { .. }) && rd == rn, Flaw::SameRegister),
    }
}

/// The parts that all single loads and stores share.
fn transfer(size: Size, word: u32) -> Instruction {
    let load = bit(word, 20);
    let before = bit(word, 24);
    let write_back = !before || bit(word, 21);
    let instruction @ Instruction { rd, rn, .. } =
        fields(if load { Op::Load(size) } else { Op::Store(size) }, word);
    Instruction { before, up: bit(word, 23), write_back, s: !before && bit(word, 21), ..instruction }
        .flawed_if(write_back && rn == PC || size != Size::Word && rd == PC, Flaw::UsesPc)
        .flawed_if(write_back && load && rn == rd, Flaw::SameRegister)
}

fn word_transfer(word: u32) -> Instruction {
    let instruction = transfer(if bit(word, 22) { Size::Byte } else { Size::Word }, word);
    if bit(word, 25) {
        instruction.shifted(shift(word), bits(word, 11, 7)).flawed_if(instruction.rm == PC, Flaw::UsesPc)
    } else {
        Instruction { immediate: bits(word, 11, 0), ..instruction }
    }
}

fn halfword_transfer(word: u32) -> Instruction {
    let size = match (bits(word, 6, 5), bit(word, 20)) {
        (1, _) => Size::Half,
        (2, true) => Size::SignedByte,
        (3, true) => Size::SignedHalf,
        // LDRD and STRD.
        _ => return Instruction::later(Flaw::Later),
    };
    let instruction = transfer(size, word);
    // Only words and bytes have a form that acts as user mode.
    let instruction = instruction.flawed_if(instruction.s, Flaw::Later);
    if bit(word, 22) {
        Instruction { immediate: bits(word, 11, 8) << 4 | bits(word, 3, 0), ..instruction }
    } else {
        Instruction { operand: Operand::Register, ..instruction }
            .flawed_if(instruction.rm == PC, Flaw::UsesPc)
    }
}

fn multiple(word: u32) -> Instruction {
    let load = bit(word, 20);
    let list = bits(word, 15, 0);
    let write_back = bit(word, 21);
    let instruction = fields(if load { Op::LoadMultiple } else { Op::StoreMultiple }, word);
    let (before, up, s) = (bit(word, 24), bit(word, 23), bit(word, 22));
    Instruction { immediate: list, before, up, s, write_back, ..instruction }
        .flawed_if(list == 0, Flaw::EmptyList)
        .flawed_if(instruction.rn == PC, Flaw::UsesPc)
        .flawed_if(load && write_back && bit(list, instruction.rn.into()), Flaw::SameRegister)
}
