//! Traps of NAND and NOR.

use super::*;

#[test]
fn reset_nand_timing_works_at_12_mhz_and_not_at_100() {
    trap(Rule::NandTiming, cold, |p, faulty| {
        if faulty { p.clocks() } else { p }.set(NFCONT, 1).command(0xFF).blame()
    });
}

#[test]
fn strobes_that_suit_large_pages_are_too_fast_for_the_small_chip() {
    large_nand().set(NFCONF, 0x0200).command(0xFF).run().unwrap();
    trap(Rule::NandTiming, small_nand, |p, faulty| {
        p.set(NFCONF, either(faulty, 0x0200, 0x0210)).command(0xFF).blame()
    });
}

#[test]
fn the_ready_pin_is_stale_straight_after_a_command() {
    trap(Rule::NandBusy, large_nand, |p, faulty| {
        p.control(ICACHE).command(0).address(0, 0).constant(1, 0x30).constant(0, NFCMMD).align();
        // str r1, [r0]; again: ldr r2, [r0, #NFSTAT - NFCMMD]; tst r2, #bit; beq again
        let again = p.word(STR).here();
        p.word(0xE590_2018).word(0xE312_0000 | either(faulty, 1, 4)).branch(0, again).get(NFDATA).blame()
    });
}

#[test]
fn cached_code_beats_twhr() {
    trap(Rule::NandDelay, large_nand, |p, faulty| {
        p.control(either(faulty, ICACHE, 0)).constant(1, 0x70).constant(0, NFDATA).align();
        // str r1, [r0, #NFCMMD - NFDATA]; ldrb r2, [r0]
        p.word(0xE500_1008).word(LDRB | 2 << 12).blame()
    });
}

#[test]
fn a_word_read_of_nfdata_takes_four_bytes() {
    trap(Rule::NandSequence, large_nand, |p, faulty| {
        p.open(0, 2110).load(either(faulty, LDR, LDRH), NFDATA).blame()
    });
}

#[test]
fn a_burst_at_nfdata_reads_only_four_words_and_writes_only_one() {
    // ldm r0, {r1-r5} and {r1-r4}
    trap(Rule::NandDataBurst, large_nand, |p, faulty| {
        p.open(0, 0).constant(0, NFDATA).word(either(faulty, 0xE890_003E, 0xE890_001E)).blame()
    });
    // stm r0, {r1, r2}
    trap(Rule::NandDataBurst, large_nand, |p, faulty| {
        p.command(0x80)
            .address(64, 0)
            .spin(50)
            .constant(0, NFDATA)
            .word(either(faulty, 0xE880_0006, STR))
            .blame()
    });
}

#[test]
fn a_read_strobe_covers_the_socs_pads_as_well_as_the_chips_access_time() {
    trap(Rule::NandTiming, large_nand, |p, faulty| {
        p.set(NFCONF, either(faulty, 0x0110, 0x0210)).open(0, 0).get(NFDATA).blame()
    });
}

#[test]
fn the_k9f2g08_needs_15_ns_between_reads() {
    let base = || Program::with_nand(K9F2G08);
    trap(Rule::NandTiming, base, |p, faulty| {
        p.set(NFCONF, either(faulty, 0x0200, 0x0210)).open(0, 0).get(NFDATA).blame()
    });
}

/// NFCONT after a read-modify-write that enables the controller, selects the chip and picks R/B's rising edge.
fn modified_nfcont() -> u32 {
    cold().get(NFCONT).run().unwrap()[0] & !0x102 | 0x11
}

#[test]
fn modifying_nfcont_keeps_the_soft_lock() {
    trap(Rule::NandLocked, large_nand, |p, faulty| {
        p.set(NFCONT, either(faulty, modified_nfcont(), 1)).open(64, 0).erase(1)
    });
}

#[test]
fn modifying_nfcont_keeps_the_ecc_frozen() {
    trap(Rule::NandEccFrozen, large_nand, |p, faulty| {
        p.set(NFCONT, either(faulty, modified_nfcont(), 0x11)).open(0, 0).get(NFDATA).get(NFMECC0).blame()
    });
}

/// Runs `before`, presses the reset button, and runs `after` from NOR.
fn after_warm_reset(before: &mut Program, after: &Program) -> Result<Vec<u32>, Violation> {
    (before.config.boot, before.config.nor) =
        (stepstone_sim::BootSwitch::Nor, NorImage::Bytes(after.bytes()));
    let mut machine = before.finished();
    machine.reset();
    after.finish(&mut machine)
}

