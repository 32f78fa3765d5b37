//! Crash reports: printed at once, and kept in SDRAM for whoever runs after the next warm reset.

use crate::console;
use crate::frame::Frame;
use core::convert::Infallible;
use core::sync::atomic::{Ordering, compiler_fence};
use stepstone_boot::{symbol, symbols};
use stepstone_formats::program;
use stepstone_formats::unwind::{self, Registers};
use stepstone_hal::{cpu, interrupt, timer};
use ufmt::{uWrite, uwrite};

/// The longest backtrace.
const MAX_FRAMES: usize = 32;

/// What went wrong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// An instruction that the ARM920T does not have.
    UndefinedInstruction,
    /// A software interrupt without a handler.
    SoftwareInterrupt,
    /// A jump to where there is no memory.
    PrefetchAbort,
    /// A load or store that the MMU refused.
    DataAbort,
}

/// The text of the last report, at an address that all programs share.
#[repr(C)]
struct Record {
    /// The `program::Checksum` of the rest: SDRAM holds noise after power-on.
    checksum: u32,
    length: u32,
    text: [u8; 2044],
}

impl Record {
    /// # Safety
    /// No other reference to the record may be in use.
    unsafe fn get() -> &'static mut Self {
        // SAFETY: `link.ld` sets a page aside, and any bytes are a valid `Record`.
        unsafe { &mut *(symbol!(__kept_page) as *mut Self) }
    }

    fn sum(&self) -> u32 {
        // SAFETY: the words after `checksum`.
        let words = unsafe { core::slice::from_raw_parts((self as *const Self).cast::<u32>().add(1), 512) };
        program::Checksum::START.with(words, |&word| word).value()
    }

    fn put(&mut self, text: &str) {
        console::write_polled(text.as_bytes());
        for byte in text.bytes() {
            if let Some(slot) = self.text.get_mut(self.length as usize) {
                *slot = if byte.is_ascii() { byte } else { b'?' };
                self.length += 1;
            }
        }
    }

    /// Prints a label and eight hex digits.
    fn put_word(&mut self, label: &str, word: u32) {
        self.put(label);
        let digits: [u8; 8] =
            core::array::from_fn(|n| b"0123456789abcdef"[(word >> (28 - 4 * n) & 0xF) as usize]);
        // SAFETY: ASCII digits.
        self.put(unsafe { str::from_utf8_unchecked(&digits) });
    }
}

impl uWrite for Record {
    type Error = Infallible;

    fn write_str(&mut self, text: &str) -> Result<(), Infallible> {
        self.put(text);
        Ok(())
    }
}

#[cfg(feature = "panic-text")]
impl core::fmt::Write for Record {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.put(text);
        Ok(())
    }
}

/// The report of a crash before the last warm reset, in this program or another. It is given only once.
pub fn take_last() -> Option<&'static str> {
    stepstone_hal::critical_section::with(|_| {
        // SAFETY: the only other user is a crash, after which this program never goes on.
        let record = unsafe { Record::get() };
        let text = record.text.get(..record.length as usize)?;
        if record.checksum != record.sum() || !text.is_ascii() {
            return None;
        }
        record.checksum = !record.checksum;
        cpu::flush_range(symbol!(__kept_page), 4);
        // SAFETY: checked to be ASCII.
        Some(unsafe { str::from_utf8_unchecked(text) })
    })
}

/// Reports an exception as the default handlers do, and stops.
pub fn report(cause: Cause, frame: &Frame) -> ! {
    let (status, address) = (cpu::fault_status(), cpu::fault_address());
    let record = begin();
    record.put(match cause {
        Cause::UndefinedInstruction => "undefined instruction",
        Cause::SoftwareInterrupt => "software interrupt without a handler",
        Cause::PrefetchAbort => "prefetch abort: no code",
        Cause::DataAbort => "data abort: ",
    });
    if cause == Cause::DataAbort {
        record.put(explain(status, address as usize));
        record.put_word(", address 0x", address);
    }
    finish(record, frame)
}

fn explain(status: u32, address: usize) -> &'static str {
    const ALIGNMENT: u32 = 0b0001;
    if status & 0b1101 == ALIGNMENT {
        "unaligned access"
    } else if address < 0x10_0000 {
        "null pointer"
    } else if (symbol!(__ram_start)..symbol!(__main_stack_start)).contains(&address) {
        "stack overflow"
    } else {
        "nothing is mapped"
    }
}

#[panic_handler]
fn panic(_info: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn stepstone_capture(frame: &mut Frame);
    }
    let mut frame = Frame::EMPTY;
    stepstone_capture(&mut frame);
    let record = begin();
    record.put("panic");
    #[cfg(feature = "panic-text")]
    {
        if let Some(place) = _info.location() {
            let Ok(()) = uwrite!(record, " in {}:{}", place.file(), place.line());
        }
        // Only a `Display` of the program's own can fail, and the rest of the report still helps.
        core::fmt::write(record, format_args!(": {}", _info.message())).ok();
    }
    finish(record, &frame)
}

fn begin() -> &'static mut Record {
    static mut CRASHING: bool = false;
    cpu::mask_interrupts();
    // SAFETY: interrupts are masked for good, and a crash within a crash never returns to the first.
    let (again, record) = unsafe { ((&raw mut CRASHING).replace(true), Record::get()) };
    compiler_fence(Ordering::SeqCst);
    if again {
        record.put("\n*** and again while reporting");
        stop(record);
    }
    record.length = 0;
    record.put("\n");
    record.put(unwind::REPORT_START);
    record
}

fn finish(record: &mut Record, frame: &Frame) -> ! {
    record.put_word(" at pc 0x", frame.pc);
    let mut registers: Registers = [0; 16];
    registers[..13].copy_from_slice(&frame.r);
    registers[13..].copy_from_slice(&[frame.sp, frame.lr, frame.pc | u32::from(frame.is_thumb())]);

    const NAMES: &str = " r0  r1  r2  r3  r4  r5  r6  r7  r8  r9 r10 r11 r12  sp  lr ";
    for (index, &value) in registers[..15].iter().enumerate() {
        record.put(if index % 4 == 0 { "\n  " } else { "  " });
        record.put_word(NAMES.get(4 * index..4 * index + 4).unwrap_or_default(), value);
    }
    record.put_word(" cpsr ", frame.cpsr);

    if !crate::TERSE {
        let table = symbol!(__unwind_start) as u32..symbol!(__unwind_end) as u32;
        for (depth, address) in
            unwind::Backtrace::new(registers, table, &read_word).take(MAX_FRAMES).enumerate()
        {
            let Ok(()) = uwrite!(record, "\n  #{}", depth);
            record.put_word(" 0x", address);
        }
    }
    stop(record)
}

/// A word of the image or of a stack. Anything else might fault.
fn read_word(address: u32) -> Option<u32> {
    let address = address as usize & !3;
    let in_image = (symbol!(__text_start)..symbol!(__image_end)).contains(&address);
    let in_stack = symbols::stacks().iter().any(|stack| (stack.start..stack.end).contains(&address));
    // SAFETY: aligned, and mapped.
    (in_image || in_stack).then(|| unsafe { (address as *const u32).read_volatile() })
}

fn stop(record: &mut Record) -> ! {
    unsafe extern "C" {
        safe fn after_crash();
    }
    record.put("\n");
    record.put_word(unwind::REPORT_END, symbols::header().checksum);
    record.put("\n");
    record.checksum = record.sum();
    cpu::sync_caches();
    stepstone_boot::board::console().flush();
    after_crash();
    timer::reset_all();
    interrupt::reset();
    crate::idle()
}
