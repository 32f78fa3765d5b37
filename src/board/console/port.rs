//! Ring buffers behind the UART's FIFOs.
//!
//! A timer interrupt and every wait move bytes between the two. The UART's own interrupts would do as
//! well on silicon, but MAME does not raise them.

use crate::board::watchdog;
use core::cell::Cell;
use core::mem::MaybeUninit;
use heapless::Deque;
use stepstone_hal::critical_section::{self, Mutex};
use stepstone_hal::peripherals::{TimerUnit, UartUnit};
use stepstone_hal::time::{self, Instant};
use stepstone_hal::timer::Timer;
use stepstone_hal::uart::{Baud, FIFO_BYTES, Uart, UnreachableBaud};
use stepstone_hal::{cpu, interrupt};
use stepstone_io::text::CTRL_C;
use stepstone_shell::TEXT_LIMIT;

/// The rate that the stage leaves.
const FIRST_RATE: u32 = 115_200;
/// Nobody types a second key this soon after a first.
const PASTE_GAP_MS: u32 = 3;
const LONGEST_TICK_US: u32 = 1000;
/// Start bit, data and stop bit.
const BITS_PER_BYTE: u32 = 10;

struct Port {
    uart: Uart,
    timer: Timer,
    rate: u32,
    /// How many Ctrl-Cs are in `input`.
    interrupts: u32,
    /// Ctrl-C stopped a command, and stops the rest of its script too.
    interrupted: bool,
    /// The last key was a carriage return, so a line feed now belongs to it.
    after_return: bool,
    /// Holds a whole boot log, and yet empties in a third of a second after Ctrl-C.
    output: Deque<u8, 4096>,
    /// Holds a long pasted script.
    input: Deque<u8, 65536>,
}

/// `None` until [`init`], and while [`with`] has lent it out.
static PORT: Mutex<Cell<Option<&'static mut Port>>> = Mutex::new(Cell::new(None));

/// Runs `action` with interrupts masked.
fn with<R: Default>(action: impl FnOnce(&mut Port) -> R) -> R {
    critical_section::with(|cs| {
        let Some(port) = PORT.borrow(cs).take() else { return R::default() };
        let result = action(port);
        PORT.borrow(cs).set(Some(port));
        result
    })
}

impl Port {
    fn receive(&mut self, byte: u8) {
        self.interrupts += u32::from(self.input.push_back(byte).is_ok() && byte == CTRL_C);
    }

    #[inline(never)]
    fn exchange(&mut self) {
        while !self.input.is_full()
            && let Some(byte) = self.uart.try_read()
        {
            self.receive(byte);
        }
        let uart = &mut self.uart;
        while !self.output.is_empty()
            && uart.has_room()
            && let Some(byte) = self.output.pop_front()
        {
            uart.write_byte(byte);
        }
    }

    #[inline(never)]
    fn peek(&mut self) -> Option<u8> {
        if self.input.is_empty() {
            self.exchange();
        }
        self.input.front().copied()
    }

    #[inline(never)]
    fn take(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.input.pop_front();
        self.interrupts -= u32::from(byte == CTRL_C);
        Some(byte)
    }
}

