//! Handlers, hooks, the calling standard and crash reports.

use std::time::Duration;
use stepstone_board_tests::{Board, Setup, example, test_program};
use stepstone_build::Firmware;
use stepstone_debug::{CrashWatcher, decode_report};
use stepstone_formats::unwind::REPORT_END;
use stepstone_sim::{BootSwitch, Key, Stop, Until};

const INTMSK: u32 = 0x4A00_0008;

fn boot(firmware: &Firmware) -> Board {
    Setup::default().program(&firmware.flat).start()
}

fn pause(board: &mut Board, ms: u64) {
    board.run_for(Duration::from_millis(ms)).unwrap();
}

/// Runs until a crash has been reported. Returns the report, and the named backtrace.
fn crash(board: &mut Board, firmware: &Firmware) -> (String, String) {
    let text = board.wait_for(REPORT_END) + &board.wait_for("\n");
    let report = CrashWatcher::default().feed(text.as_bytes()).unwrap();
    let names = decode_report(&report, &firmware.elf);
    (report, names)
}

/// The program's own functions in a named backtrace, innermost first.
fn functions<'a>(names: &'a str, program: &str) -> Vec<&'a str> {
    let own = names.split_whitespace().filter_map(|word| word.strip_prefix(program)?.strip_prefix("::"));
    own.map(|name| name.split("::").next().unwrap()).filter(|&name| name != "_").collect()
}

#[test]
fn timer_and_key_interrupts_arrive_after_nand_and_nor_boot() {
    let setup = Setup::default().program(&example("interrupts").flat);
    for mut board in [setup.clone().start(), setup.in_nor().start()] {
        board.wait_for("K2\r\n");
        pause(&mut board, 500);
        board.press(Key::K1);
        board.wait_for("K1 after 50 ticks");
    }
}

#[test]
fn the_loaders_tick_goes_on_while_nor_is_erased() {
    let tick = stepstone_board_tests::loaders().full.symbol("TIMER0").unwrap();
    let mut board = Setup::default().in_nor().prompt();
    board.type_line("nor erase 100000 1000");
    board.wait_for("[y/N] ");
    board.send("y\r");
    assert_eq!(board.run(&Until::after(Duration::from_secs(1)).flash_write()), Ok(Stop::FlashWrite));
    let start = board.now();
    for _ in 0..10 {
        board.step().unwrap();
        board.run_to(tick);
    }
    assert!(board.now() - start < Duration::from_millis(11), "the erase takes 18 ms");
    board.wait_for_prompt();
}

#[test]
fn an_interrupt_without_a_handler_is_named_once_and_masked() {
    let mut board = boot(&example("interrupts"));
    board.wait_for("K2\r\n");
    for key in [Key::K2, Key::K2, Key::K1] {
        board.press(key);
        pause(&mut board, 10);
        board.release(key);
        pause(&mut board, 10);
    }
    assert_eq!(board.transcript().matches("interrupt EINT11 has no handler").count(), 1);
    assert!(board.transcript().contains("K1 after"), "its neighbour on the same source still works");
}

#[test]
fn overridden_exceptions_resume_and_nested_sources_each_reach_their_own_handler() {
    let mut board = boot(&test_program("handlers"));
    assert_eq!(board.wait_for("ready\r\n"), "thumb (42, 16, 13) arm (42, 32, 13)\nready\n");
    [Key::K3, Key::K4, Key::K6].into_iter().for_each(|key| board.press(key));
    pause(&mut board, 5);
    board.release(Key::K4);
    pause(&mut board, 5);
    board.send("stone".repeat(30) + ".");
    board.wait_for(".");
    assert!(board.transcript().ends_with(&format!("\n[K3][K4][K6][K4]{}.", "STONE".repeat(30))));
}

#[test]
fn every_register_survives_an_interrupt_at_each_instruction_of_a_workload() {
    let firmware = test_program("workload");
    let mut board = boot(&firmware);
    board.run_to(firmware.symbol("workload").unwrap());
    let expected = board.clone().wait_for("\n");
    let state = |board: &Board| {
        ((0..15).map(|n| board.cpu().register(n)).collect::<Vec<_>>(), board.cpu().pc(), board.cpu().cpsr())
    };
    let (end, mut states) = (board.cpu().register(14) & !1, [0; 2]);
    while board.cpu().pc() != end {
        let before = state(&board);
        for (source, handler) in [(10, "TIMER0"), (11, "FIQ")] {
            board.write_register(INTMSK, !(1 << source));
            board.run_to(firmware.symbol(handler).unwrap());
            assert_eq!(board.cpu().register(13) % 8, 0);
            while board.cpu().cpsr() & 0x1F != before.2 & 0x1F {
                board.step().unwrap();
            }
            assert_eq!(state(&board), before);
        }
        states[before.2 as usize >> 5 & 1] += 1;
        board.step().unwrap();
    }
    assert!(states.iter().all(|&count| count > 50), "ARM and Thumb instructions: {states:?}");
    assert_eq!(board.wait_for("\n"), expected);
}

#[test]
fn each_mode_has_its_own_aligned_stack() {
    let firmware = example("hello");
    let mut board = boot(&firmware);
    board.run_to(firmware.symbol("stepstone_main").unwrap());
    for (mode, name) in
        [(0x1F, "main"), (0x11, "fiq"), (0x12, "irq"), (0x13, "svc"), (0x17, "abt"), (0x1B, "und")]
    {
        board.cpu_mut().set_cpsr(0xC0 | mode);
        let [start, end] =
            ["start", "end"].map(|side| firmware.symbol(&format!("__{name}_stack_{side}")).unwrap());
        let sp = board.cpu().register(13);
        assert!(sp.is_multiple_of(8) && start < sp && sp <= end, "{name}: {sp:#x}");
    }
}

