//! Overrides the exceptions and some nested interrupt sources, and carries on after each.

#![no_std]
#![no_main]

use core::arch::asm;
use stepstone_rt::hal::interrupt::enable;
use stepstone_rt::hal::peripherals::UartUnit;
use stepstone_rt::hal::{cpu, eint::Trigger, uart::Uart};
use stepstone_rt::{Frame, Interrupt, Peripherals, entry, exception, interrupt, print, println};

#[entry]
fn main(Peripherals { pins, .. }: Peripherals) {
    println!("thumb {:?} arm {:?}", thumb(), arm());
    for pin in [pins.gpg5, pins.gpg6, pins.gpg11] {
        enable(pin.into_interrupt(Trigger::Both).unwrap());
    }
    enable(Interrupt::UART0_RX);
    println!("ready");
}

macro_rules! trap_three_ways {
    () => {{
        let (mut doubled, skipped, loaded);
        doubled = 21u32;
        // SAFETY: the handlers below change only r0.
        unsafe {
            asm!("svc #0", inout("r0") doubled);
            asm!("udf #0", out("r0") skipped);
            asm!("ldr r0, [r0]", inout("r0") 12u32 => loaded);
        }
        (doubled, skipped, loaded)
    }};
}

#[inline(never)]
fn thumb() -> (u32, u32, u32) {
    trap_three_ways!()
}

#[inline(never)]
#[instruction_set(arm::a32)]
fn arm() -> (u32, u32, u32) {
    trap_three_ways!()
}

#[exception]
fn SoftwareInterrupt(frame: &mut Frame) {
    // SAFETY: only this program's `asm!` blocks take this exception, and r0 is their output.
    unsafe { frame.registers_mut()[0] *= 2 };
}

#[exception]
fn UndefinedInstruction(frame: &mut Frame) {
    let width = if frame.is_thumb() { 16 } else { 32 };
    // SAFETY: only this program's `asm!` blocks take this exception, and r0 is their output.
    unsafe {
        frame.registers_mut()[0] = width;
        frame.skip_instruction();
    }
}

#[exception]
fn DataAbort(frame: &mut Frame) {
    // SAFETY: only this program's `asm!` blocks take this exception, and r0 is their output.
    unsafe {
        frame.registers_mut()[0] = cpu::fault_address() + 1;
        frame.skip_instruction();
    }
}

#[interrupt]
fn EINT13() {
    print!("[K3]");
}

#[interrupt]
fn EINT14() {
    print!("[K4]");
}

#[interrupt]
fn EINT19() {
    print!("[K6]");
}

#[interrupt]
fn UART0_RX() {
    // SAFETY: nothing else reads the console.
    let mut console = Uart::attach(unsafe { UartUnit::steal(0) });
    while let Some(byte) = console.try_read() {
        console.write_byte(byte.to_ascii_uppercase());
    }
}
