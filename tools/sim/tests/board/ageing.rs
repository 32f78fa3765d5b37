//! The wrong bits of a NAND chip that has seen use.

use crate::drivers::NAND_PASSED;
use crate::program::Program;
use crate::registers::*;
use std::collections::BTreeSet;
use stepstone_sim::NandPart::{K9F1G08, K9F1208};
use stepstone_sim::{Fault, Machine, NandPart, Stop};

fn with(part: NandPart, fault: Fault) -> Program {
    let mut program = Program::with_nand(part);
    program.config.faults.push(fault);
    program
}

fn sense(machine: &mut Machine, page: u32, rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut raw = vec![0; machine.nand().part().raw_page_size()];
    machine.nand_mut().sense(page, &mut raw, rng);
    raw
}

fn zeros(bytes: &[u8]) -> u32 {
    bytes.iter().map(|byte| byte.count_zeros()).sum()
}

#[test]
fn wear_flips_one_bit_in_each_sector_or_one_in_the_spare_bytes_and_spares_the_boot_pages() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for part in [K9F1G08, K9F1208] {
        let mut machine = with(part, Fault::Wear(100)).machine();
        let (sectors, boot_pages) = (part.page_size() / 512, 4096 / part.page_size() as u32);
        assert!((0..boot_pages).all(|page| zeros(&sense(&mut machine, page, rng)) == 0));
        let mut worn_spare_bytes = BTreeSet::new();
        for page in boot_pages..6000 {
            let raw = sense(&mut machine, page, rng);
            let wrong: Vec<_> = raw.chunks(512).map(zeros).collect();
            assert_eq!(wrong[..sectors], vec![1 - wrong[sectors]; sectors], "page {page}");
            worn_spare_bytes.extend(raw[part.page_size()..].iter().position(|&byte| byte != 0xFF));
        }
        assert_eq!(worn_spare_bytes.len(), part.raw_page_size() - part.page_size(), "the marker among them");
    }
}

#[test]
fn a_stuck_bit_outlasts_an_erase_and_a_program_which_both_pass() {
    let mut p = with(K9F1G08, Fault::StuckBit { page: 64, byte: 0, bit: 0, value: 0 });
    p.config.faults.push(Fault::StuckBit { page: 64, byte: 0, bit: 7, value: 1 });
    p.erase(1).status().open(64, 0).get(NFDATA).program(64, 0, 0x0F).status().open(64, 0).get(NFDATA);
    assert_eq!(p.run().unwrap(), [NAND_PASSED, 0xFFFF_FFFE, NAND_PASSED, 0xFFFF_FF8E]);
}

#[test]
fn the_socs_boot_copy_sees_a_stuck_bit() {
    let mut machine = with(K9F1G08, Fault::StuckBit { page: 1, byte: 0, bit: 3, value: 0 }).machine();
    machine.power_cycle();
    assert_eq!(machine.physical_memory(2048, 1), [0xF7]);
}

#[test]
fn reads_flip_bits_in_their_own_block_until_it_is_erased() {
    let flips = |p: &Program| {
        let machine = p.finished();
        [0, 1, 2].map(|block| (0..64).map(|page| zeros(&machine.nand().page(64 * block + page))).sum::<u32>())
    };
    let mut p = with(K9F1G08, Fault::ReadDisturb(10));
    assert_eq!(flips(p.repeat(39, |p| _ = p.open(0, 0).open(70, 0))), [0, 3, 0]);
    assert_eq!(flips(p.erase(1).repeat(9, |p| _ = p.open(70, 0))), [0, 0, 0]);
}

#[test]
fn cells_of_a_cut_program_read_differently_each_time_until_they_are_erased() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut readings = |machine: &mut Machine| -> BTreeSet<_> {
        (0..100).map(|_| zeros(&sense(machine, 64, rng))).collect()
    };
    let cut = |fault, percent: u32| {
        let mut p = with(K9F1G08, fault);
        let mut machine = p.start_zeroing(64).ready().machine();
        assert_eq!(machine.run(&p.until_end().flash_write()), Ok(Stop::FlashWrite));
        let write = machine.flash_log().last().unwrap();
        machine.run_for(write.start + (write.end - write.start) * percent / 100 - machine.now()).unwrap();
        machine.power_cycle();
        machine
    };
    assert_eq!(readings(&mut cut(Fault::Slowest, 50)).len(), 1);
    assert!(readings(&mut cut(Fault::Unstable, 50)).len() > 30);
    let nearly_done = readings(&mut cut(Fault::Unstable, 89));
    assert!(nearly_done.len() > 1 && nearly_done.iter().all(|&zeros| zeros > 16_370), "{nearly_done:?}");

    let mut p = with(K9F1G08, Fault::Unstable);
    p.config.faults.push(Fault::FailProgram(64));
    assert!(readings(&mut p.start_zeroing(64).ready().finished()).len() > 30);
    assert_eq!(readings(&mut p.erase(1).finished()), [0].into());
}
