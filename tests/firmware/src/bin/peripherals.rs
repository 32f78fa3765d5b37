//! Exercises the driver that a typed letter asks for, then says "done".

#![no_std]
#![no_main]

use stepstone_rt::hal::embedded_hal::delay::DelayNs;
use stepstone_rt::hal::embedded_hal::digital::{InputPin, StatefulOutputPin};
use stepstone_rt::hal::embedded_hal::i2c::{ErrorKind, I2c as _, NoAcknowledgeSource, Operation};
use stepstone_rt::hal::embedded_hal::pwm::SetDutyCycle;
use stepstone_rt::hal::embedded_io::{Read, Write};
use stepstone_rt::hal::gpio::{Function, Level, Pin, PinId, Pins, Port};
use stepstone_rt::hal::peripherals::{DmaUnit, I2cUnit, RtcUnit, WatchdogUnit};
use stepstone_rt::hal::rtc::{DateTime, Rtc};
use stepstone_rt::hal::time::{self, Delay, Instant};
use stepstone_rt::hal::uart::{Baud, Uart};
use stepstone_rt::hal::{dma::Dma, i2c::I2c, interrupt::enable, pwm::Pwm, timer::Timer, watchdog::Watchdog};
use stepstone_rt::{Interrupt, Peripherals, entry, interrupt, print, println, reset_cause};

#[entry]
fn main(p: Peripherals) {
    let mut console = Uart::attach(p.uart0);
    println!("after {}, ready", reset_cause());
    match key(&mut console) {
        b'g' => gpio(p.pins),
        b'o' => new_outputs(Timer::new(p.timer3)),
        b't' => clock(Timer::new(p.timer2)),
        b'p' => pwm(Pwm::new(Timer::new(p.timer0), p.pins.gpb0, 1000).unwrap(), &mut console),
        b'u' => uart(&mut console),
        b'i' => i2c(p.i2c),
        b'r' => rtc(p.rtc),
        b'd' => dma(p.dma1),
        _ => watchdog(p.watchdog),
    }
    println!("done");
}

fn key(console: &mut Uart) -> u8 {
    let mut byte = [0];
    console.read_exact(&mut byte).unwrap();
    byte[0]
}

fn gpio(pins: Pins) {
    let (mut key, mut led) = (pins.gpg7.into_input(), pins.gpb7.into_output(Level::High));
    let Ok(()) = StatefulOutputPin::toggle(&mut led);
    println!("pressed {}, lit {}", key.is_low() == Ok(true), led.is_set_low() == Ok(true));
    assert!(pins.gpb1.into_interrupt(stepstone_rt::hal::eint::Trigger::Low).is_err());
}

fn new_outputs(mut timer: Timer) {
    timer.start(13).unwrap();
    enable(timer.interrupt());
    let is_high = |_: &u32| {
        // SAFETY: nothing else uses the second LED.
        let mut pin = unsafe { Pin::steal(PinId::new(Port::B, 6)) };
        pin.set_function(Function::Input);
        pin.into_output(Level::Low).is_set_high() == Ok(true)
    };
    let wrong = (0..2000).filter(is_high).count();
    timer.stop();
    println!("{} wrong", wrong);
}

#[interrupt]
fn TIMER3() {
    // SAFETY: nothing else uses the first LED.
    unsafe { Pin::steal(PinId::new(Port::B, 5)) }.into_output(Level::Low);
}

fn clock(mut timer: Timer) {
    let mut last = Instant::now();
    let end = last.plus_ms(140);
    while last < end {
        let now = Instant::now();
        assert!((0..50).contains(&(now.as_us() - last.as_us())), "the clock jumps");
        last = now;
    }
    assert!(time::wait_until(300, || false).is_err() && timer.start(600_000).is_err());
    timer.start(400_000).unwrap();
    enable(timer.interrupt());
    print!("<");
    Delay.delay_ms(1000);
    println!(">");
    timer.stop();
}