#[test]
fn after_a_warm_reset_the_nand_may_be_busy_or_pointing_at_the_spare_area() {
    let busy = |p: &mut Program| _ = p.command(0x60).row(32).command(0xD0);
    let pointing = |p: &mut Program| _ = p.command(0x50);
    for (leave, rule) in [(busy as fn(&mut Program), Rule::NandBusy), (pointing, Rule::NandSequence)] {
        let outcomes = [false, true].map(|faulty| {
            let (mut before, mut after) = (small_nand(), from_nor());
            after.config = before.config.clone();
            leave(&mut before);
            after.set(NFCONT, 1).set(NFSTAT, 4);
            if faulty { &mut after } else { after.command(0xFF).ready() }.program(64, 0, 0x55);
            after_warm_reset(&mut before, &after).map_err(|violation| violation.rule)
        });
        assert_eq!(outcomes, [Ok(vec![]), Err(rule)]);
    }
}

#[test]
fn after_a_status_read_data_needs_a_read_command() {
    trap(Rule::NandSequence, large_nand, |p, faulty| {
        p.open(0, 0).status();
        if faulty { p } else { p.command(0) }.get(NFDATA).blame()
    });
}

#[test]
fn a_bigger_chip_needs_a_fifth_address_cycle() {
    trap(
        Rule::NandSequence,
        || Program::with_nand(K9F2G08),
        |p, faulty| p.command(0).repeat(either(faulty, 4, 5), |p| _ = p.set(NFADDR, 0)).command(0x30).blame(),
    );
}

#[test]
fn a_small_page_chip_reads_on_unless_it_is_deselected() {
    trap(Rule::NandReadAhead, small_nand, |p, faulty| {
        p.command(0x50).address(0, 12).ready().get(NFDATA);
        if faulty { p } else { p.set(NFCONT, 3).set(NFCONT, 1) }.command(0).blame()
    });
}

#[test]
fn programming_only_clears_bits() {
    trap(Rule::NandNotErased, large_nand, |p, faulty| {
        p.program(64, 0, 0x0F).program(64, 0, either(faulty, 0x1F, 0x07))
    });
}

#[test]
fn large_pages_are_programmed_in_rising_order() {
    trap(Rule::NandPageOrder, large_nand, |p, faulty| {
        p.program(66, 0, 0).program(either(faulty, 65, 67), 0, 0)
    });
    small_nand().program(66, 0, 0).program(65, 0, 0).run().unwrap();
}

#[test]
fn a_page_takes_only_so_many_programs() {
    for (base, allowed) in [(large_nand as fn() -> Program, 4), (small_nand, 1)] {
        trap(Rule::NandPartialPrograms, base, |p, faulty| {
            (0..allowed + u32::from(faulty)).fold(p, |p, column| p.program(64, column, 0))
        });
    }
}

#[test]
fn bad_blocks_are_neither_erased_nor_programmed_nor_trusted() {
    for fault in [Fault::BadBlock(3), Fault::BadBlockSecondPage(3)] {
        let base = || {
            let mut program = large_nand();
            program.config.faults.push(fault);
            program
        };
        trap(Rule::NandBadBlock, base, |p, faulty| p.erase(either(faulty, 3, 4)));
        trap(Rule::NandBadBlock, base, |p, faulty| p.program(either(faulty, 3, 4) * 64, 0, 0));
        trap(Rule::NandBadData, base, |p, faulty| p.start_read(3 * 64, either(faulty, 0, 2048)).blame());
    }
}

#[test]
fn nor_cannot_supply_code_while_it_shows_its_id() {
    let mut program = from_nor();
    let next = program.nor_command(0x90).here();
    let violation = program.word(NOP).run().unwrap_err();
    assert_eq!((violation.rule, violation.pc), (Rule::NorBusy, next));
}

#[test]
fn nor_status_cannot_be_read_through_the_cache() {
    trap(Rule::NorBusy, Program::with_nor, |p, faulty| {
        p.nor_erase(0, 0x30).mmu(&[(0, either(faulty, WRITE_BACK, DEVICE))]).load(LDRH, 0).blame()
    });
}

#[test]
fn nor_needs_its_access_time_and_an_erase() {
    trap(Rule::NorTiming, Program::with_nor, |p, faulty| {
        p.set(BANKCON0, either(faulty, 0x400, 0x500)).get(0).blame()
    });
    trap(Rule::NorNotErased, Program::with_nor, |p, faulty| {
        p.nor_program(8, 0xF0).nor_program(8, either(faulty, 1, 0))
    });
}
