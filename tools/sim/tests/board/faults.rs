//! Defective flash and power cuts.

use crate::drivers::{NAND_FAILED, NAND_PASSED};
use crate::program::Program;
use crate::registers::*;
use std::time::Duration;
use stepstone_sim::NandPart::K9F1G08;
use stepstone_sim::{Config, Fault, Machine, Rule, Stop};

fn with(fault: Fault) -> Program {
    let mut program = Program::with_nand(K9F1G08);
    program.config.faults.push(fault);
    program
}

fn zeros(bytes: &[u8]) -> u32 {
    bytes.iter().map(|byte| byte.count_zeros()).sum()
}

/// Stops at a program's first flash write, and cuts the power of a snapshot this far into it.
fn cut(program: &Program, machine: &Machine, percent: u32) -> Machine {
    let mut machine = machine.clone();
    assert_eq!(machine.run(&program.until_end().flash_write()), Ok(Stop::FlashWrite));
    let write = machine.flash_log().last().unwrap();
    machine.run_for(write.start + (write.end - write.start) * percent / 100 - machine.now()).unwrap();
    machine.power_cycle();
    machine
}

#[test]
fn a_cut_program_has_cleared_more_bits_the_later_it_comes() {
    let mut p = Program::with_nand(K9F1G08);
    let machine = p.start_zeroing(64).ready().machine();
    let cleared = [1, 20, 50, 80, 101].map(|percent| zeros(&cut(&p, &machine, percent).nand().page(64)));
    assert!(matches!(cleared, [0, 1..100, 7000..9400, 16_284..16_384, 16_384]), "{cleared:?}");
    assert_eq!(zeros(&machine.nand().page(64)), 0, "the snapshots' original is untouched");
}

#[test]
fn a_cut_erase_leaves_every_page_half_erased_and_other_blocks_alone() {
    let mut p = Program::with_nand(K9F1G08);
    let mut machine = p.erase(1).machine();
    machine.nand_mut().set_data(0, &vec![0; 3 << 17]);
    let after = cut(&p, &machine, 50);
    assert!((64..128).all(|page| (7000..9400).contains(&zeros(&after.nand().page(page)))));
    assert_eq!(after.nand().blocks_differing_from(machine.nand()), [1]);
}

#[test]
fn the_seed_decides_the_damage() {
    let mut p = Program::with_nand(K9F1G08);
    p.start_zeroing(64).ready();
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let mut machine = p.machine();
        machine.reseed(seed);
        cut(&p, &machine, 50).nand().page(64)
    });
    assert!(first == again && first != other);
}

#[test]
fn a_block_whose_erase_was_aborted_must_be_erased_again_however_it_looks() {
    let mut p = Program::with_nand(K9F1G08);
    p.command(0x60).row(64).command(0xD0).command(0xFF).ready().program(64, 0, 0);
    assert_eq!(p.run().unwrap_err().rule, Rule::NandNotErased);
}

#[test]
fn a_warm_reset_lets_the_write_finish() {
    let mut machine = Program::with_nand(K9F1G08).start_zeroing(64).finished();
    machine.reset();
    assert_eq!(machine.nand().data(64 * 2048, 2048), [0; 2048]);
}

#[test]
fn a_failing_page_reports_failure_and_still_takes_the_marker() {
    let mut p = with(Fault::FailProgram(64));
    p.start_zeroing(64).ready().status().program(65, 0, 0).status().program(64, 2048, 0);
    let mut machine = p.machine();
    assert_eq!(p.finish(&mut machine).unwrap(), [NAND_FAILED, NAND_PASSED]);
    assert!((7000..9400).contains(&zeros(&machine.nand().page(64))));
    assert!(machine.nand().is_marked_bad(1));
}

#[test]
fn a_failing_block_reports_failure() {
    assert_eq!(
        with(Fault::FailErase(2)).erase(2).status().erase(1).status().run().unwrap(),
        [NAND_FAILED, NAND_PASSED]
    );
}

#[test]
fn erasing_a_factory_bad_block_loses_the_marker_and_not_the_defect() {
    let mut p = with(Fault::BadBlock(2));
    p.config.relaxed.push(Rule::NandBadBlock);
    let mut machine = p.erase(2).program(128, 0, 0).status().machine();
    assert!(machine.nand().is_marked_bad(2));
    assert_eq!(p.finish(&mut machine).unwrap(), [NAND_FAILED]);
    assert!(!machine.nand().is_marked_bad(2));
    assert_eq!(machine.tolerated()[0].rule, Rule::NandBadBlock);
}

#[test]
fn a_flipped_bit_survives_programming_and_not_an_erase() {
    let mut p = with(Fault::BitFlip { page: 64, byte: 1, bit: 0 });
    p.program(64, 1, 0x0F).open(64, 0).get(NFDATA).erase(1).open(64, 0).get(NFDATA);
    assert_eq!(p.run().unwrap(), [0xFFFF_0EFF, u32::MAX]);
}

#[test]
fn a_one_program_chip_refuses_a_second() {
    let violation = with(Fault::OneProgramPerPage).program(64, 0, 0).program(64, 2060, 0).run().unwrap_err();
    assert_eq!(violation.rule, Rule::NandPartialPrograms);
}

#[test]
fn the_slowest_chip_takes_the_longest_times() {
    let machine = with(Fault::Slowest).program(64, 0, 0).erase(1).finished();
    let times: Vec<_> = machine.flash_log().iter().map(|entry| entry.end - entry.start).collect();
    assert_eq!(times, [700, 2000].map(Duration::from_micros));
}

#[test]
fn faults_are_read_from_text_and_checked_against_the_chip() {
    assert_eq!(
        "flip:0x40: 2050:7".parse::<Fault>().unwrap(),
        Fault::BitFlip { page: 64, byte: 2050, bit: 7 }
    );
    for text in ["", "bad", "bad:x", "bad:1:2", "slowest:1", "flip:1:2", "wear:-1", "disturb:0"] {
        assert!(text.parse::<Fault>().unwrap_err().to_string().contains("bad:BLOCK"), "{text}");
    }
    let mut machine = Machine::new(Config::default()).unwrap();
    for text in [
        "bad:1024",
        "flip:65536:0:0",
        "flip:0:2112:0",
        "flip:0:0:8",
        "fail-erase:4294967295",
        "wear:101",
        "stuck:0:0:0:2",
    ] {
        assert!(
            machine.inject(text.parse().unwrap()).unwrap_err().to_string().contains("the last is"),
            "{text}"
        );
    }
}
