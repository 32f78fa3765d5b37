//! The commands that use a serial port, against a simulated board on a real pseudo-terminal.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Output, Stdio};
use stepstone_board_tests::{PtyBoard, Setup, kernels};
use stepstone_sim::NandPart;
use tempfile::TempDir;

struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn board(&self, setup: Setup) -> PtyBoard {
        let image = self.0.path().join("nand.img");
        setup.image().save(&image).unwrap();
        PtyBoard::start(self.command(""), &image)
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepstone"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The exit status, and all that was printed.
    fn run(&self, line: &str, input: &str) -> (i32, String) {
        let mut process = self.command(line).spawn().unwrap();
        process.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let Output { status, stdout, stderr } = process.wait_with_output().unwrap();
        (status.code().unwrap(), String::from_utf8_lossy(&[stdout, stderr].concat()).into())
    }

    #[track_caller]
    fn expect(&self, line: &str, input: &str, status: i32, text: &str) {
        let outcome = self.run(line, input);
        assert!(outcome.0 == status && outcome.1.contains(text), "{line}: {outcome:?}");
    }
}

fn small() -> Setup {
    Setup::new(NandPart::K9F1208)
}

#[test]
fn flash_installs_a_kernel_that_then_boots_and_console_talks_to_the_board() {
    let desk = Desk::new();
    let board = desk.board(small());
    desk.put("Image", &kernels::raw_image(20_000));
    desk.expect(
        &format!("flash --port {} kernel Image", board.port),
        "",
        0,
        "kernel: installed and verified",
    );
    desk.expect(
        &format!("console --port {} --until {}", board.port, "Starting"),
        "boot\n",
        0,
        "Reading the kernel",
    );
}

#[test]
fn exec_runs_a_program_and_explains_its_crash() {
    let desk = Desk::new();
    let board = desk.board(small());
    desk.put("crash.elf", &stepstone_build::example("crash").unwrap().elf);
    desk.expect(&format!("exec --port {} crash.elf", board.port), "", 6, "examples/crash/main.rs:");
}

#[test]
fn exec_in_a_script_ends_when_the_program_has_had_its_say() {
    let desk = Desk::new();
    let board = desk.board(small());
    desk.put("hello.elf", &stepstone_build::example("hello").unwrap().elf);
    desk.expect(&format!("exec --port {} --quiet 2 hello.elf", board.port), "", 0, "Hello from RAM");
}

#[test]
fn exec_fails_if_the_program_returns_without_the_awaited_text() {
    const HEADER: [u32; 13] =
        [0x464C_457F, 0x01_0101, 0, 0, 40 << 16 | 2, 1, 0x3000_0000, 52, 0, 0, 32 << 16 | 52, 1, 0];
    const SEGMENT: [u32; 8] = [1, 84, 0x3000_0000, 0x3000_0000, 8, 8, 5, 4];
    /// `mov r0, #0; bx lr`
    const CODE: [u32; 2] = [0xE3A0_0000, 0xE12F_FF1E];
    let desk = Desk::new();
    let board = desk.board(small());
    desk.put("brief.elf", &kernels::words(&[&HEADER[..], &SEGMENT, &CODE].concat()));
    desk.expect(&format!("exec --port {} brief.elf", board.port), "", 0, "returned 0x0");
    desk.expect(&format!("exec --port {} --until PASS brief.elf", board.port), "", 3, "without printing");
}

#[test]
fn mistakes_are_named_with_their_remedy() {
    let desk = Desk::new();
    desk.put("old.img", b"precious");
    desk.expect("flash --port ./no-such-port loader", "", 1, "cannot open ./no-such-port");
    desk.expect("console --port ./no-such-port", "", 1, "plug the adapter in");
    desk.expect("flash --port ./no-such-port kernel", "", 1, "give a partition and its file");
    desk.expect("flash --port ./no-such-port kernel missing", "", 1, "cannot read missing");
    desk.expect("flash --port ./no-such-port loader kernel missing", "", 1, "cannot read missing");
    desk.expect("backup --port ./no-such-port --force .", "", 1, "cannot write .: it is not a regular file");
    desk.expect("backup --port ./no-such-port --force old.img", "", 1, "cannot open ./no-such-port");
    assert_eq!(std::fs::read_dir(&desk.0).unwrap().count(), 1);
    desk.expect("backup --port ./no-such-port old.img", "", 1, "--force");
    desk.expect("backup --port ./no-such-port missing/new.img", "", 1, "cannot write missing/new.img");
    desk.expect("restore --port ./no-such-port old.img", "", 1, "not the size of any known NAND chip");
}

#[test]
fn a_board_that_does_not_answer_and_an_adapter_that_is_pulled_out_are_told_apart() {
    let desk = Desk::new();
    let board = desk.board(small().install("kernel", &kernels::zimage(5000)));
    desk.expect(&format!("console --port {} --until running", board.port), "", 0, kernels::RUNNING);
    desk.expect(&format!("console --port {}", board.port), "", 0, "");
    desk.expect(&format!("flash --port {} --wait 0 loader", board.port), "", 1, "the board is silent");

    let mut flash = desk.command(&format!("flash --port {} loader", board.port)).spawn().unwrap();
    let (mut remarks, mut text) = (BufReader::new(flash.stderr.take().unwrap()), String::new());
    remarks.read_line(&mut text).unwrap();
    drop(board);
    remarks.read_to_string(&mut text).unwrap();
    assert!(text.starts_with("Waiting for the board") && text.contains("went away"), "{text}");
    assert_eq!(flash.wait().unwrap().code(), Some(1));
}
