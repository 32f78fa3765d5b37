//! The ARM920T itself: interrupt masks, caches and the MMU.

use bitflags::bitflags;

/// Bytes in a cache line.
pub const CACHE_LINE: usize = 32;

/// The status register's I and F bits.
pub const INTERRUPTS_MASKED: u32 = 0xC0;

/// The status register's T bit.
pub const THUMB: u32 = 0x20;

/// A processor mode, as in the low five bits of the status register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Mode {
    /// Fast interrupt.
    Fiq = 0x11,
    /// Interrupt.
    Irq = 0x12,
    /// Reset and software interrupt.
    Supervisor = 0x13,
    /// Prefetch or data abort.
    Abort = 0x17,
    /// Undefined instruction.
    Undefined = 0x1B,
    /// Privileged, on the user registers: where `main` runs.
    System = 0x1F,
}

bitflags! {
    /// The control register, c1 of coprocessor 15.
    #[derive(Clone, Copy)]
    pub struct Control: u32 {
        /// Translate addresses.
        const MMU = 1 << 0;
        /// Abort on an unaligned access rather than return rotated data.
        const ALIGNMENT_CHECK = 1 << 1;
        /// The data cache, which works only with the MMU.
        const DATA_CACHE = 1 << 2;
        /// The instruction cache.
        const INSTRUCTION_CACHE = 1 << 12;
        /// Take exceptions at 0xFFFF0000.
        const HIGH_VECTORS = 1 << 13;
        /// Replace the oldest cache line rather than any. A line that is fetched ahead then lasts until its use.
        const ROUND_ROBIN = 1 << 14;
        /// Run the core on FCLK rather than on the bus clock.
        const ASYNCHRONOUS = 3 << 30;
        /// What [`enable_mmu`] turns on and [`jump`] turns off.
        const RUNNING = Self::MMU.bits() | Self::ALIGNMENT_CHECK.bits() | Self::DATA_CACHE.bits()
            | Self::HIGH_VECTORS.bits() | Self::ROUND_ROBIN.bits();
    }
}

#[cfg(target_os = "none")]
core::arch::global_asm!(
    include_str!("cpu.s"),
    masked = const INTERRUPTS_MASKED,
    supervisor = const Mode::Supervisor as u32,
    line = const CACHE_LINE,
    running = const Control::RUNNING.bits(),
);

unsafe extern "C" {
    /// Masks IRQ and FIQ, and returns the masks as they were.
    #[link_name = "stepstone_mask_interrupts"]
    pub safe fn mask_interrupts() -> u32;

    /// Sets the masks to what [`mask_interrupts`] returned; 0 lets both in.
    ///
    /// # Safety
    /// Must not end a critical section that is still in use.
    #[link_name = "stepstone_restore_interrupts"]
    pub fn restore_interrupts(masks: u32);

    /// Stops the core until an interrupt is requested, even inside a critical section.
    #[link_name = "stepstone_wait_for_interrupt"]
    pub safe fn wait_for_interrupt();

    /// Writes the whole data cache to memory and empties both caches: needed before running copied code.
    #[link_name = "stepstone_sync_caches"]
    pub safe fn sync_caches();

    /// Writes a range's cache lines to memory and drops them: needed around DMA.
    #[link_name = "stepstone_flush_range"]
    pub safe fn flush_range(address: usize, length: usize);

    /// Turns on [`Control::RUNNING`].
    ///
    /// # Safety
    /// The MMU must be off, and `table` a 16 KiB-aligned table that maps the running code to itself.
    #[link_name = "stepstone_enable_mmu"]
    pub fn enable_mmu(table: *const u32);

    /// Jumps to `entry` in supervisor mode with interrupts masked, caches clean, and MMU and data cache off.
    ///
    /// # Safety
    /// `entry` must be code, with bit 0 set if it is Thumb. It takes over the machine.
    #[link_name = "stepstone_jump"]
    pub fn jump(r0: u32, r1: u32, r2: u32, entry: usize) -> !;

    /// Why the last data abort happened.
    #[link_name = "stepstone_fault_status"]
    pub safe fn fault_status() -> u32;

    /// The address that the last data abort tried to reach.
    #[link_name = "stepstone_fault_address"]
    pub safe fn fault_address() -> u32;
}

struct SingleCore;
critical_section::set_impl!(SingleCore);

// SAFETY: there is one core, so nothing else runs while both kinds of interrupt are masked.
unsafe impl critical_section::Impl for SingleCore {
    unsafe fn acquire() -> u32 {
        mask_interrupts()
    }

    unsafe fn release(masks: u32) {
        // SAFETY: `critical_section` releases in the reverse order of acquiring.
        unsafe { restore_interrupts(masks) }
    }
}
