//! The registers that an exception handler or a crash report is given.

use stepstone_hal::cpu;

/// The registers of the code that took an exception. When the handler returns, that code goes on from them.
///
/// Anyone may read them. Changing them is `unsafe`, because the compiler has built that code on their values.
#[repr(C)]
pub struct Frame {
    pub(crate) r: [u32; 13],
    pub(crate) sp: u32,
    pub(crate) lr: u32,
    pub(crate) pc: u32,
    pub(crate) cpsr: u32,
}

impl Frame {
    /// Not public, and there is no `Clone`: assigning a whole frame would change the registers too.
    pub(crate) const EMPTY: Self = Self { r: [0; 13], sp: 0, lr: 0, pc: 0, cpsr: 0 };

    /// r0 to r12.
    pub fn registers(&self) -> &[u32; 13] {
        &self.r
    }

    /// The stack pointer.
    pub fn sp(&self) -> u32 {
        self.sp
    }

    /// The link register.
    pub fn lr(&self) -> u32 {
        self.lr
    }

    /// The instruction that faulted, or the one after a software interrupt.
    pub fn pc(&self) -> u32 {
        self.pc
    }

    /// The status register.
    pub fn cpsr(&self) -> u32 {
        self.cpsr
    }

    /// Whether the code was Thumb rather than ARM.
    pub fn is_thumb(&self) -> bool {
        self.cpsr & cpu::THUMB != 0
    }

    /// r0 to r12, to change.
    ///
    /// # Safety
    /// The interrupted code must expect the change, as an `asm!` block does for its outputs.
    pub unsafe fn registers_mut(&mut self) -> &mut [u32; 13] {
        &mut self.r
    }

    /// Resumes at `pc` with this status register.
    ///
    /// # Safety
    /// The code there must be ready for the registers, the stack and the mode that it gets.
    pub unsafe fn resume_at(&mut self, pc: u32, cpsr: u32) {
        (self.pc, self.cpsr) = (pc, cpsr);
    }

    /// Resumes after the instruction that faulted, rather than trying it again.
    ///
    /// # Safety
    /// The interrupted code must be right without that instruction, or the handler must have done its work.
    pub unsafe fn skip_instruction(&mut self) {
        self.pc += if self.is_thumb() { 2 } else { 4 };
    }
}
