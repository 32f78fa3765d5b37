//! What each instruction does.
//!
//! A handler is picked once, when an instruction is decoded. The common ones are compiled in a copy for each
//! operation and operand form, so that they make no further decisions while the program runs.

mod alu;
mod control;
mod multiple;
mod multiply;
mod shifter;
mod transfer;

use crate::decode::{Flaw, Instruction, Op};
use crate::outcome::{Exception, Outcome, Trap};
use crate::{Bus, Cpu, Rule};

pub type Handler = fn(&mut Cpu, &Instruction, &mut dyn Bus) -> Outcome;

/// The function that executes `instruction`.
pub fn handler(instruction: &Instruction, thumb: bool) -> Handler {
    if instruction.flaw.is_some() {
        return flawed;
    }
    match instruction.op {
        Op::Alu(op) => alu::handler(op, instruction),
        Op::Multiply { .. } => multiply::short,
        Op::MultiplyLong { .. } => multiply::long,
        Op::Load(size) | Op::Store(size) => transfer::handler(size, instruction),
        Op::LoadLiteral => transfer::load_literal,
        Op::Address => alu::address,
        Op::LoadMultiple | Op::StoreMultiple => multiple::handler(instruction),
        Op::Swap(_) => transfer::swap,
        Op::Branch if instruction.immediate as i32 == if thumb { -4 } else { -8 } => {
            control::branch_to_itself
        }
        Op::Branch => control::branch,
        Op::BranchLink => control::branch_link,
        Op::BranchLinkSuffix => control::branch_link_suffix,
        Op::BranchExchange => control::branch_exchange,
        Op::ReadStatus { .. } => control::read_status,
        Op::WriteStatus { .. } => control::write_status,
        Op::ReadCp15 => control::read_cp15,
        Op::WriteCp15 => control::write_cp15,
        Op::SoftwareInterrupt => |_, _, _| Err(Trap::Exception(Exception::SoftwareInterrupt)),
        Op::Undefined => |_, _, _| Err(Trap::Exception(Exception::Undefined)),
    }
}

fn flawed(cpu: &mut Cpu, instruction: &Instruction, bus: &mut dyn Bus) -> Outcome {
    if let Some(flaw) = instruction.flaw {
        let (rule, what) = match flaw {
            Flaw::Blx => (Rule::Armv5Instruction, "is BLX, which ARMv4T lacks"),
            Flaw::Later => {
                (Rule::Armv5Instruction, "belongs to a later architecture than ARMv4T, or is data")
            }
            Flaw::UsesPc => (Rule::Unpredictable, "uses PC where it may not"),
            Flaw::SameRegister => (Rule::Unpredictable, "writes two results to one register"),
            Flaw::EmptyList => (Rule::Unpredictable, "transfers an empty list of registers"),
        };
        let mut bytes = [0; 4];
        let size = cpu.registers.instruction_size() as usize;
        cpu.debug_read(bus, cpu.current_pc(), &mut bytes[..size]);
        let (encoding, digits) = (u32::from_le_bytes(bytes), 2 * size);
        cpu.object(rule, None, || format!("instruction 0x{encoding:0digits$x} {what}"))?;
    }
    let sound = Instruction { flaw: None, ..*instruction };
    handler(&sound, cpu.registers.thumb())(cpu, &sound, bus)
}
