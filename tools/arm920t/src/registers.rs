//! The general registers, their banks and the status registers.

use crate::bits::bit;

pub const SP: u8 = 13;
pub const LR: u8 = 14;
pub const PC: u8 = 15;

/// Status register bits.
pub const THUMB: u32 = 1 << 5;
pub const FIQ_MASKED: u32 = 1 << 6;
pub const IRQ_MASKED: u32 = 1 << 7;
pub const MODE_BITS: u32 = 0x1F;
const FLAGS_SHIFT: u32 = 28;
/// The bits that an ARMv4T status register has.
pub const STATUS_BITS: u32 = 0xF000_00FF;

/// A processor mode, with its code in the status register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    User = 0x10,
    Fiq = 0x11,
    Irq = 0x12,
    Supervisor = 0x13,
    Abort = 0x17,
    Undefined = 0x1B,
    System = 0x1F,
}

const BANKS: usize = 6;

impl Mode {
    /// The mode in a status word. The top mode bit is wired to 1, since the core has no 26-bit modes.
    pub fn of(status: u32) -> Option<Mode> {
        use Mode::*;
        let code = status & MODE_BITS | 0x10;
        [Supervisor, Irq, User, System, Abort, Undefined, Fiq].into_iter().find(|&mode| mode as u32 == code)
    }

    fn bank(self) -> usize {
        match self {
            Mode::User | Mode::System => 0,
            Mode::Fiq => 1,
            Mode::Irq => 2,
            Mode::Supervisor => 3,
            Mode::Abort => 4,
            Mode::Undefined => 5,
        }
    }
}

#[derive(Clone)]
pub struct Registers {
    /// The current mode's view. While an instruction runs, r15 is its address plus two instructions.
    current: [u32; 16],
    /// N, Z, C and V in bits 3 to 0.
    pub flags: u32,
    /// The Thumb bit and interrupt masks, in their places.
    control: u32,
    mode: Mode,
    /// SP and LR of each bank; those of the current one are out of date.
    stack_and_link: [[u32; 2]; BANKS],
    /// r8-r12 of FIQ mode, or of the other modes while in FIQ mode.
    other_high: [u32; 5],
    saved_status: [u32; BANKS],
    /// What every SP holds after reset.
    unset_sp: u32,
}

impl Registers {
    /// The state after reset, with noise where the architecture promises nothing.
    pub fn new(noise: &mut fastrand::Rng) -> Self {
        /// Stack pointers start far from any memory, so that one in use can be told from one never set.
        const NOWHERE: u32 = 0xEB00_0000;
        let unset_sp = NOWHERE | noise.u32(..1 << 24) & !7;
        let mut current = [0; 16].map(|_| noise.u32(..));
        current[usize::from(SP)] = unset_sp;
        Registers {
            current,
            flags: noise.u32(..16),
            control: IRQ_MASKED | FIQ_MASKED,
            mode: Mode::Supervisor,
            stack_and_link: [0; BANKS].map(|_| [unset_sp, noise.u32(..)]),
            other_high: [0; 5].map(|_| noise.u32(..)),
            saved_status: [0; BANKS].map(|_| noise.u32(..) & STATUS_BITS),
            unset_sp,
        }
    }

    #[inline]
    pub fn get(&self, register: u8) -> u32 {
        self.current[usize::from(register & 15)]
    }

    #[inline]
    pub fn set(&mut self, register: u8, value: u32) {
        self.current[usize::from(register & 15)] = value;
    }

    #[inline]
    pub fn carry(&self) -> bool {
        bit(self.flags, 1)
    }

    #[inline]
    pub fn overflow(&self) -> bool {
        bit(self.flags, 0)
    }

    #[inline]
    pub fn set_flags(&mut self, negative: bool, zero: bool, carry: bool, overflow: bool) {
        self.flags =
            u32::from(negative) << 3 | u32::from(zero) << 2 | u32::from(carry) << 1 | u32::from(overflow);
    }

    #[inline]
    pub fn thumb(&self) -> bool {
        self.control & THUMB != 0
    }

    pub fn set_thumb(&mut self, thumb: bool) {
        self.control = self.control & !THUMB | if thumb { THUMB } else { 0 };
    }

    /// The size of an instruction in the current state.
    #[inline]
    pub fn instruction_size(&self) -> u32 {
        if self.thumb() { 2 } else { 4 }
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode
    }

    #[inline]
    pub fn status(&self) -> u32 {
        self.flags << FLAGS_SHIFT | self.control | self.mode as u32
    }

    /// Sets the CPSR. Mode bits that name no mode leave the mode as it is.
    pub fn set_status(&mut self, status: u32) {
        self.flags = status >> FLAGS_SHIFT;
        self.control = status & (THUMB | FIQ_MASKED | IRQ_MASKED);
        self.switch_to(Mode::of(status).unwrap_or(self.mode));
    }

    /// The SPSR, which user and system mode lack.
    pub fn saved_status(&mut self) -> Option<&mut u32> {
        let bank = self.mode.bank();
        (bank != 0).then(|| &mut self.saved_status[bank])
    }

    pub fn switch_to(&mut self, mode: Mode) {
        if mode == self.mode {
            return;
        }
        let (high, stack_and_link) = self.current[8..15].split_at_mut(5);
        self.stack_and_link[self.mode.bank()].copy_from_slice(stack_and_link);
        stack_and_link.copy_from_slice(&self.stack_and_link[mode.bank()]);
        if mode == Mode::Fiq || self.mode == Mode::Fiq {
            high.swap_with_slice(&mut self.other_high);
        }
        self.mode = mode;
    }

    /// Whether `address` is on a stack whose pointer still has about its reset value.
    #[inline]
    pub fn is_unset_stack(&self, address: u32) -> bool {
        const LARGEST_FRAME: u32 = 0x1_0000;
        [address, self.get(SP)].iter().all(|near| near.abs_diff(self.unset_sp) < LARGEST_FRAME)
    }
}
