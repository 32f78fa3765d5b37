//! Exercises the ADC, SPI or the LCD, as a typed letter asks, then says "done".

#![no_std]
#![no_main]

use stepstone_rt::hal::adc::{Adc, Ain};
use stepstone_rt::hal::embedded_hal::spi::{MODE_0, MODE_3, SpiBus};
use stepstone_rt::hal::lcd::{Lcd, Panel};
use stepstone_rt::hal::peripherals::{LcdUnit, SpiUnit};
use stepstone_rt::hal::{spi::Spi, uart::Uart};
use stepstone_rt::{Peripherals, entry, println, reset_cause};

#[entry]
fn main(p: Peripherals) {
    let mut console = Uart::attach(p.uart0);
    println!("after {}, ready", reset_cause());
    match key(&mut console) {
        b'a' => adc(Adc::new(p.adc), &mut console),
        b's' => spi([p.spi0, p.spi1]),
        _ => lcd(&mut console),
    }
    println!("done");
}

fn key(console: &mut Uart) -> u8 {
    core::iter::repeat_with(|| console.try_read()).flatten().next().unwrap()
}

fn adc(mut adc: Adc, console: &mut Uart) {
    loop {
        let [first, last] = [adc.sample(Ain::<0>).unwrap(), adc.sample(Ain::<3>).unwrap()];
        match adc.touch().unwrap() {
            Some(touch) => println!("{} {} touched at {} {}", first, last, touch.x, touch.y),
            None => println!("{} {} untouched", first, last),
        }
        key(console);
    }
}

fn spi([first, second]: [SpiUnit; 2]) {
    let mut bus = Spi::new(first, MODE_0, 100_000).unwrap();
    let (mut long, mut short) = ([0; 3], [0]);
    bus.transfer(&mut long, &[1]).unwrap();
    bus.transfer(&mut short, &[2, 3]).unwrap();
    println!("{:?} {:?}", long, short);

    let mut bytes = *b"looped";
    Spi::new(second, MODE_3, u32::MAX).unwrap().transfer_in_place(&mut bytes).unwrap();
    assert!(&bytes == b"looped");
}

/// Shows each panel with a red, a green and a blue pixel in three corners of a grey frame.
fn lcd(console: &mut Uart) {
    // It starts just below a multiple of 4 MiB, which a frame must not cross.
    let address = stepstone_rt::layout::free().start.next_multiple_of(4 << 20) - 1000;
    for panel in Panel::ALL {
        // SAFETY: nothing else uses this memory, and the last round's driver is gone.
        let (memory, unit) = unsafe {
            (core::slice::from_raw_parts_mut(address as *mut u16, Lcd::memory_for(panel)), LcdUnit::steal())
        };
        let (mut lcd, [width, height]) = (Lcd::new(unit, panel, memory).unwrap(), panel.size());
        lcd.paint(|canvas| {
            canvas.pixels.fill(0x8410);
            // Reading puts the line in the cache, from where the write must still reach the panel.
            canvas.pixels[0] = core::hint::black_box(&canvas.pixels)[0] ^ 0x8410 ^ 0xF800;
            canvas.fill([width - 1, 0], [1, 1], 0x07E0);
            canvas.fill([width - 1, height - 1], [1, 1], 0x001F);
        });
        lcd.switch_on();
        println!("{} {} {}", panel.name, width, height);
        key(console);
        lcd.switch_off();
    }
}