#[interrupt]
fn TIMER2() {
    print!("t");
}

fn pwm(mut pwm: Pwm, console: &mut Uart) {
    for percent in [25, 100, 60, 0] {
        let Ok(()) = pwm.set_duty_cycle_percent(percent);
        time::delay_ms(3);
        println!("{}%", percent);
        key(console);
    }
}

fn uart(console: &mut Uart) {
    assert!(Baud::new(1_000_000).is_err());
    for rate in [921_600, 9600, 115_200] {
        console.set_baud(Baud::new(rate).unwrap());
        println!("at {}", rate);
        let mut text = [0; 100];
        console.read_exact(&mut text).unwrap();
        text.reverse();
        let Ok(()) = console.write_all(&text);
    }
}

fn i2c(unit: I2cUnit) {
    let mut bus = I2c::new(unit);
    assert_eq!(bus.write(0x21, &[0]), Err(ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address)));
    assert_eq!(bus.read(0x50, &mut []), Err(ErrorKind::Other));
    bus.transaction(0x51, &mut [Operation::Write(&[0x20]), Operation::Write(b"stone")]).unwrap();
    // The chip does not answer while it writes.
    assert!(bus.write(0x51, &[]).is_err());
    time::wait_until(20_000, || bus.write(0x51, &[]).is_ok()).unwrap();
    let (mut first, mut rest) = ([0; 2], [0; 3]);
    bus.transaction(
        0x51,
        &mut [Operation::Write(&[0x20]), Operation::Read(&mut first), Operation::Read(&mut rest)],
    )
    .unwrap();
    assert_eq!((&first, &rest), (b"st", b"one"));
}

fn rtc(unit: RtcUnit) {
    let mut rtc = Rtc::new(unit);
    let eve = DateTime { year: 2028, month: 2, day: 28, hour: 23, minute: 59, second: 59 };
    rtc.set(eve).unwrap();
    rtc.set_alarm(Some(DateTime { day: 29, hour: 0, minute: 0, second: 1, ..eve })).unwrap();
    enable(Interrupt::RTC_ALARM);
    time::delay_ms(2000);
    println!("{}", rtc.now().unwrap());
    rtc.set_tick(32);
    enable(Interrupt::RTC_TICK);
    time::delay_ms(1100);
    rtc.set_tick(0);
}

#[interrupt]
fn RTC_ALARM() {
    print!("alarm ");
}

#[interrupt]
fn RTC_TICK() {
    print!("r");
}

fn dma(unit: DmaUnit) {
    let mut dma = Dma::new(unit);
    let (mut from, mut to) = ([0u32; 1100], [0u32; 1100]);
    for (round, (skew, start, length)) in
        [(0, 0, 1024), (1, 3, 1001), (4, 8, 16), (2, 5, 2), (0, 0, 0)].into_iter().enumerate()
    {
        // Reading first brings the lines into the cache, so that the writes stay there.
        from.iter_mut().zip(1u32..).for_each(|(word, index)| *word = word.wrapping_add(index << round));
        core::hint::black_box(to.iter().max());
        to.fill(0);
        dma.copy(&from[skew..][..length], &mut to[start..][..length]).unwrap();
        assert!(to[start..][..length] == from[skew..][..length]);
        assert!(to[..start].iter().chain(&to[start + length..]).all(|&word| word == 0));
    }
    assert!(dma.copy(&from, &mut to[1..]).is_err());
    enable(dma.interrupt());
}

#[interrupt]
fn DMA1() {
    print!("copied ");
}

fn watchdog(unit: WatchdogUnit) {
    let mut watchdog = Watchdog::new(unit);
    assert!(watchdog.start(43_000).is_err() && watchdog.start(0).is_err());
    watchdog.start(100).unwrap();
    for _ in 0..5 {
        time::delay_ms(80);
        watchdog.feed();
    }
}
