//! The SoC's blocks, used properly.

use crate::program::*;
use crate::registers::*;
use std::time::Duration;
use stepstone_sim::{Buzzer, Key, ResetCause, Rule, Stop, Until};

const MS: Duration = Duration::from_millis(1);

#[test]
fn the_clocks_follow_the_pll_and_the_dividers() {
    assert_eq!(Program::new(Start::Nand).machine().clocks().map(|hertz| hertz / 1000), [12_000; 3]);
    assert_eq!(
        Program::new(Start::Nand).clocks().finished().clocks(),
        [400_000_000, 100_000_000, 50_000_000]
    );
}

#[test]
fn a_third_of_300_mhz_is_exactly_100() {
    let mut p = Program::new(Start::Nand);
    let machine = p.set(CLKDIVN, 7).set(MPLLCON, 67 << 12 | 0x11).sdram().set(SDRAM, 0).finished();
    assert_eq!(machine.clocks()[1..], [100_000_000, 50_000_000]);
}

#[test]
fn bwscon_tells_how_the_board_booted() {
    assert_eq!(
        [Start::Nand, Start::Nor].map(|start| Program::new(start).get(BWSCON).run().unwrap()[0]),
        [0, 2]
    );
}

#[test]
fn sdram_repeats_in_a_larger_bank_and_aliases_with_a_wrong_column_count() {
    for (register, value, alias) in
        [(BANKSIZE, 0xB2, 1 << 26), (BANKCON6, 0x1_8000, 1 << 23), (BANKCON6, 0x1_8002, 1 << 11)]
    {
        let mut p = Program::new(Start::Nand);
        p.config.relaxed.push(Rule::SdramGeometry);
        p.clocks().sdram().set(register, value).set(SDRAM, 1).set(SDRAM + alias, 2).get(SDRAM);
        assert_eq!(p.run().unwrap(), [2]);
    }
}

#[test]
fn sdram_survives_a_reset_and_not_a_power_cycle() {
    let mut machine = Program::new(Start::Ram).set(BUFFER, 0x1234_5678).finished();
    machine.reset();
    assert_eq!(machine.physical_memory(BUFFER, 4), [0x78, 0x56, 0x34, 0x12]);
    machine.power_cycle();
    assert_ne!(machine.physical_memory(BUFFER, 4), [0x78, 0x56, 0x34, 0x12]);
}

#[test]
fn typed_bytes_wait_for_room_in_the_fifo_and_a_full_fifo_counts_zero() {
    let mut machine = Program::new(Start::Ram).machine();
    machine.send([b'x'; 100]);
    machine.run_for(20 * MS).unwrap();
    assert_eq!((machine.read_register(UFSTAT0), machine.unsent()), (0x40, 36));
    machine.set_flow_control(false);
    machine.run_for(20 * MS).unwrap();
    assert_eq!((machine.read_register(UERSTAT0), machine.unsent()), (1, 0));
}

#[test]
fn a_held_key_repeats() {
    let mut machine = Program::new(Start::Ram).machine();
    machine.hold(Some(b' '));
    machine.run_for(110 * MS).unwrap();
    assert_eq!((machine.read_register(UFSTAT0), machine.read_register(URXH0)), (4, 0x20));
}

#[test]
fn a_relaxed_wrong_baud_rate_garbles_the_text() {
    let mut p = Program::new(Start::Ram);
    (p.config.baud, p.config.relaxed) = (Some(9600), vec![Rule::UartBaud]);
    let machine = p.print("hello").finished();
    assert!(
        machine.output().len() == 5 && machine.output().iter().zip(b"hello").all(|(got, sent)| got != sent)
    );
}

#[test]
fn the_receiver_interrupts_at_its_trigger_level_or_after_a_pause() {
    let mut machine = Program::new(Start::Ram).set(UCON0 + 4, 0x11).set(UCON0, 0x185).finished();
    machine.send("ab");
    let mut pending_after = |micros| {
        machine.run_for(Duration::from_micros(micros)).unwrap();
        machine.read_register(SUBSRCPND) & 1
    };
    assert_eq!([pending_after(400), pending_after(100)], [0, 1]);
}

#[test]
fn a_timer_interrupts_once_a_period_and_ends_a_wait() {
    let mut p = Program::new(Start::Ram);
    p.set(INTMSK, !(1 << 10)).timer(999).repeat(100, |p| {
        p.word(WAIT_FOR_INTERRUPT).get(INTOFFSET).set(SRCPND, 1 << 10).set(INTPND, 1 << 10);
    });
    let mut machine = p.machine();
    let start = machine.now();
    assert_eq!(p.finish(&mut machine).unwrap(), [10]);
    assert!((machine.now() - start).abs_diff(100 * MS) < MS / 100);
    assert!(machine.cpu().instructions() < 3000, "waiting costs no instructions");
}

#[test]
fn a_fast_interrupt_bypasses_intpnd() {
    let mut p = Program::new(Start::Ram);
    p.set(INTMOD, 1 << 10).set(INTMSK, !(1 << 10)).timer(10).word(WAIT_FOR_INTERRUPT).get(SRCPND).get(INTPND);
    assert_eq!(p.run().unwrap(), [1 << 10, 0]);
}

