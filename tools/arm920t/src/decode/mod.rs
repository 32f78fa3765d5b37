//! Decoding: pure functions from either instruction set to one [`Instruction`] type.

mod arm;
mod thumb;

use crate::Width;
use crate::registers::{LR, PC};
pub use arm::decode as arm;
pub use thumb::decode as thumb;

/// Whether an ARM word, or with `is_thumb` a halfword, is an instruction only of architectures after ARMv4T.
pub fn is_newer(code: u32, is_thumb: bool) -> bool {
    matches!(if is_thumb { thumb(code) } else { arm(code) }.flaw, Some(Flaw::Blx | Flaw::Later))
}

/// The condition code that always passes.
pub const ALWAYS: u8 = 14;

/// The data-processing operations, in the order of their opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Alu { And, Eor, Sub, Rsb, Add, Adc, Sbc, Rsc, Tst, Teq, Cmp, Cmn, Orr, Mov, Bic, Mvn }

impl Alu {
    pub const ALL: [Alu; 16] = {
        use Alu::*;
        [And, Eor, Sub, Rsb, Add, Adc, Sbc, Rsc, Tst, Teq, Cmp, Cmn, Orr, Mov, Bic, Mvn]
    };

    /// Whether it only sets flags.
    pub const fn is_test(self) -> bool {
        matches!(self, Alu::Tst | Alu::Teq | Alu::Cmp | Alu::Cmn)
    }
}

/// The barrel shifter's operations, in the order of their codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

impl Shift {
    const ALL: [Shift; 4] = [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror];
}

/// The second operand, or a transfer's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// `immediate`.
    Immediate,
    /// `immediate`, whose top bit is also the shifter's carry.
    RotatedImmediate,
    /// `rm`.
    Register,
    /// `rm` shifted by `immediate`, which is 1 to 32.
    Shifted(Shift),
    /// `rm` rotated right by one bit, through the carry.
    Extended,
    /// `rm` shifted by the low byte of `rs`.
    ShiftedByRegister(Shift),
}

/// What a single load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Word,
    Byte,
    Half,
    SignedByte,
    SignedHalf,
}

impl Size {
    pub const ALL: [Size; 5] = [Size::Word, Size::Byte, Size::Half, Size::SignedByte, Size::SignedHalf];

    pub const fn width(self) -> Width {
        match self {
            Size::Word => Width::Word,
            Size::Half | Size::SignedHalf => Width::Half,
            Size::Byte | Size::SignedByte => Width::Byte,
        }
    }
}

/// The operation, with the fields of [`Instruction`] that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// `rd = rn OP operand`.
    Alu(Alu),
    /// `rd = rm * rs (+ rn)`.
    Multiply {
        accumulate: bool,
    },
    /// `rd:rn (+)= rm * rs`.
    MultiplyLong {
        signed: bool,
        accumulate: bool,
    },
    /// `rd = [rn, operand]`.
    Load(Size),
    /// `[rn, operand] = rd`.
    Store(Size),
    /// Thumb's `rd = [word-aligned PC + immediate]`.
    LoadLiteral,
    /// Thumb's `rd = word-aligned PC + immediate`.
    Address,
    /// Loads the registers listed in `immediate` from `rn`.
    LoadMultiple,
    /// Stores the registers listed in `immediate` at `rn`.
    StoreMultiple,
    /// `rd = [rn]`, then `[rn] = rm`.
    Swap(Size),
    /// Jumps by `immediate`.
    Branch,
    /// Calls, in ARM state.
    BranchLink,
    /// The second half of a Thumb call. The first is an addition to PC, into LR.
    BranchLinkSuffix,
    /// Jumps to `rm`, whose low bit picks the instruction set.
    BranchExchange,
    /// `rd = CPSR` or `SPSR`.
    ReadStatus {
        saved: bool,
    },
    /// Writes `operand` to the bytes of CPSR or SPSR that the bits of `rn` select.
    WriteStatus {
        saved: bool,
    },
    /// `rd = CP15 register (rn, rm, opcode rs)`.
    ReadCp15,
    /// `CP15 register (rn, rm, opcode rs) = rd`.
    WriteCp15,
    SoftwareInterrupt,
    Undefined,
}

