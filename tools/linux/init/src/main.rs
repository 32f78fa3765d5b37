//! The first and only process of the reference kernel, in its initramfs or in a root file system.
//!
//! It logs `init: running`, does the jobs that `jobs=A,B,...` on the kernel's command line names,
//! and then echoes the console. The jobs are listed in docs/emulators.md.

#![no_std]
#![no_main]

/// Writes a line to the kernel's log, which reaches the UART even where its interrupts do not work.
macro_rules! log {
    ($($words:tt)*) => {{
        // Level 2 is printed even under `quiet`.
        let mut line = $crate::Line::try_from("<2>init: ").unwrap_or_default();
        let _ = ufmt::uwriteln!(line, $($words)*);
        // The log limits the rate of each open file, so each line gets its own.
        let _ = $crate::File::open(c"/dev/kmsg").and_then(|log| log.write(line.as_bytes()));
    }};
}

mod flash;
mod system;

use core::arch::naked_asm;
use core::ffi::{CStr, c_char};
use system::{Error, File};

type Line = heapless::String<200>;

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

/// `stack` is as the kernel left it: the argument count, the arguments, then the environment.
unsafe extern "C" fn main(stack: *const *const c_char) -> ! {
    // SAFETY: both lists hold C strings, last as long as the process, and end with a null pointer.
    let jobs = unsafe {
        let environment = stack.add(stack.read() as usize + 2);
        (0..)
            .map(|index| environment.add(index).read())
            .take_while(|variable| !variable.is_null())
            .find_map(|variable| CStr::from_ptr(variable).to_str().ok()?.strip_prefix("jobs="))
    };
    if let Err(Error(call, number)) = run(jobs.unwrap_or_default()) {
        log!("failed: {}, error {}", call, number);
    }
    system::sleep()
}

fn run(jobs: &str) -> Result<(), Error> {
    // A kernel without devtmpfs, such as the vendor's, needs a root that brings its own devices.
    let _ = system::mount(c"devtmpfs", c"/dev");
    log!("running");
    for job in jobs.split_terminator(',') {
        match job.split_once(':').unwrap_or((job, "")) {
            ("keep", text) => keep(text)?,
            ("read", length) => flash::read(length.parse().unwrap_or(0))?,
            ("confirm", _) => flash::confirm()?,
            _ => log!("failed: no job is called {}", job),
        }
    }
    echo()
}

/// Shows what `/kept` holds or, if it is new, writes `text` to it and reboots.
fn keep(text: &str) -> Result<(), Error> {
    let file = File::open(c"/kept")?;
    let mut buffer = [0; 100];
    let kept = file.read(&mut buffer)?;
    if kept.is_empty() {
        file.write(text.as_bytes())?;
        log!("wrote /kept");
        return system::reboot();
    }
    log!("/kept holds {}", str::from_utf8(kept).unwrap_or("damaged text"));
    Ok(())
}

/// Answers each line through the serial driver, which needs the UART's interrupts both ways.
fn echo() -> Result<(), Error> {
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
    log!("failed: panic");
    system::sleep()
}
