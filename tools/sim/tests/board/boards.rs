//! What differs between the boards, and what a forgiving run lets pass.

use crate::drivers::*;
use crate::program::*;
use crate::registers::*;
use std::time::Duration;
use stepstone_sim::BoardModel::{Jz2440, Mini2440, Tq2440};
use stepstone_sim::{BoardModel, Buzzer, Config, Key, NandPart, RamSize, ResetCause, Rule};

const GPFCON: u32 = 0x5600_0050;
const GPFDAT: u32 = 0x5600_0054;

fn on(board: BoardModel, start: Start) -> Program {
    let mut program = Program::new(start);
    program.config = Config::for_board(board);
    program
}

#[test]
fn each_board_has_its_own_leds_keys_and_buzzer() {
    for (board, leds, buzzer, k2) in [
        (Mini2440, [false, true, false, false], Buzzer::Sounding, [0, 1 << 3]),
        (Jz2440, [false, false, true, false], Buzzer::Silent, [1 << 2, 0]),
        (Tq2440, [false, true, false, false], Buzzer::Sounding, [1 << 4, 0]),
    ] {
        let mut program = on(board, Start::Nand);
        let mut machine = program.set(GPBDAT, 1).set(GPBCON, 1 << 12 | 1).set(GPFCON, 1 << 12).finished();
        assert_eq!((machine.leds(), machine.buzzer()), (leds, buzzer), "{board}");
        let before = [GPFDAT, GPGDAT].map(|port| machine.read_register(port));
        machine.press(Key::K2);
        assert_eq!(
            [before[0] - machine.read_register(GPFDAT), before[1] - machine.read_register(GPGDAT)],
            k2
        );
    }
}

#[test]
fn each_board_has_its_own_flash_chips() {
    for (board, nand, id) in [
        (Mini2440, NandPart::K9F1G08, [0xBF, 0x234B, 0xBF]),
        (Jz2440, NandPart::K9F2G08, [0xC2, 0x2249, 0xC2]),
        (Tq2440, NandPart::K9F2G08, [0x7F, 0x2249, 0x1C]),
    ] {
        let mut program = on(board, Start::Ram);
        program.config.boot = stepstone_sim::BootSwitch::Nor;
        program.store(STRH, 0xAAAA, 0xAA).store(STRH, 0x5554, 0x55).store(STRH, 0xAAAA, 0x90);
        program.load(LDRH, 0).load(LDRH, 2).load(LDRH, 0x200);
        assert_eq!((program.run().unwrap(), program.machine().nand().part()), (id.into(), nand));
    }
}

#[test]
fn the_larger_ram_has_no_aliases_and_needs_ten_column_bits() {
    let mut program = Program::new(Start::Ram);
    program.config.ram_size = RamSize::Mb128;
    let (low, high) = (BUFFER, BUFFER + (64 << 20));
    assert_eq!(program.set(low, 1).set(high, 2).get(low).get(high).run().unwrap(), [1, 2]);
    assert_eq!(program.set(BANKCON6, 0x1_8005).get(low).run().unwrap_err().rule, Rule::SdramGeometry);
}

#[test]
fn a_miss_that_boards_survive_is_noted_once_and_a_gross_one_still_stops_the_run() {
    for (rule, register, slight, gross) in [
        (Rule::SdramRefresh, REFRESH, 0x84_0000 | 1029, 0x84_0000),
        (Rule::SdramTiming, REFRESH, 0x80_04F5, 0x80_04F5),
        (Rule::PllLock, LOCKTIME, 0x0800, 0x0100),
    ] {
        let forgiving = |values: &[u32]| {
            let mut program = Program::new(Start::Nand);
            program.config.forgiving = true;
            program.clocks().sdram();
            for (&value, pll) in values.iter().zip([MHZ_400, 0x7_F021, 0x7_F021]) {
                program.set(register, value).set(MPLLCON, pll).set(SDRAM, 1).set(SDRAM, 2);
            }
            program
        };
        let noted: Vec<_> = forgiving(&[slight]).finished().forgiven().iter().map(|miss| miss.rule).collect();
        assert_eq!(noted, [rule]);
        let mut enforced = forgiving(&[slight]);
        enforced.config.enforced.push(rule);
        let mut worse = forgiving(&[slight, gross]);
        // A third of 405 MHz makes every delay a quarter too short.
        worse.set(CLKDIVN, 7).set(SDRAM, 3);
        assert_eq!([enforced, worse].map(|program| program.run().unwrap_err().rule), [rule; 2]);
    }
}

#[test]
fn a_forgotten_watchdog_resets_a_forgiving_board() {
    let mut program = Program::new(Start::Nand);
    program.config.forgiving = true;
    let mut machine = program.word(WAIT_FOR_INTERRUPT).machine();
    machine.run_for(Duration::from_secs(12)).unwrap();
    let resets = machine.resets().iter().filter(|(cause, _)| *cause == ResetCause::Watchdog);
    assert_eq!((resets.count(), machine.forgiven().len()), (2, 1));
}

#[test]
fn the_jz2440s_chips_take_the_timings_that_its_courses_use() {
    let nor = |clocks_code: u32| {
        let mut program = on(Jz2440, Start::Nor);
        program.clocks().set(BANKCON0, clocks_code << 8).spin(1).run().map(drop).map_err(|miss| miss.rule)
    };
    assert_eq!([5, 4].map(nor), [Ok(()), Err(Rule::NorTiming)]);

    let nand = |nfconf, forgiving| {
        let mut program = on(Jz2440, Start::Ram);
        program.config.forgiving = forgiving;
        program.set(NFCONF, nfconf).set(NFCONT, 1).set(NFCMMD, 0x70).load(LDRB, NFDATA);
        program.run().map(drop).map_err(|miss| miss.rule)
    };
    let stopped = Err(Rule::NandTiming);
    assert_eq!([nand(0x100, true), nand(0x100, false), nand(0x010, true)], [Ok(()), stopped, stopped]);
}
