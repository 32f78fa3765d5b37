//! Board time against the figures in the documentation.

use crate::drivers::{DEVICE, ICACHE, MHZ_400, WRITE_BACK};
use crate::program::*;
use crate::registers::*;
use stepstone_sim::{NandPart, Until};

/// The nanoseconds that the steps added by `measured` take.
fn time(program: &mut Program, measured: impl FnOnce(&mut Program) -> &mut Program) -> u128 {
    let before: Until = program.word(NOP).until_end();
    let mut machine = measured(program).machine();
    machine.run(&before).unwrap();
    let start = machine.now();
    program.finish(&mut machine).unwrap();
    (machine.now() - start).as_nanos()
}

/// The nanoseconds for each turn of a cached loop, less the loop's own four core cycles.
fn each(program: &mut Program, instructions: &[u32]) -> u128 {
    const TURNS: u32 = 400;
    let body = |p: &mut Program| instructions.iter().for_each(|&word| _ = p.word(word));
    time(program.control(ICACHE), |p| p.repeat(TURNS, body)) / u128::from(TURNS) - 10
}

const LOAD: u32 = LDR | 2 << 12;

#[test]
fn the_pll_stops_the_clocks_for_the_lock_time() {
    let lock = time(Program::new(Start::Nand).set(CLKDIVN, 5), |p| p.set(MPLLCON, MHZ_400));
    assert_eq!(lock / 100_000, 54);
}

#[test]
fn accesses_cost_what_the_table_says() {
    // Each adds one HCLK for crossing from the core's clock, and the instruction's own 2.5 ns.
    for (address, hclk) in [(0x100, 2), (SRCPND, 2), (GPBDAT, 5)] {
        assert_eq!(
            each(Program::new(Start::Ram).constant(0, address), &[LOAD]) / 10,
            hclk + 1,
            "{address:#x}"
        );
    }
    assert_eq!(each(Program::with_nor().constant(0, 0), &[LOAD]) / 10, 30 + 1);
    let mut nand = Program::with_nand(NandPart::K9F1G08);
    assert_eq!(each(nand.set(NFCONF, 0x0210).open(0, 0).constant(0, NFDATA), &[LOAD]) / 10, 22 + 1);
}

#[test]
fn sdram_is_slower_across_rows_than_across_banks() {
    // ldr r2, [r0, r4]
    let pair = |distance| {
        each(Program::new(Start::Ram).constant(0, BUFFER).constant(4, distance), &[LOAD, 0xE790_2004])
    };
    assert_eq!([4, 1 << 24].map(|distance| pair(distance) / 10), [2 * (6 + 1); 2]);
    assert_eq!(pair(2048) / 10, 2 * (12 + 1));
}

#[test]
fn scaling_changes_the_estimates_and_not_the_strobes() {
    let nanoseconds = [50, 100, 200].map(|percent| {
        let mut program = Program::with_nand(NandPart::K9F1G08);
        program.config.bus_cost_percent = percent;
        each(program.open(0, 0).constant(0, NFDATA), &[LOAD]) / 10
    });
    assert_eq!(nanoseconds, [24 + 1 + 1, 24 + 2 + 1, 24 + 4 + 1]);
}

#[test]
fn a_delay_loop_varies_a_hundredfold_with_clock_and_cache() {
    let slow = time(&mut Program::new(Start::Nor), |p| p.spin(1000));
    let fast = time(Program::new(Start::Ram).control(ICACHE), |p| p.spin(1000));
    assert!(slow > 100 * fast, "{slow} ns and {fast} ns");
}

#[test]
fn the_nand_is_busy_for_its_data_sheet_times() {
    for (part, micros) in [(NandPart::K9F1208, [15, 200, 2000]), (NandPart::K9K8G08, [25, 200, 1500])] {
        let mut program = Program::with_nand(part);
        let mut machine = program.open(0, 0).program(64, 0, 0).erase(2).machine();
        machine.log_flash_reads(true);
        program.finish(&mut machine).unwrap();
        let times: Vec<_> =
            machine.flash_log().iter().map(|entry| (entry.end - entry.start).as_micros()).collect();
        assert_eq!(times, micros);
        assert!(machine.now() > machine.flash_log()[2].end);
    }
}

#[test]
fn a_byte_takes_ten_bits_on_the_line() {
    assert_eq!(time(&mut Program::new(Start::Ram), |p| p.print("0123456789")) / 10_000, 86);
    let mut fast = Program::new(Start::Ram);
    fast.config.baud = Some(921_600);
    assert_eq!(time(fast.uart_on_fclk(2).gph8_step(), |p| p.print("0123456789")) / 10_000, 10);
}

#[test]
fn dma_delays_code_that_needs_the_bus_and_not_cached_code() {
    let slowdown = |caches| {
        let spin = |bursts| {
            time(Program::new(Start::Ram).control(caches).dma(BUFFER, BUFFER + (1 << 20), bursts), |p| {
                p.spin(2000)
            })
        };
        100 * spin(50_000) / spin(0)
    };
    assert!(slowdown(0) > 200 && slowdown(ICACHE) < 105, "{} % and {} %", slowdown(0), slowdown(ICACHE));
}

#[test]
fn dma_interrupts_on_time_while_the_core_waits() {
    let mut program = Program::new(Start::Ram);
    program.set(INTMSK, !(1 << 17));
    let nanoseconds =
        time(&mut program, |p| p.dma(BUFFER, BUFFER + (1 << 24), 1000).word(WAIT_FOR_INTERRUPT).word(NOP));
    // Arbitration 2, read 9 and write 6 HCLK for each burst, and a little for rows and refresh.
    assert!((170_000..180_000).contains(&nanoseconds), "{nanoseconds}");
}

/// docs/simulator-timing.md sets these beside times that were measured on an S3C2442.
#[test]
fn a_page_read_a_byte_at_a_time_takes_the_documented_times_at_two_strobes() {
    // ldrb r1, [r0]; strb r1, [r2], #1
    let copy_byte = |p: &mut Program| _ = p.word(LDRB | 1 << 12).word(0xE4C2_1001);
    let microseconds = [0x3620, 0x0210].map(|strobes| {
        let mut program = Program::with_nand(NandPart::K9F2G08);
        program.set(NFCONF, strobes).mmu(&[(NFDATA, DEVICE), (BUFFER, WRITE_BACK)]);
        let read = time(&mut program, |p| {
            p.open(0, 0).constant(0, NFDATA).constant(2, BUFFER).repeat(2112, copy_byte)
        });
        read / 1000
    });
    assert_eq!(microseconds, [406, 298]);
}
