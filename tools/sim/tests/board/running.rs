//! Starting, stopping and watching a machine.

use crate::program::*;
use crate::registers::*;
use std::time::Duration;
use stepstone_sim::{Config, Machine, NandPart, Rule, Stop, Until};

const MS: Duration = Duration::from_millis(1);

#[test]
fn a_run_stops_at_the_last_byte_of_a_text_even_one_begun_earlier() {
    let mut machine = Program::new(Start::Ram).print("one two one").machine();
    let until = Until::after(MS).text("two").text("one");
    assert_eq!((machine.run(&until), machine.take_output()), (Ok(Stop::Text(1)), b"one".into()));
    assert_eq!(machine.run(&Until::after(MS).output(2)), Ok(Stop::Output));
    assert_eq!((machine.run(&until), machine.take_output()), (Ok(Stop::Text(0)), b" two".into()));
    assert!(machine.time_of("two").unwrap().abs_diff(machine.now()) < MS / 1000);
    assert_eq!((machine.run(&until), machine.run(&until)), (Ok(Stop::Text(1)), Ok(Stop::Limit)));
}

#[test]
fn quiet_is_silence_and_idle_is_silence_spent_waiting() {
    let mut program = Program::new(Start::Ram);
    let machine = program.print("x").spin(50_000).word(WAIT_FOR_INTERRUPT).machine();
    let [quiet, idle] =
        [Until::after(100 * MS).quiet(2 * MS), Until::after(100 * MS).idle(2 * MS)].map(|until| {
            let mut machine = machine.clone();
            assert_eq!(machine.run(&until), Ok(Stop::Quiet));
            machine.is_waiting()
        });
    assert_eq!((quiet, idle), (false, true));
}

#[test]
fn polling_an_empty_uart_counts_as_waiting() {
    let mut machine = Program::new(Start::Ram).wait(UTRSTAT0, 1).machine();
    machine.run_for(MS).unwrap();
    assert!(machine.is_waiting());
    machine.send("x");
    machine.run_for(MS).unwrap();
    assert!(!machine.is_waiting());
}

#[test]
fn a_run_is_the_same_in_slices_and_on_a_snapshot_in_another_thread() {
    let mut program = Program::new(Start::Ram);
    program.timer(999).dma(BUFFER, BUFFER + 4096, 200).print("hello").get(TCNTO0).get(BUFFER + 4096);
    let (mut whole, mut sliced) = (program.machine(), program.machine());
    (0..100).for_each(|_| _ = sliced.run_for(MS / 333).unwrap());
    let mut snapshot = sliced.clone();
    let results = std::thread::scope(|scope| scope.spawn(|| program.finish(&mut snapshot)).join().unwrap());
    assert_eq!((results, snapshot.now()), (program.finish(&mut whole), whole.now()));
}

#[test]
fn the_seed_decides_the_noise() {
    let noise = |seed| Machine::new(Config { seed, ..Config::default() }).unwrap().physical_memory(SDRAM, 16);
    assert!(noise(1) == noise(1) && noise(1) != noise(2));
}

#[test]
fn the_trace_names_each_register_access() {
    let mut program = Program::new(Start::Nand);
    let mut machine = program.set(WTCON, 0).get(WTCNT).machine();
    machine.trace_registers(true);
    program.finish(&mut machine).unwrap();
    let lines: Vec<_> =
        machine.take_trace().iter().map(|access| access.to_string()[17..].to_owned()).collect();
    assert_eq!(
        lines,
        ["pc 0000000c  53000000 WTCON      <- 00000000", "pc 00000018  53000008 WTCNT      -> 00008000"]
    );
}

#[test]
fn a_relaxed_rule_is_noted_once_and_the_run_goes_on() {
    let mut program = Program::new(Start::Ram);
    program.config.relaxed.push("empty-bank".parse().unwrap());
    let machine = program.get(0x0800_0000).get(0x1000_0000).finished();
    let noted: Vec<_> =
        machine.tolerated().iter().map(|violation| (violation.rule, violation.address)).collect();
    assert_eq!(noted, [(Rule::EmptyBank, Some(0x0800_0000))]);
    assert!("empty".parse::<Rule>().unwrap_err().to_string().contains("empty-bank"));
}

#[test]
fn the_manual_lists_every_rule() {
    let manual = include_str!("../../../../docs/simulator-rules.md");
    for rule in Rule::all() {
        let row = format!(
            "| `{rule}`{} | {} |",
            if rule.is_advisory() { " (advisory)" } else { "" },
            rule.summary()
        );
        assert!(manual.contains(&row), "docs/simulator-rules.md lacks:\n{row}");
    }
}

#[test]
fn no_sequence_of_register_accesses_upsets_the_simulator() {
    // The first register and the span of each block. DM9000 commands go through its two ports.
    const BLOCKS: [(u32, u32); 18] = [
        (BWSCON, 0x34),
        (SRCPND, 0x20),
        (DISRC, 0x24),
        (LOCKTIME, 0x1C),
        (NFCONF, 0x40),
        (NFCMMD, 0x0C),
        (ULCON0, 0x2C),
        (TCFG0, 0x44),
        (WTCON, 0x0C),
        (GPACON, 0xDC),
        (0x5200_0140, 0xA0),
        (0x5400_0000, 0x14),
        (0x5A00_0000, 0x44),
        (0x2000_0300, 8),
        (0x4D00_0000, 0x64),
        (0x5500_0000, 0x14),
        (0x5800_0000, 0x18),
        (0x5900_0000, 0x38),
    ];
    const NAND_COMMANDS: [u32; 12] = [0x00, 0x01, 0x05, 0x10, 0x30, 0x50, 0x60, 0x70, 0x80, 0x85, 0xD0, 0xE0];
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut program = Program::with_nand(rng.choice(NandPart::ALL).unwrap());
        program.config.relaxed = Rule::all().collect();
        let mut machine = program.finished();
        for _ in 0..300 {
            let (base, span) = rng.choice(BLOCKS).unwrap();
            let address = base + 4 * rng.u32(..span / 4);
            let values =
                [rng.u32(..), rng.u32(..) >> rng.u32(..32), rng.choice(NAND_COMMANDS).unwrap(), u32::MAX];
            machine.write_register(address, rng.choice(values).unwrap());
            machine.read_register(address);
            machine.run_for(Duration::from_micros(rng.u64(..20))).unwrap();
        }
        machine.screen();
        assert!(!machine.tolerated().is_empty(), "seed {seed}");
    }
}
