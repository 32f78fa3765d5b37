//! The only process in the reference kernel's initramfs: it logs `init: running` and then echoes the console.
//!
//! It is a few KB, so the benchmark's boots are all kernel, and it is heard on MAME, where a shell is not.

#![no_std]
#![no_main]

mod system;

use core::arch::naked_asm;
use core::convert::Infallible;
use system::{Failed, File};

/// Touches each page of the stack from ARM code first: on MAME, Thumb code may not survive a page fault there.
#[unsafe(naked)]
#[unsafe(no_mangle)]
#[instruction_set(arm::a32)]
unsafe extern "C" fn _start() -> ! {
    naked_asm!(
        "mov r0, sp",
        "sub r1, sp, #{stack}",
        "2: sub sp, sp, #{page}",
        "str r0, [sp]",
        "cmp sp, r1",
        "bhi 2b",
        "mov sp, r0",
        "ldr r1, ={main}",
        "bx r1",
        ".ltorg",
        stack = const 64 << 10,
        page = const 4 << 10,
        main = sym main,
    )
}

extern "C" fn main() -> ! {
    let _ = system::mount(c"devtmpfs", c"/dev");
    log(b"<2>init: running\n");
    let Err(Failed) = echo();
    log(b"<2>init: the console failed\n");
    system::sleep()
}

/// Writes to the kernel's log, which reaches the UART even where its interrupts do not work.
/// Level 2 is printed even under `quiet`.
fn log(line: &[u8]) {
    let _ = File::open(c"/dev/kmsg").and_then(|log| log.write(line));
}

/// Answers each line through the serial driver, which needs the UART's interrupts both ways.
fn echo() -> Result<Infallible, Failed> {
    let console = File::open(c"/dev/console")?;
    console.write(b"init: console ready, type a line\n")?;
    loop {
        let mut buffer = [0; 200];
        let line = console.read(&mut buffer)?;
        console.write(b"init: you typed ")?;
        console.write(line)?;
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    log(b"<2>init: panic\n");
    system::sleep()
}