/// Something wrong with an encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// `BLX`, the commonest sign of code built for a later architecture.
    Blx,
    /// Any other instruction that later architectures define.
    Later,
    /// PC is used where it may not be.
    UsesPc,
    /// Two results go to one register.
    SameRegister,
    /// A load or store multiple lists no register.
    EmptyList,
}

/// One instruction of either set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    pub condition: u8,
    pub rd: u8,
    pub rn: u8,
    pub rm: u8,
    pub rs: u8,
    pub operand: Operand,
    pub immediate: u32,
    /// Sets the flags; for a transfer, the `^` or `T` form.
    pub s: bool,
    /// The offset applies before the transfer.
    pub before: bool,
    /// The offset is added, not subtracted.
    pub up: bool,
    /// The base register is updated.
    pub write_back: bool,
    pub flaw: Option<Flaw>,
}

impl Instruction {
    const fn new(op: Op) -> Self {
        Instruction {
            op,
            condition: ALWAYS,
            rd: 0,
            rn: 0,
            rm: 0,
            rs: 0,
            operand: Operand::Immediate,
            immediate: 0,
            s: false,
            before: true,
            up: true,
            write_back: false,
            flaw: None,
        }
    }

    /// An undefined instruction that a later architecture gives a meaning.
    const fn later(flaw: Flaw) -> Self {
        Instruction { flaw: Some(flaw), ..Instruction::new(Op::Undefined) }
    }

    fn flawed_if(self, condition: bool, flaw: Flaw) -> Self {
        Instruction { flaw: self.flaw.or(condition.then_some(flaw)), ..self }
    }

    /// Sets the operand to `rm` under a shift as both instruction sets encode it, where 0 has other meanings.
    fn shifted(self, shift: Shift, amount: u32) -> Self {
        let (operand, immediate) = match (shift, amount) {
            (Shift::Lsl, 0) => (Operand::Register, 0),
            (Shift::Ror, 0) => (Operand::Extended, 0),
            (_, 0) => (Operand::Shifted(shift), 32),
            _ => (Operand::Shifted(shift), amount),
        };
        Instruction { operand, immediate, ..self }
    }

    /// The registers that must be ready when it starts, one bit each.
    pub fn reads(&self) -> u16 {
        let [rd, rn, rm, rs] = [self.rd, self.rn, self.rm, self.rs].map(|register| 1u16 << register);
        let operand = match self.operand {
            Operand::Immediate | Operand::RotatedImmediate => 0,
            Operand::ShiftedByRegister(_) => rm | rs,
            _ => rm,
        };
        match self.op {
            Op::Alu(Alu::Mov | Alu::Mvn) | Op::WriteStatus { .. } => operand,
            Op::Alu(_) | Op::Load(_) => rn | operand,
            Op::Store(_) => rd | rn | operand,
            Op::Multiply { .. } | Op::MultiplyLong { .. } => rm | rs,
            Op::LoadMultiple => rn,
            // Only the first register is stored in the first cycle.
            Op::StoreMultiple => rn | (self.immediate & self.immediate.wrapping_neg()) as u16,
            Op::Swap(_) => rn | rm,
            Op::BranchExchange => rm,
            Op::BranchLinkSuffix => 1 << LR,
            Op::WriteCp15 => rd,
            _ => 0,
        }
    }

    /// Bit n is set if the condition passes when the flags NZCV, read as a number, are n.
    pub fn passes(&self) -> u16 {
        const N: u16 = 0xFF00;
        const Z: u16 = 0xF0F0;
        const C: u16 = 0xCCCC;
        const V: u16 = 0xAAAA;
        const EVEN_CONDITIONS: [u16; 8] = [Z, C, N, V, C & !Z, !(N ^ V), !Z & !(N ^ V), !0];
        let passes = EVEN_CONDITIONS[usize::from(self.condition >> 1)];
        if self.condition & 1 == 0 { passes } else { !passes }
    }

    /// Whether any of the given registers is PC.
    fn any_pc(registers: &[u8]) -> bool {
        registers.contains(&PC)
    }
}
