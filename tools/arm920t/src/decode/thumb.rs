//! The Thumb instruction set, each instruction as the ARM instruction that it abbreviates.

use super::{ALWAYS, Alu, Flaw, Instruction, Op, Operand, Shift, Size};
use crate::bits::{bit, bits, signed};
use crate::registers::{LR, PC, SP};

/// Decodes the Thumb instruction in the low half of `half`.
pub fn decode(half: u32) -> Instruction {
    let [r0, r3, r6, r8] = [0, 3, 6, 8].map(|low| bits(half, low + 2, low) as u8);
    let (imm5, imm8) = (bits(half, 10, 6), bits(half, 7, 0));
    let load = bit(half, 11);
    match bits(half, 15, 11) {
        code @ 0b00000..=0b00010 => register(Alu::Mov, r0, 0, r3).shifted(Shift::ALL[code as usize], imm5),
        0b00011 => {
            let op = if bit(half, 9) { Alu::Sub } else { Alu::Add };
            if bit(half, 10) { immediate(op, r0, r3, r6.into()) } else { register(op, r0, r3, r6) }
        }
        0b00100 => immediate(Alu::Mov, r8, 0, imm8),
        0b00101 => immediate(Alu::Cmp, 0, r8, imm8),
        0b00110 => immediate(Alu::Add, r8, r8, imm8),
        0b00111 => immediate(Alu::Sub, r8, r8, imm8),
        0b01000 if bit(half, 10) => high_registers(half),
        0b01000 => data_processing(bits(half, 9, 6), r0, r3),
        0b01001 => Instruction { rd: r8, immediate: imm8 * 4, ..Instruction::new(Op::LoadLiteral) },
        0b01010 | 0b01011 => {
            const OPS: [Op; 8] = [
                Op::Store(Size::Word),
                Op::Store(Size::Half),
                Op::Store(Size::Byte),
                Op::Load(Size::SignedByte),
                Op::Load(Size::Word),
                Op::Load(Size::Half),
                Op::Load(Size::Byte),
                Op::Load(Size::SignedHalf),
            ];
            let instruction = Instruction::new(OPS[bits(half, 11, 9) as usize]);
            Instruction { rd: r0, rn: r3, rm: r6, operand: Operand::Register, ..instruction }
        }
        0b01100 | 0b01101 => transfer(load, Size::Word, r0, r3, imm5),
        0b01110 | 0b01111 => transfer(load, Size::Byte, r0, r3, imm5),
        0b10000 | 0b10001 => transfer(load, Size::Half, r0, r3, imm5),
        0b10010 | 0b10011 => transfer(load, Size::Word, r8, SP, imm8),
        0b10100 => Instruction { rd: r8, immediate: imm8 * 4, ..Instruction::new(Op::Address) },
        0b10101 => keeping_flags(immediate(Alu::Add, r8, SP, imm8 * 4)),
        0b10110 | 0b10111 => stack(half),
        0b11000 | 0b11001 => {
            Instruction { write_back: !(load && bit(imm8, r8.into())), ..multiple(load, r8, imm8) }
        }
        0b11010 | 0b11011 => match bits(half, 11, 8) as u8 {
            ALWAYS => Instruction::new(Op::Undefined),
            15 => Instruction::new(Op::SoftwareInterrupt),
            condition => {
                Instruction { condition, immediate: signed(half, 8) << 1, ..Instruction::new(Op::Branch) }
            }
        },
        0b11100 => Instruction { immediate: signed(half, 11) << 1, ..Instruction::new(Op::Branch) },
        0b11101 => Instruction::later(Flaw::Blx),
        0b11110 => keeping_flags(immediate(Alu::Add, LR, PC, signed(half, 11) << 12)),
        _ => Instruction { immediate: bits(half, 10, 0) << 1, ..Instruction::new(Op::BranchLinkSuffix) },
    }
}

fn immediate(op: Alu, rd: u8, rn: u8, immediate: u32) -> Instruction {
    Instruction { rd, rn, immediate, s: true, ..Instruction::new(Op::Alu(op)) }
}

fn register(op: Alu, rd: u8, rn: u8, rm: u8) -> Instruction {
    Instruction { rm, operand: Operand::Register, ..immediate(op, rd, rn, 0) }
}

fn keeping_flags(instruction: Instruction) -> Instruction {
    Instruction { s: false, ..instruction }
}

fn data_processing(code: u32, rd: u8, rm: u8) -> Instruction {
    let shift = |shift| Instruction {
        operand: Operand::ShiftedByRegister(shift),
        rs: rm,
        ..register(Alu::Mov, rd, 0, rd)
    };
    match code {
        2 => shift(Shift::Lsl),
        3 => shift(Shift::Lsr),
        4 => shift(Shift::Asr),
        7 => shift(Shift::Ror),
        9 => immediate(Alu::Rsb, rd, rm, 0),
        13 => Instruction { rd, rm, rs: rd, s: true, ..Instruction::new(Op::Multiply { accumulate: false }) },
        // The others have the opcode of their ARM namesake.
        _ => register(Alu::ALL[code as usize], rd, rd, rm),
    }
}

fn high_registers(half: u32) -> Instruction {
    let rd = (bits(half, 7, 7) << 3 | bits(half, 2, 0)) as u8;
    let rm = bits(half, 6, 3) as u8;
    match bits(half, 9, 8) {
        0 => keeping_flags(register(Alu::Add, rd, rd, rm)),
        1 => register(Alu::Cmp, 0, rd, rm),
        2 => keeping_flags(register(Alu::Mov, rd, 0, rm)),
        _ if bit(half, 7) => Instruction::later(Flaw::Blx),
        _ => Instruction { rm, ..Instruction::new(Op::BranchExchange) },
    }
}

/// A load or store whose offset counts in units of its size.
fn transfer(load: bool, size: Size, rd: u8, rn: u8, offset: u32) -> Instruction {
    let op = if load { Op::Load(size) } else { Op::Store(size) };
    Instruction { rd, rn, immediate: offset * size.width().bytes(), ..Instruction::new(op) }
}

/// An increment-after transfer with write-back.
fn multiple(load: bool, rn: u8, list: u32) -> Instruction {
    let op = if load { Op::LoadMultiple } else { Op::StoreMultiple };
    Instruction { rn, immediate: list, before: false, write_back: true, ..Instruction::new(op) }
        .flawed_if(list == 0, Flaw::EmptyList)
}

fn stack(half: u32) -> Instruction {
    let list = |extra: u8| bits(half, 7, 0) | bits(half, 8, 8) << extra;
    match bits(half, 11, 8) {
        0b0000 => {
            let op = if bit(half, 7) { Alu::Sub } else { Alu::Add };
            keeping_flags(immediate(op, SP, SP, bits(half, 6, 0) * 4))
        }
        0b0100 | 0b0101 => Instruction { before: true, up: false, ..multiple(false, SP, list(LR)) },
        0b1100 | 0b1101 => multiple(true, SP, list(PC)),
        _ => Instruction::later(Flaw::Later),
    }
}
