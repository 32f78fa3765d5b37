//! The runtime with code from arm-none-eabi-gcc.

use std::fs;
use std::path::Path;
use std::process::Command;
use stepstone_board_tests::{Setup, example};
use stepstone_build::{Firmware, WeakKind, weak_symbols, workspace};
use stepstone_formats::unwind::REPORT_END;
use stepstone_interop::{program, run};

fn with_c() -> Firmware {
    stepstone_build::build("stepstone-with-c", "with-c").unwrap_or_else(|error| panic!("{error}"))
}

/// Compiles `source` against stepstone.h into handlers.o.
fn gcc(folder: &Path, source: &str) -> Command {
    fs::write(folder.join("handlers.c"), format!("#include <stepstone.h>\n{source}")).unwrap();
    let mut gcc = program("arm-none-eabi-gcc");
    gcc.current_dir(folder).args(["-mcpu=arm920t", "-Wall", "-Werror", "-c", "handlers.c", "-I"]);
    gcc.arg(workspace().join("crates/rt/include"));
    gcc
}

#[test]
fn stack_and_64_bit_arguments_pass_both_ways_and_c_overrides_a_handler() {
    let (firmware, [a, b, c, d, e]) = (with_c(), [1i64, 2 << 32, 200, 3 << 40, -4]);
    let sum = 3 * a + 4 * b + 6 * c + 8 * d + 12 * e;
    let text = Setup::default().program(&firmware.flat).start().wait_for("ticks");
    assert_eq!(text, format!("C returned {sum}\nC counted 10 ticks"));
    let overridden = weak_symbols(&firmware.elf).unwrap().into_iter().filter(|weak| weak.overridden);
    assert_eq!(overridden.map(|weak| weak.name).collect::<Vec<_>>(), ["TIMER0"]);
    assert_eq!(stepstone_debug::newer_instructions(&firmware.elf).unwrap(), []);
}

#[test]
fn a_backtrace_goes_through_a_c_frame() {
    let firmware = with_c();
    let mut board = Setup::default().program(&firmware.flat).start();
    board.run_to(firmware.symbol("c_sum").unwrap());
    board.cpu_mut().set_register(0, 0);
    let names = stepstone_debug::decode_report(&board.wait_for(REPORT_END), &firmware.elf);
    let order = ["rust_weigh", "c_sum", "sum.c:10", "with_c::main"].map(|name| names.find(name));
    assert!(order[0].is_some() && order.is_sorted(), "{names}");
}

#[test]
fn the_header_knows_every_interrupt_and_refuses_other_names() {
    let folder = tempfile::tempdir().unwrap();
    let interrupts = weak_symbols(&example("hello").elf)
        .unwrap()
        .into_iter()
        .filter(|weak| weak.kind == WeakKind::Interrupt);
    let all: String = interrupts.map(|weak| format!("STEPSTONE_INTERRUPT({}) {{}}\n", weak.name)).collect();
    assert_eq!(all.lines().count(), 59);
    run(&mut gcc(folder.path(), &all));
    let misspelt = gcc(folder.path(), "STEPSTONE_INTERRUPT(TIMER_0) {}").output().unwrap();
    assert!(
        String::from_utf8_lossy(&misspelt.stderr).contains("STEPSTONE_TIMER_0") && !misspelt.status.success()
    );
}

#[test]
fn a_handler_in_both_rust_and_c_fails_the_link() {
    let folder = tempfile::tempdir().unwrap();
    run(&mut gcc(folder.path(), "STEPSTONE_INTERRUPT(TIMER0) {}"));
    let mut cargo = stepstone_build::cargo("rustc", &workspace().join("target/firmware")).unwrap();
    cargo.args(["--package", "stepstone-test-firmware", "--bin", "latency", "--", "-C"]);
    let output =
        cargo.arg(format!("link-arg={}", folder.path().join("handlers.o").display())).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("duplicate symbol: TIMER0")
            && !output.status.success()
    );
}
