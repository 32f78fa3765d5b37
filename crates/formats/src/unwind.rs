//! Backtraces from the ARM exception-handling tables (`.ARM.exidx`).
//!
//! Frame pointers cannot do this job: ARM code keeps its in r11 and Thumb code in r7, compilers
//! disagree on what they point at, and leaf functions have none. The table instead has an entry for
//! each function, with a few byte codes that undo its prologue.

use core::ops::Range;

/// A crash report starts with this. A line for each frame follows, such as `  #0 0x30060f12`.
pub const REPORT_START: &str = "*** crash: ";

/// A crash report ends with this, then the image's checksum in hexadecimal: 0 if it came from an ELF file.
pub const REPORT_END: &str = "*** end of report, build ";

/// r0 to r15. Bit 0 of r15 is set for Thumb code, as it is in a return address.
pub type Registers = [u32; 16];

/// Reads the aligned word that holds an address, if it is safe to.
pub type Memory<'a> = &'a dyn Fn(u32) -> Option<u32>;

const SP: usize = 13;
const LR: usize = 14;
const PC: usize = 15;
const CANNOT_UNWIND: u32 = 1;
const INLINE: u32 = 1 << 31;
const FINISH: u32 = 0xB0;

/// The address of the current instruction, then one inside the call that each caller is making.
pub struct Backtrace<'a> {
    registers: Registers,
    table: Range<u32>,
    memory: Memory<'a>,
    depth: u32,
}

impl<'a> Backtrace<'a> {
    /// Starts from the given registers, with the table at `table`.
    pub fn new(registers: Registers, table: Range<u32>, memory: Memory<'a>) -> Self {
        Self { registers, table, memory, depth: 0 }
    }

    /// A return address may be the first of the next function, so callers are looked up just before it.
    fn address(&self) -> u32 {
        (self.registers[PC] & !1).wrapping_sub(if self.depth > 1 { 2 } else { 0 })
    }

    /// Changes the registers to the caller's.
    fn step(&mut self) -> Option<()> {
        let (innermost, before) = (self.depth == 1, self.registers);
        let undone =
            !(innermost && self.is_at_push()) && self.undo_prologue().is_some() && self.follows_call();
        if !undone {
            // Only the innermost function can be without its frame: before its prologue, or at a wild address.
            self.registers = before;
            self.registers[PC] = before[LR];
            return (innermost && self.follows_call()).then_some(());
        }
        (innermost || self.registers[SP] > before[SP]).then_some(())
    }

    fn halfword(&self, address: u32) -> Option<u32> {
        Some((self.memory)(address)? >> (8 * (address & 2)) & 0xFFFF)
    }

    /// Whether the next instruction saves the link register, as it is when the stack has just overflowed.
    fn is_at_push(&self) -> bool {
        let pc = self.registers[PC];
        match pc & 1 {
            1 => self.halfword(pc).is_some_and(|code| code & 0xFF00 == 0xB500),
            _ => (self.memory)(pc).is_some_and(|code| code & 0xFFFF_4000 == 0xE92D_4000),
        }
    }

    /// Whether the instruction before the PC is a call: BL, or a BX with the link register set by hand.
    fn follows_call(&self) -> bool {
        let pc = self.registers[PC];
        match pc & 1 {
            1 => self
                .halfword(pc.wrapping_sub(2))
                .is_some_and(|code| code >= 0xF800 || code & 0xFF87 == 0x4700),
            _ => (self.memory)(pc.wrapping_sub(4))
                .is_some_and(|code| code >> 24 & 0xF == 0xB || code & 0x0FFF_FFF0 == 0x012F_FF10),
        }
    }

    /// Follows the table's 31-bit offset at `address`.
    fn target(&self, address: u32) -> Option<u32> {
        Some(address.wrapping_add_signed(((self.memory)(address)? << 1) as i32 >> 1))
    }

    /// The byte codes of the function around the PC.
    fn codes(&self) -> Option<Codes<'a>> {
        // The linker sorts the table only within each section, and the loader has two that hold code.
        let (mut entry, mut nearest) = (None, 0);
        let mut candidate = self.table.start;
        while candidate < self.table.end {
            let start = self.target(candidate)? & !1;
            if (nearest..=self.address()).contains(&start) {
                (entry, nearest) = (Some(candidate), start);
            }
            candidate += 8;
        }
        let entry = entry?;
        let at = match (self.memory)(entry + 4)? {
            CANNOT_UNWIND => return None,
            word if word & INLINE != 0 => entry + 4,
            _ => self.target(entry + 4)?,
        };
        let word = (self.memory)(at)?;
        let (skipped, more_words) = match word >> 24 {
            0x80 => (1, 0),
            0x81 | 0x82 => (2, word >> 16 & 0xFF),
            _ => return None,
        };
        Some(Codes { bytes: at + skipped..at + 4 + 4 * more_words, memory: self.memory })
    }

    fn undo_prologue(&mut self) -> Option<()> {
        let mut codes = self.codes()?;
        let mut popped = 0;
        loop {
            let code = codes.next();
            let sp = self.registers[SP];
            let mut pop = 0;
            match code {
                0x00..=0x3F => self.registers[SP] = sp.wrapping_add(4 * code + 4),
                0x40..=0x7F => self.registers[SP] = sp.wrapping_sub(4 * (code - 0x40) + 4),
                0x80..=0x8F => pop = (code & 0xF) << 12 | codes.next() << 4,
                0x90..=0x9F => self.registers[SP] = self.registers[code as usize & 0xF],
                0xA0..=0xAF => pop = ((2 << (code & 7)) - 1) << 4 | (code & 8) << 11,
                0xB1 => pop = codes.next() & 0xF,
                0xB2 => self.registers[SP] = sp.wrapping_add(0x204).wrapping_add(codes.number() << 2),
                FINISH => break,
                _ => return None,
            }
            popped |= pop;
            for index in (0..16).filter(|index| pop >> index & 1 != 0) {
                let value = (self.memory)(self.registers[SP])?;
                self.registers[SP] = self.registers[SP].wrapping_add(4);
                self.registers[index] = value;
            }
        }
        if popped & 1 << PC == 0 {
            self.registers[PC] = self.registers[LR];
        }
        Some(())
    }
}

impl Iterator for Backtrace<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        if self.depth > 0 {
            self.step()?;
        }
        self.depth += 1;
        Some(self.address())
    }
}

/// An entry's byte codes, which start at the top of each word.
struct Codes<'a> {
    bytes: Range<u32>,
    memory: Memory<'a>,
}

impl Codes<'_> {
    fn next(&mut self) -> u32 {
        let byte = |at| Some((self.memory)(at)? >> (24 - 8 * (at & 3)) & 0xFF);
        self.bytes.next().and_then(byte).unwrap_or(FINISH)
    }

    /// A number in groups of seven bits, lowest first.
    fn number(&mut self) -> u32 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.next();
            number |= (byte & 0x7F) << shift;
            shift += 7;
            if byte < 0x80 || shift > 21 {
                return number;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_tables_and_stacks_never_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let shapes = [0xFF, 0x8000_00FF, 0x80FF_FFFF, 0x8101_FFFF, 0xFFFF_FFFF];
            let words: Vec<u32> = (0..64).map(|_| random.u32(..) & shapes[random.usize(..5)]).collect();
            let memory = |address: u32| words.get(address as usize / 4).copied();
            let registers = core::array::from_fn(|_| random.u32(..300));
            let first = Backtrace::new(registers, 0..64, &memory).take(100).collect::<Vec<_>>()[0];
            assert_eq!(first, registers[PC] & !1);
        }
    }
}
