//! Leaving the runtime for someone else's code.

use stepstone_boot::{board, mmu};
use stepstone_formats::program::CHAINED_ENTRY;
use stepstone_hal::{cpu, interrupt, time, timer};

/// Leaves nothing running that could surprise the next program.
fn quiesce() -> u32 {
    let masks = cpu::mask_interrupts();
    timer::reset_all();
    interrupt::reset();
    masks
}

/// Runs the `before_kernel` hook, and enters a kernel by the ARM Linux boot protocol.
///
/// Text still in the UART's FIFO goes on draining; this does not wait for it.
///
/// # Safety
/// `entry` must be a kernel's first instruction and `tags` its ATAGs or device tree. No DMA may be running.
pub unsafe fn start_kernel(machine: u32, tags: usize, entry: usize) -> ! {
    unsafe extern "C" {
        safe fn before_kernel();
    }
    before_kernel();
    quiesce();
    // SAFETY: the caller's promise.
    unsafe { cpu::jump(0, machine, tags as u32, entry) }
}

/// Starts another program on the runtime, whose flat image is already at its run address. The clocks, the
/// console's UART and the watchdog go on as they are.
///
/// # Safety
/// A whole and checked flat image must lie at `run_address`, clear of this program. No DMA may be running.
pub unsafe fn chain(run_address: usize) -> ! {
    quiesce();
    // SAFETY: the caller's promise.
    unsafe { cpu::jump(0, 0, 0, run_address + CHAINED_ENTRY) }
}

/// Calls a stand-alone program, with the machine as a kernel would find it, and returns its result.
///
/// If it returns, the MMU, the mode stacks, the console's UART and the clock are set up afresh. The
/// other timers are then stopped and the other interrupts masked, so start those again.
///
/// # Safety
/// `entry` must be code, with bit 0 set if it is Thumb. If it returns, it must have left our memory alone.
pub unsafe fn call(entry: usize, r0: u32, r1: u32) -> u32 {
    unsafe extern "C" {
        fn stepstone_call(r0: u32, r1: u32, entry: usize) -> u32;
    }
    board::console().flush();
    let masks = quiesce();
    // SAFETY: the caller's promise; `stepstone_call` returns with interrupts masked and the MMU off.
    unsafe {
        let result = stepstone_call(r0, r1, entry);
        mmu::start();
        board::start_console();
        interrupt::reset();
        time::start();
        cpu::restore_interrupts(masks);
        result
    }
}