#[test]
fn each_fault_gives_its_cause_and_the_right_backtrace() {
    let firmware = test_program("faults");
    let mut ready = Setup::default().program(&firmware.flat).in_nor().start();
    ready.wait_for("ready");
    for (letter, cause, innermost) in [
        ("n", "data abort: null pointer, address 0x00000008", &["read"][..]),
        ("w", "data abort: nothing is mapped, address 0x70000000", &["read"]),
        ("a", "data abort: unaligned access, address 0x31000001", &["read"]),
        ("c", "data abort: null pointer", &["read_after_call"]),
        ("u", "undefined instruction at pc 0x300", &["undefined_thumb"]),
        ("U", "undefined instruction at pc 0x300", &["undefined_arm"]),
        ("s", "software interrupt without a handler", &["software_interrupt"]),
        ("j", "prefetch abort: no code at pc 0x70000000", &["jump"]),
        ("p", "index out of bounds: the len is 3 but the index is 7", &["index"]),
    ] {
        let mut board = ready.clone();
        board.send(letter);
        let (report, names) = crash(&mut board, &firmware);
        assert!(report.contains(cause), "{report}");
        assert_eq!(
            functions(&names, "faults"),
            [innermost, &["inner", "outer", "main"]].concat(),
            "{report}{names}"
        );
        pause(&mut board, 1);
        assert_eq!(board.leds(), [true; 4]);
    }
    ready.send("i");
    assert_eq!(functions(&crash(&mut ready, &firmware).1, "faults"), ["read", "inner", "outer", "TIMER0"]);
}

#[test]
fn a_stack_overflow_faults_cleanly_with_small_frames_and_large() {
    let firmware = test_program("faults");
    for (letter, outermost) in [("o", "recurse"), ("O", "main")] {
        let mut board = boot(&firmware);
        board.wait_for("ready");
        board.send(letter);
        let (report, names) = crash(&mut board, &firmware);
        assert!(report.contains("data abort: stack overflow"), "{report}");
        let functions = functions(&names, "faults");
        assert!(functions[..8] == ["recurse"; 8] && functions.last() == Some(&outermost), "{report}{names}");
    }
}

#[test]
fn the_crash_example_names_lines_and_its_report_survives_one_warm_reset() {
    let firmware = example("crash");
    let mut board = boot(&firmware);
    let (report, names) = crash(&mut board, &firmware);
    assert_eq!(functions(&names, "crash"), ["leaf", "arm_caller", "thumb_caller", "main"]);
    let source = include_str!("../../../examples/crash/main.rs");
    let line = 1 + source.lines().position(|line| line.contains("leaf(address) + 2")).unwrap();
    assert!(names.contains(&format!("examples/crash/main.rs:{line}\n")), "{names}");
    assert!(decode_report(&report, &example("hello").elf).contains("another build"));

    let mut cold = board.clone();
    cold.power_cycle();
    assert!(!cold.wait_for(REPORT_END).contains("Before the reset"));
    board.reset();
    assert!(board.wait_for("Before the reset:").ends_with(':'));
    assert_eq!(crash(&mut board, &firmware).0, report);
    board.reset();
    assert!(!board.wait_for(REPORT_END).contains("Before the reset"));
}

#[test]
fn the_loader_shows_a_programs_crash_after_the_reset_button() {
    let mut board = Setup::default().prompt();
    board.download(&example("crash").flat);
    board.type_line("go 32000000");
    board.wait_for(REPORT_END);
    pause(&mut board, 5);
    board.reset();
    assert!(board.stop_at_prompt().contains("data abort: null pointer"));
}

#[test]
fn a_port_made_of_hooks_changes_clocks_console_and_leds() {
    let firmware = example("tq2440");
    let mut board = Setup::default().program(&firmware.flat).in_nor().start();
    board.nand_mut().set_data(0, &firmware.flat);
    for switch in [BootSwitch::Nor, BootSwitch::Nand] {
        board.power_cycle_from(switch);
        board.wait_for("TQ2440: running at 300 MHz");
        assert_eq!((board.clocks()[0] / 1_000_000, board.leds()), (300, [true, false, false, false]));
    }
    let summary = firmware.summary().unwrap();
    assert!(summary.ends_with("default hooks: before_kernel after_crash"), "{summary}");
}

#[test]
fn the_build_warns_of_hooks_that_a_port_has_missed() {
    let summary = test_program("half_port").summary().unwrap();
    assert!(summary.contains("default hooks: TIMING CONSOLE early_init console_write\n"), "{summary}");
    assert!(summary.contains("must supply TIMING") && summary.contains("must supply early_init"));
    assert!(
        !summary.contains("must supply LEDS") && !example("hello").summary().unwrap().contains("warning")
    );
}

#[test]
fn the_last_hook_runs_before_a_kernel_that_finds_the_mmu_off() {
    let mut board = boot(&test_program("half_port"));
    board.wait_for("goodbye");
    let cpu = board.cpu();
    assert_eq!((cpu.register(1), cpu.cpsr() & 0xFF, cpu.control() & 0x2007), (1999, 0xD3, 0));
    assert_eq!(board.leds(), [false, false, false, true]);
}