#[test]
fn idle_mode_stops_the_core_until_an_interrupt() {
    let machine = Program::new(Start::Ram)
        .set(INTMSK, !(1 << 10))
        .timer(5000)
        .set(CLKCON, 0xFF_FFF4)
        .word(NOP)
        .finished();
    assert!(machine.now() > 5 * MS && machine.cpu().instructions() < 100);
}

#[test]
fn leds_and_buzzer_follow_port_b_and_timer_0() {
    let mut p = Program::new(Start::Ram);
    let machine = p.set(GPBCON, 0x1_5401).set(GPBDAT, 0b1010 << 5 | 1).finished();
    assert_eq!((machine.leds(), machine.buzzer()), ([true, false, true, false], Buzzer::Sounding));
    let machine = p.set(GPBCON, 2).set(TCMPB0, 124).timer(499).finished();
    assert_eq!(machine.buzzer(), Buzzer::Tone { hertz: 2000, duty_percent: 25 });
}

#[test]
fn a_key_pulls_its_pin_low_and_requests_its_interrupt() {
    let mut machine = Program::new(Start::Ram)
        .set(GPGCON, 2 << 6)
        .set(EXTINT1, 2 << 12)
        .set(EINTMASK, !(1 << 11))
        .finished();
    machine.press(Key::K2);
    assert_eq!(
        [GPGDAT, EINTPEND, SRCPND].map(|register| machine.read_register(register)),
        [0xFFF7, 1 << 11, 1 << 5]
    );
    machine.write_register(EINTPEND, 1 << 11);
    machine.release(Key::K2);
    assert_eq!([GPGDAT, EINTPEND].map(|register| machine.read_register(register)), [0xFFFF, 0]);
}

#[test]
fn a_watchdog_that_is_set_resets_the_board_and_says_so() {
    let mut machine = Program::new(Start::Nand).set(WTCNT, 750).set(WTCON, 0x21).finished();
    assert_eq!(machine.run(&Until::after(2 * MS).reset()), Ok(Stop::Reset(ResetCause::Watchdog)));
    assert_eq!(
        (machine.now().as_millis(), machine.cpu().pc(), machine.read_register(GSTATUS2)),
        (1, 0, 0b101)
    );
}

#[test]
fn the_status_registers_outlast_the_watchdog_and_not_the_reset_button() {
    let mut p = Program::new(Start::Nand);
    let mut machine = p.set(GSTATUS2, 1).set(GSTATUS3, 7).set(WTCNT, 750).set(WTCON, 0x21).finished();
    assert_eq!(machine.run(&Until::after(2 * MS).reset()), Ok(Stop::Reset(ResetCause::Watchdog)));
    assert_eq!([GSTATUS2, GSTATUS3].map(|register| machine.read_register(register)), [0b100, 7]);
    machine.reset();
    assert_eq!([GSTATUS2, GSTATUS3].map(|register| machine.read_register(register)), [0b001, 0]);
}

#[test]
fn the_pull_ups_and_the_alarms_date_start_as_the_manual_has_them() {
    let mut p = Program::new(Start::Nand);
    p.get(GPDUP).get(GPGUP).load(LDRB, ALMDATE).load(LDRB, ALMMON);
    assert_eq!(p.run().unwrap(), [0xF000, 0xFC00, 1, 1]);
}

#[test]
fn iicds_takes_a_byte_only_while_the_output_is_on() {
    let mut p = Program::new(Start::Ram);
    p.set(IICSTAT, 0x10).set(IICDS, 0xA0).set(IICSTAT, 0).set(IICDS, 0x55).get(IICDS);
    assert_eq!(p.run().unwrap(), [0xA0]);
}

#[test]
fn a_masked_key_ends_sleep_and_leaves_no_request() {
    let mut p = Program::new(Start::Nand);
    let mut machine = p.set(GPGCON, 2).set(EXTINT1, 2).set(CLKCON, 0xFF_FFF8).machine();
    assert_eq!(machine.run(&p.until_end()), Ok(Stop::Asleep));
    machine.press(Key::K1);
    assert_eq!(machine.run(&p.until_end().reset()), Ok(Stop::Reset(ResetCause::WakeUp)));
    assert_eq!(machine.read_register(EINTPEND), 0);
}

#[test]
fn sleep_keeps_sdram_and_gstatus3_until_a_key_wakes_the_board() {
    let mut p = Program::new(Start::Nand);
    let mut machine = p.clocks().sdram().set(BUFFER, 0x55).set(GSTATUS3, SDRAM).sleep().machine();
    assert_eq!(machine.run(&p.until_end()), Ok(Stop::Asleep));
    machine.press(Key::K2);
    machine.run_for(Duration::from_secs(3600)).unwrap();
    assert!(machine.is_asleep());
    machine.press(Key::K1);
    assert_eq!(machine.run(&p.until_end().reset()), Ok(Stop::Reset(ResetCause::WakeUp)));
    assert_eq!(
        [GSTATUS2, GSTATUS3, EINTPEND].map(|register| machine.read_register(register)),
        [0b011, SDRAM, 1 << 8]
    );
    assert_eq!(machine.physical_memory(BUFFER, 4), [0x55, 0, 0, 0]);
}
