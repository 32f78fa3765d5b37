//! `stepstone run --gdb` with the real gdb.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use stepstone_interop::{program, run};
use stepstone_nand::Geometry;
use tempfile::TempDir;

struct Transcript {
    gdb: String,
    console: String,
    remarks: String,
    status: Option<i32>,
}

/// Boots the loader from NAND under gdb, which runs `commands`.
fn debug(options: &[&str], commands: &[&str]) -> Transcript {
    let (folder, loader) = (TempDir::new().unwrap(), &stepstone_board_tests::loaders().small);
    let [image, elf] = ["nand.img", "stepstone.elf"].map(|name| folder.path().join(name));
    let mut builder = stepstone_image::Builder::new(Geometry::K9F1208);
    builder.loader(&loader.flat).unwrap().finish().unwrap().save(&image).unwrap();
    fs::write(&elf, &loader.elf).unwrap();

    let mut board = stepstone_interop::stepstone();
    board.args(["run", "--gdb", "0", "--limit", "10", "--nand"]).arg(&image).args(options);
    let mut board = board.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut remarks = BufReader::new(board.stderr.take().unwrap());
    let mut line = String::new();
    remarks.read_line(&mut line).unwrap();
    let (_, connect) = line.trim().split_once("waiting for gdb: ").expect(&line);
    assert!(connect.starts_with("target remote 127.0.0.1:"), "{line}");

    // What monitor commands print goes to gdb's standard error, so both streams are logged to one file.
    let log = folder.path().join("gdb.log");
    let mut gdb = program("gdb-multiarch");
    gdb.args(["-batch", "-nx", "-iex", "set debuginfod enabled off"]).arg(&elf);
    let logging = [&format!("set logging file {}", log.display()), "set logging enabled on", connect];
    logging.iter().chain(commands).for_each(|command| _ = gdb.args(["-ex", command]));
    run(&mut gdb);

    let done = board.wait_with_output().unwrap();
    remarks.read_to_string(&mut line).unwrap();
    let console = String::from_utf8_lossy(&done.stdout).into_owned();
    Transcript { gdb: fs::read_to_string(log).unwrap(), console, remarks: line, status: done.status.code() }
}

/// Checks that `text` holds `parts` in this order.
#[track_caller]
fn assert_sequence(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in:\n{text}")).1
    });
}

#[test]
fn gdb_follows_the_boot_from_the_stepping_stone_through_the_relocation_to_main() {
    let session = debug(
        &["--until", "stepstone> "],
        &[
            "info registers pc",
            "break *((char *)&copy_image - (char *)&_start)",
            "break stepstone_boot::stage",
            "break stepstone_main",
            "continue",
            r#"printf "before %d\n", *(int *)&__stage_window == *(int *)0"#,
            "stepi 3",
            r#"printf "after %d\n", *(int *)&__stage_window == *(int *)0"#,
            "continue",
            "continue",
            // In the small loader a function that never returns keeps no return address, so gdb finds no end.
            "backtrace 8",
            "monitor time",
            "monitor register 4c000014",
            "continue",
        ],
    );
    let stops = ["0x0", "Breakpoint 1,", "before 0", "after 1", "Breakpoint 2,", "stage", "Breakpoint 3,"];
    let frames = ["#0 ", "main", "stepstone_rt::start"];
    let rest = ["of board time", "0x00000005", "exited normally"];
    assert_sequence(&session.gdb, &[&stops[..], &frames, &rest].concat());
    assert!(session.console.ends_with("stepstone> ") && session.status == Some(0), "{}", session.console);
}

#[test]
fn a_broken_rule_stops_in_gdb_and_can_be_relaxed_there() {
    let session = debug(
        &[],
        &[
            "set language c",
            // clz r0, r1
            "set *(unsigned *)0x800 = 0xe16f0f11",
            "set $pc = 0x800",
            "continue",
            "x/i $pc",
            "monitor relax armv5-instruction",
            "break *4",
            "continue",
            "kill",
        ],
    );
    assert_sequence(&session.gdb, &["SIGSEGV", "=> 0x800:", "Breakpoint 1,"]);
    assert_sequence(&session.remarks, &["rule armv5-instruction broken"]);
    assert_eq!(session.status, Some(0));
}

#[test]
fn a_watchpoint_catches_the_copy_and_the_board_runs_on_after_detaching() {
    let commands = ["set language c", "watch *(unsigned *)&__text_start", "continue", "detach"];
    let session = debug(&["--until", "stepstone> "], &commands);
    assert_sequence(&session.gdb, &["Hardware watchpoint 1", "Old value", "New value", "::nand::"]);
    assert!(session.console.ends_with("stepstone> ") && session.status == Some(0), "{}", session.console);
}

#[test]
fn the_monitor_reads_registers_by_name_and_works_the_controls() {
    let session = debug(
        &["--until", "stepstone> "],
        &[
            "monitor register wtcon",
            "monitor press K2",
            "monitor registers GPG",
            "monitor release k2",
            "monitor register GPGDAT",
            "monitor register UBRDIV2",
            "monitor register GPZDAT",
            "monitor leds",
            "kill",
        ],
    );
    let pressed = ["0x00008021", "56000060 GPGCON", "56000064 GPGDAT", "0x0000fff7"];
    let rest = ["0x0000ffff", "0x00000000", "neither a register's name", "LEDs ----, buzzer off"];
    assert_sequence(&session.gdb, &[pressed, rest].concat());
}