/// What a console is in the middle of, so that another program's can go on from there.
#[derive(Default)]
pub struct Backlog {
    /// The baud rate.
    pub rate: u32,
    /// Input that nobody has read, in two pieces.
    pub typed: [&'static [u8]; 2],
    /// Output that has not reached the UART, in two pieces.
    pub unsent: [&'static [u8]; 2],
}

/// Ends this program's use of the console.
pub fn backlog() -> Backlog {
    let port = critical_section::with(|cs| PORT.borrow(cs).take());
    port.map_or_else(Backlog::default, |port| Backlog {
        rate: port.rate,
        typed: port.input.as_slices().into(),
        unsent: port.output.as_slices().into(),
    })
}

#[stepstone_rt::interrupt]
fn TIMER0() {
    tick();
}

/// Takes over the UART as the stage left it, or as the program did that left `backlog`.
pub fn init(uart: UartUnit, timer: TimerUnit, backlog: Option<&Backlog>) {
    /// Not in `.bss`, since zeroing the buffers would add a third of a millisecond to every boot.
    #[unsafe(link_section = ".noinit")]
    static mut PLACE: MaybeUninit<Port> = MaybeUninit::uninit();
    // SAFETY: the tokens exist once, so this runs once, and nothing else names `PLACE`.
    let port = unsafe { (&raw mut PLACE).as_mut_unchecked() }.write(Port {
        uart: Uart::attach(uart),
        timer: Timer::new(timer),
        rate: FIRST_RATE,
        interrupts: 0,
        interrupted: false,
        after_return: false,
        output: Deque::new(),
        input: Deque::new(),
    });
    if let Some(Backlog { typed, unsent, .. }) = backlog {
        typed.iter().copied().flatten().for_each(|&byte| port.receive(byte));
        unsent.iter().copied().flatten().for_each(|&byte| _ = port.output.push_back(byte));
    }
    interrupt::enable(port.timer.interrupt());
    critical_section::with(|cs| PORT.borrow(cs).set(Some(port)));
    pace(backlog.map_or(FIRST_RATE, |backlog| backlog.rate));
}

/// Takes the console back after another program has had the UART and the timers.
pub fn restart() {
    with(|port| interrupt::enable(port.timer.interrupt()));
    // The UART made this rate before.
    let _ = set_rate(rate());
}

/// Ticks often enough that a FIFO is at most half used in between.
fn pace(rate: u32) {
    let period_us = (FIFO_BYTES as u32 / 2 * BITS_PER_BYTE * 1_000_000 / rate).min(LONGEST_TICK_US);
    with(|port| {
        port.rate = rate;
        // Every rate that the UART can make gives a period that the timer can.
        port.timer.start(period_us).ok()
    });
}

/// Moves bytes between the FIFOs and the buffers.
pub fn tick() {
    with(Port::exchange);
}

/// Sleeps until the next interrupt, which is at most a millisecond away.
pub fn sleep() {
    watchdog::feed();
    cpu::wait_for_interrupt();
    tick();
}

/// The baud rate.
pub fn rate() -> u32 {
    with(|port| port.rate)
}

/// Changes the baud rate once everything has been sent.
pub fn set_rate(rate: u32) -> Result<(), UnreachableBaud> {
    let baud = Baud::new(rate)?;
    drain();
    with(|port| port.uart.set_baud(baud));
    pace(rate);
    Ok(())
}

/// Queues bytes as they are. It waits only if the buffer is full.
pub fn write_raw(bytes: &[u8]) {
    for &byte in bytes {
        while with(|port| port.output.push_back(byte).is_err()) {
            sleep();
        }
    }
}

/// Waits until the rest of the output is in the FIFO, which empties by itself while a kernel starts.
pub fn hand_over() {
    tick();
    while with(|port| !port.output.is_empty()) {
        sleep();
    }
}

/// Waits until the last bit has left the pin.
pub fn drain() {
    hand_over();
    while with(|port| !port.uart.is_idle()) {}
}

/// Whether a byte is waiting.
pub fn has_input() -> bool {
    with(Port::peek).is_some()
}

/// Whether a key is waiting. Noise ahead of it is dropped: a break, or one low pulse of any length, reads
/// as 0 or has its top bit set. An adapter that is plugged in or has no power makes those.
pub fn has_key() -> bool {
    with(|port| {
        while port.peek().is_some_and(|byte| byte == 0 || !byte.is_ascii()) {
            port.take();
        }
        !port.input.is_empty()
    })
}

/// The next byte, if one is waiting.
fn read() -> Option<u8> {
    with(Port::take)
}

/// The next byte, if one comes in time.
pub fn read_within(milliseconds: u32) -> Option<u8> {
    if !has_input() {
        let deadline = Instant::now().plus_ms(milliseconds);
        while !has_input() && !deadline.has_passed() {
            sleep();
        }
    }
    read()
}

/// Waits for a key. CR, LF and CR LF each give one line feed.
pub fn read_key() -> u8 {
    loop {
        if let Some(key) = read_key_by(Instant::now().plus_ms(u32::MAX)) {
            return key;
        }
    }
}

/// Like [`read_key`], but gives `None` once `deadline` has passed, even if keys are still coming.
pub fn read_key_by(deadline: Instant) -> Option<u8> {
    while !deadline.has_passed() {
        let Some(byte) = read() else {
            sleep();
            continue;
        };
        let after_return = with(|port| {
            port.interrupted = false;
            core::mem::replace(&mut port.after_return, byte == b'\r')
        });
        match byte {
            // Some terminals end a line with CR NUL.
            b'\n' | 0 if after_return => {}
            b'\r' => return Some(b'\n'),
            _ => return Some(byte),
        }
    }
    None
}

/// Whether more input follows at once, as it does in a paste.
pub fn is_pasting() -> bool {
    let waiting = || with(|port| port.input.len());
    let before = waiting();
    time::delay_ms(PASTE_GAP_MS);
    waiting() > before
}

/// Whether text is waiting, or is about to. The rest of a line end does not count.
pub fn has_typed_ahead() -> bool {
    time::delay_ms(PASTE_GAP_MS);
    with(|port| port.input.iter().any(u8::is_ascii_graphic))
}

/// Drops the keys that stopped the boot, unless they are the start of a script.
pub fn drop_unfinished_line() {
    let has_line = || with(|port| port.input.iter().any(|byte| matches!(byte, b'\r' | b'\n')));
    while !has_line() && with(|port| port.input.len() < TEXT_LIMIT) && is_pasting() {}
    if !has_line() {
        while read().is_some() {}
    }
}

/// Whether Ctrl-C was pressed since the last key was read. It drops all that was typed ahead of it.
pub(super) fn is_interrupted() -> bool {
    with(|port| {
        if port.interrupts > 0 && !port.interrupted {
            port.interrupted = true;
            while port.take().is_some_and(|byte| byte != CTRL_C) {}
        }
        port.interrupted
    })
}

/// Whether the UART has lost input since the last call.
pub fn take_loss() -> bool {
    with(|port| port.uart.take_overrun())
}
