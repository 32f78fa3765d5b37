//! The ADC, the touch screen, SPI and sound.

use crate::program::*;
use crate::registers::*;
use std::time::Duration;
use stepstone_sim::{Machine, Rule, SpiByte};

const ADCCON: u32 = 0x5800_0000;
const ADCTSC: u32 = 0x5800_0004;
const ADCDAT0: u32 = 0x5800_000C;
const ADCDAT1: u32 = 0x5800_0010;
const ADCUPDN: u32 = 0x5800_0014;
/// The prescaler at 50, which gives 1 MHz.
const ADC_1_MHZ: u32 = 1 << 14 | 49 << 6;
const ADC_FINISHED: u32 = 1 << 15;
const INT_TC: u32 = 1 << 9;
const INT_ADC: u32 = 1 << 10;

const GPECON: u32 = 0x5600_0040;
const SPCON0: u32 = 0x5900_0000;
const SPSTA0: u32 = 0x5900_0004;
const SPPRE0: u32 = 0x5900_000C;
const SPTDAT0: u32 = 0x5900_0010;
const SPRDAT0: u32 = 0x5900_0014;
const SPI_MASTER: u32 = 0x18;

fn wait(machine: &mut Machine, microseconds: u64) {
    machine.run_for(Duration::from_micros(microseconds)).unwrap();
}

#[test]
fn a_conversion_takes_its_time_and_its_flag_is_stale_until_it_starts() {
    let mut machine = Program::new(Start::Ram).finished();
    machine.set_analog(2, 777);
    for (channel, before, value) in [(2, 0, 777), (0, ADC_FINISHED, 512)] {
        machine.write_register(ADCCON, ADC_1_MHZ | channel << 3 | 1);
        // ADCDLY's 255 cycles of PCLK are 5.1 us, and the conversion takes 5 more.
        let flags = [4, 4, 4].map(|time| {
            wait(&mut machine, time);
            machine.read_register(ADCCON) & (ADC_FINISHED | 1)
        });
        assert_eq!((flags, machine.read_register(ADCDAT0)), ([before | 1, 0, ADC_FINISHED], value));
    }
    assert_eq!(machine.read_register(SUBSRCPND) & INT_ADC, INT_ADC);
}

#[test]
fn the_adc_does_not_convert_in_standby_or_too_fast() {
    for control in [ADC_1_MHZ | 4, 1 << 14 | 18 << 6] {
        assert_eq!(Program::new(Start::Ram).set(ADCCON, control | 1).run().unwrap_err().rule, Rule::AdcSetUp);
    }
}

#[test]
fn a_touch_interrupts_is_measured_and_interrupts_again_when_it_ends() {
    let mut machine = Program::new(Start::Ram).set(ADCTSC, 0xD3).finished();
    let pen = |machine: &mut Machine| {
        let [pending, data, events] =
            [SUBSRCPND, ADCDAT0, ADCUPDN].map(|register| machine.read_register(register));
        machine.write_register(SUBSRCPND, INT_TC);
        (pending & INT_TC != 0, data >> 15, events)
    };
    assert_eq!(pen(&mut machine), (false, 1, 0));
    machine.touch(Some([100, 900]));
    assert_eq!(pen(&mut machine), (true, 0, 1));
    machine.write_register(ADCTSC, 0x0C);
    machine.write_register(ADCCON, ADC_1_MHZ | 1);
    wait(&mut machine, 60);
    assert_eq!([ADCDAT0, ADCDAT1].map(|register| machine.read_register(register) & 0x3FF), [100, 900]);
    machine.write_register(ADCTSC, 0x1D3);
    assert_eq!(pen(&mut machine), (false, 0, 1));
    machine.touch(None);
    assert_eq!(pen(&mut machine), (true, 1, 3));
}

fn spi() -> Program {
    let mut program = Program::new(Start::Ram);
    program.set(GPECON, 0b10_10_10 << 22).set(SPPRE0, 24).set(SPCON0, SPI_MASTER | 0b100);
    program
}

#[test]
fn spi_trades_a_byte_for_a_byte_at_its_clock() {
    let mut program = spi();
    for byte in [0x9F, 0x00] {
        program.set(SPTDAT0, byte).get(SPSTA0).wait(SPSTA0, 1).get(SPRDAT0);
    }
    let mut machine = program.machine();
    machine.spi(0).replies.push_back(0x5A);
    assert_eq!(program.finish(&mut machine).unwrap(), [0, 0x5A, 0, 0xFF]);
    assert_eq!(machine.spi(0).heard, [0x9F, 0].map(|byte| SpiByte { byte, mode: 2, hertz: 1_000_000 }));
}

#[test]
fn spi_needs_its_pins_and_one_byte_at_a_time() {
    for (register, value, rule) in
        [(GPECON, 0, Rule::SpiSetUp), (SPCON0, 0x08, Rule::SpiSetUp), (SPTDAT0, 1, Rule::SpiCollision)]
    {
        assert_eq!(spi().set(register, value).set(SPTDAT0, 2).run().unwrap_err().rule, rule);
    }
}

#[test]
fn sound_is_played_by_dma_at_its_sample_rate() {
    const IISCON: u32 = 0x5500_0000;
    const CHANNEL_2: u32 = 0x80;
    let mut program = Program::new(Start::Ram);
    // 16-bit stereo at PCLK / 4 / 256, which is 48.8 kHz. 1000 halfwords are 10.24 ms, of which the FIFO holds 0.33.
    program.set(IISCON + 4, 0x89).set(IISCON + 8, 3 << 5).set(IISCON + 12, 0xA000).set(IISCON, 0x22);
    program.set(DISRC + CHANNEL_2, BUFFER).set(DIDST + CHANNEL_2, IISCON + 16).set(DIDST + 4 + CHANNEL_2, 3);
    program.set(DCON + CHANNEL_2, 0xA0D0_0000 | 1000).set(DMASKTRIG + CHANNEL_2, 2).set(IISCON, 0x23);
    let mut machine = program.finished();
    let finished = [9_800, 200].map(|time| {
        wait(&mut machine, time);
        machine.read_register(SRCPND) >> 19 & 1
    });
    assert_eq!(finished, [0, 1]);
}
