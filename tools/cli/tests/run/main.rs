//! `stepstone run` and `stepstone exec`, as a user meets them.

mod lessons;
mod looking;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Sends back every byte that it receives.
const ECHO: [u32; 7] = [
    0xE3A0_1205, //    mov  r1, #0x50000000
    0xE591_0010, // 1: ldr  r0, [r1, #0x10]
    0xE310_0001, //    tst  r0, #1
    0x0AFF_FFFC, //    beq  1b
    0xE5D1_0024, //    ldrb r0, [r1, #0x24]
    0xE5C1_0020, //    strb r0, [r1, #0x20]
    0xEAFF_FFF9, //    b    1b
];
/// `ldr r0, [pc, #1]`, then `b .`.
const UNALIGNED: [u32; 4] = [0xE59F_0001, 0xEAFF_FFFE, 0, 0];
/// Counts down in silence, prints `!` and spins.
const COUNT: [u32; 7] = [
    0xE3A0_0602, //    mov  r0, #0x200000
    0xE250_0001, // 1: subs r0, r0, #1
    0x1AFF_FFFD, //    bne  1b
    0xE3A0_1205, //    mov  r1, #0x50000000
    0xE3A0_0021, //    mov  r0, #'!'
    0xE5C1_0020, //    strb r0, [r1, #0x20]
    0xEAFF_FFFE, //    b    .
];
const PROMPT: &str = "stepstone> ";

/// A folder to work in, which holds the programs above.
struct Desk(TempDir);

struct Ran {
    status: i32,
    output: String,
    remarks: String,
}

impl Desk {
    fn new() -> Self {
        let desk = Desk(TempDir::new().unwrap());
        for (name, words) in [("echo.bin", &ECHO[..]), ("unaligned.bin", &UNALIGNED), ("count.bin", &COUNT)] {
            fs::write(desk.path(name), words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
                .unwrap();
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn report(&self) -> serde_json::Value {
        serde_json::from_str(&self.read("report.json")).unwrap()
    }

    fn start(&self, arguments: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepstone"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_remove("STEPSTONE_PORT");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs to the end, which must have `status`.
    #[track_caller]
    fn run(&self, arguments: &str, input: &str, status: i32) -> Ran {
        let mut child = self.start(arguments);
        // A run that is refused never reads its input.
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let ran = finish(child);
        assert_eq!(ran.status, status, "{arguments}\n{}\n{}", ran.output, ran.remarks);
        ran
    }
}

fn finish(child: Child) -> Ran {
    let done = child.wait_with_output().unwrap();
    let [output, remarks] =
        [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { status: done.status.code().unwrap(), output, remarks }
}

fn read_until(source: &mut impl Read, text: &str) {
    let mut seen = Vec::new();
    while !seen.ends_with(text.as_bytes()) {
        let mut byte = [0];
        source
            .read_exact(&mut byte)
            .unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(&seen)));
        seen.extend(byte);
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn a_bare_run_boots_the_carried_loader_and_ends_when_all_is_quiet() {
    let ran = Desk::new().run("run", "echo one two\n", 0);
    assert_has(&ran.output, "\none two\r\n");
    assert!(ran.output.ends_with(PROMPT) && ran.remarks.is_empty(), "{}{}", ran.output, ran.remarks);
}

#[test]
fn a_last_line_that_was_never_entered_is_pointed_out() {
    assert_has(&Desk::new().run("run --quiet 0.2", "echo one\necho two", 0).remarks, "no line end");
}

#[test]
fn a_setting_from_a_script_with_windows_line_ends_is_stored_clean() {
    let desk = Desk::new();
    desk.run("image --chip k9f1208 --set colour=red\r -o nand.img", "", 0);
    assert_has(&desk.run("inspect --json nand.img", "", 0).output, "\"red\"");
}

#[test]
fn output_that_nobody_reads_is_no_cause_for_a_message() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let done =
        Command::new(env!("CARGO_BIN_EXE_stepstone")).args(["completions", "bash"]).stdout(writer).output();
    let done = done.unwrap();
    assert_eq!((done.status.code(), done.stderr), (Some(141), Vec::new()));
}

#[test]
fn input_arrives_at_line_speed_and_runs_repeat_exactly() {
    let (desk, input) = (Desk::new(), "x".repeat(1151) + "!");
    let times = [(); 2].map(|()| {
        let ran = desk.run("run --ram echo.bin@0x30000000 --until ! --report report.json", &input, 0);
        assert_eq!(ran.output, input);
        desk.report()["board_ms"].as_f64().unwrap()
    });
    assert!(times[0] == times[1] && (99.0..102.0).contains(&times[0]), "{times:?}");
}

#[test]
fn input_waits_for_the_receiver_unless_flow_control_is_off() {
    let (desk, input) = (Desk::new(), "x".repeat(100));
    fs::write(desk.path("deaf.bin"), UNALIGNED[1].to_le_bytes()).unwrap();
    let command = "run --ram deaf.bin@30000000 --enforce uart-overrun --quiet 0.02";
    desk.run(command, &input, 0);
    assert_has(&desk.run(&format!("{command} --no-flow-control"), &input, 4).remarks, "uart-overrun");
}

#[test]
fn a_text_that_never_comes_is_a_failure() {
    let desk = Desk::new();
    let ran = desk.run("run --ram echo.bin@30000000 --until never --limit 0.05 --report report.json", "", 3);
    assert_has(&ran.remarks, "without printing \"never\"");
    assert!((50.0..50.01).contains(&desk.report()["board_ms"].as_f64().unwrap()));
    assert_has(
        &desk.run("run --ram echo.bin@30000000 --until never --quiet 0.01", "", 3).remarks,
        "went quiet",
    );
}

#[test]
fn a_broken_rule_is_named_and_can_be_relaxed() {
    let desk = Desk::new();
    let command = "run --ram unaligned.bin@30000000 --quiet 0.01 --report report.json";
    let ran = desk.run(command, "", 4);
    for part in
        ["rule unaligned-access", "pc       0x30000000", "address  0x30000009", "--relax unaligned-access"]
    {
        assert_has(&ran.remarks, part);
    }
    assert_eq!(desk.report()["violation"]["rule"], "unaligned-access");
    assert_has(&desk.run(&format!("{command} --relax unaligned-access"), "", 0).remarks, "relaxed rule");
    assert_eq!(desk.report()["relaxed"][0]["pc"], 0x3000_0000);
    assert_has(&desk.run("run --list-rules", "", 0).output, "unaligned-access");
}

#[test]
fn bad_arguments_are_refused_with_a_reason_and_harm_no_file() {
    let desk = Desk::new();
    fs::write(desk.path("short.img"), "truncated").unwrap();
    fs::write(desk.path("big.bin"), vec![0; (2 << 20) + 1]).unwrap();
    fs::write(desk.path("program.elf"), b"\x7fELF").unwrap();
    for (arguments, status, reason) in [
        ("run --nand short.img", 1, "fits no chip"),
        ("run --nand missing.img", 1, "missing.img"),
        ("run --nor big.bin", 1, "do not fit"),
        ("run program.elf", 1, "not a whole ELF file"),
        ("run echo.bin --boot nor --nor big.bin", 1, "leave out --nor"),
        ("run echo.bin --screenshot echo.bin", 1, "would be overwritten"),
        ("run --board beagle", 2, "jz2440"),
        ("run --press k1@soon", 2, "seconds"),
        ("run --touch 5", 2, "X,Y"),
        ("run --knob 1024", 2, "0 to 1023"),
        ("run --nor short.img --report short.img", 1, "would be overwritten"),
        ("run --report nowhere/report.json", 1, "cannot write"),
        ("run --ram echo.bin", 2, "FILE@ADDRESS"),
        ("run --ram echo.bin@0x50000000", 1, "do not fit"),
        ("run --elf echo.bin", 1, "not an ELF"),
        ("run --limit inf", 2, "seconds"),
        ("run --relax everything", 2, "there is no rule"),
        ("run --fault bad:99999", 1, "the last is 1023"),
        ("run --power-cut write:0", 2, "write:1"),
        ("run --sd missing.img", 1, "missing.img"),
        ("run --tftp echo.bin", 1, "cannot serve"),
        ("run --tftp . --nfs echo.bin", 1, "cannot serve echo.bin"),
        ("exec echo.bin", 1, "cannot load"),
    ] {
        assert_has(&desk.run(arguments, "", status).remarks, reason);
    }
    assert_eq!(desk.read("short.img"), "truncated");
}

#[test]
fn flash_writes_go_back_into_the_file_and_survive_a_power_cut() {
    let desk = Desk::new();
    desk.run("image --chip k9f1208 -o nand.img", "", 0);
    let run = |options: &str, input, status| {
        desk.run(&format!("run --nand nand.img --quiet 0.3{options}"), input, status)
    };
    run("", "setenv colour red\nsaveenv\n", 0);
    run(" --no-save", "setenv colour green\nsaveenv\n", 0);
    let before = fs::read(desk.path("nand.img")).unwrap();
    assert_has(&run(" --power-cut write:2", "setenv colour blue\nsaveenv\n", 5).remarks, "2 flash writes");
    assert!(fs::read(desk.path("nand.img")).unwrap() != before, "the half-written page is kept");
    assert_has(&run("", "printenv colour\n", 0).output, "colour=red");
}

#[test]
fn injected_faults_reach_the_guest() {
    let ran = Desk::new().run("run --fault bad:9,bad-second:11 --quiet 0.3", "nand bad\n", 0);
    ["120000", "160000"].iter().for_each(|offset| assert_has(&ran.output, offset));
}

#[test]
fn injected_faults_reach_the_file_only_when_asked() {
    let desk = Desk::new();
    desk.run("image --chip k9f1208 -o nand.img", "", 0);
    let run = |options: &str, input| desk.run(&format!("run --nand nand.img --quiet 0.3{options}"), input, 0);
    let before = fs::read(desk.path("nand.img")).unwrap();
    assert_has(&run(" --fault bad:100", "saveenv\n").remarks, "--save-faults");
    assert!(fs::read(desk.path("nand.img")).unwrap() == before);
    run(" --fault bad:100 --save-faults", "saveenv\n");
    assert_has(&run("", "nand bad\n").output, "190000");
}

#[test]
fn a_nand_file_serves_one_writing_run_or_many_reading_ones() {
    let desk = Desk::new();
    desk.run("image --chip k9f1208 -o nand.img", "", 0);
    for (first, reader_status) in [("", 1), (" --no-save", 0)] {
        let mut holder = desk.start(&format!("run --nand nand.img --quiet 0.1{first}"));
        read_until(holder.stdout.as_mut().unwrap(), PROMPT);
        assert_has(&desk.run("run --nand nand.img", "", 1).remarks, "nand.img is in use");
        desk.run("run --nand nand.img --no-save --quiet 0.1", "", reader_status);
        let replaced = desk.run("image --chip k9f1208 -o nand.img", "", reader_status);
        assert_eq!(replaced.remarks.contains("in use by a run"), reader_status == 1);
        assert_eq!(finish(holder).status, 0);
    }
}

#[test]
fn the_switch_picks_the_flash_that_boots() {
    let desk = Desk::new();
    desk.run("image --chip k9f1208 -o nand.img", "", 0);
    fs::write(desk.path("hello.bin"), &stepstone_build::example("hello").unwrap().flat).unwrap();
    for (options, first_words) in [
        ("--nor hello.bin", "Hello from NOR"),
        ("--nor hello.bin --nand nand.img", "started from NAND"),
        ("--nor hello.bin --nand nand.img --boot nor", "Hello from NOR"),
        ("--nand nand.img --boot nor", "started from NOR"),
    ] {
        assert_has(&desk.run(&format!("run {options} --quiet 0.1"), "", 0).output, first_words);
    }
    assert_has(&desk.run("run --boot nand", "", 4).remarks, "no-code");
}

#[test]
fn a_silent_computation_is_waited_for_and_an_endless_one_is_a_failure() {
    let desk = Desk::new();
    let command = "run --ram count.bin@30000000 --report report.json";
    assert_eq!(desk.run(&format!("{command} --until !"), "", 0).output, "!");
    let seconds = desk.report()["board_ms"].as_f64().unwrap() / 1e3;
    assert_eq!(desk.run(&format!("{command} --quiet {}", seconds / 4.0), "", 0).output, "!");
    assert_has(&desk.run(&format!("{command} --quiet {}", seconds / 20.0), "", 3).remarks, "still computing");
}

#[test]
fn the_board_can_have_a_network_a_card_and_a_key_held() {
    let desk = Desk::new();
    fs::write(desk.path("card.img"), vec![0; 1 << 20]).unwrap();
    let input = "dhcp\ntftp 30008000 echo.bin\nmd 30008000 1\nmmc info\n";
    let ran = desk.run("run --tftp . --sd card.img", input, 0);
    ["10.0.2.15", "e3a01205", "1 MiB"].iter().for_each(|part| assert_has(&ran.output, part));
    assert_has(&desk.run("run --press k1 --until stepstone>", "", 0).output, "stopped");
}

#[test]
fn the_trace_and_the_profile_name_registers_and_functions() {
    let desk = Desk::new();
    desk.run("run --until stepstone> --trace trace --trace-only wt,CLK --profile profile", "", 0);
    let trace = desk.read("trace");
    assert_has(trace.lines().next().unwrap(), "WTCON      <- 00000000");
    assert!(trace.contains("CLKDIVN") && !trace.contains("UTXH"), "{trace}");
    assert_has(&desk.read("profile"), "stepstone_main");
}

#[test]
fn exec_runs_an_elf_program() {
    let desk = Desk::new();
    fs::write(desk.path("hello.elf"), &stepstone_build::example("hello").unwrap().elf).unwrap();
    assert!(desk.run("exec hello.elf", "", 0).output.starts_with("Hello from"));
}

#[test]
fn exec_fails_and_names_the_functions_when_the_program_crashes() {
    let desk = Desk::new();
    fs::write(desk.path("crash.elf"), &stepstone_build::example("crash").unwrap().elf).unwrap();
    assert_has(&desk.run("exec crash.elf", "", 6).remarks, "main.rs:");
}

#[cfg(target_os = "linux")]
#[test]
fn a_pseudo_terminal_carries_the_console_and_waiting_there_costs_little() {
    let desk = Desk::new();
    let mut child = desk.start("run --ram echo.bin@30000000 --serial pty --limit 60 --report report.json");
    let (started, mut remark) = (Instant::now(), String::new());
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut remark).unwrap();
    let name = remark.split_whitespace().last().unwrap();
    for text in ["a first program\n", "and a second\r\x03\x11"] {
        let mut port = fs::File::options().read(true).write(true).open(name).unwrap();
        port.write_all(text.as_bytes()).unwrap();
        read_until(&mut port, text);
    }
    std::thread::sleep(Duration::from_secs(4));
    Command::new("sh").arg("-c").arg(format!("kill {}", child.id())).status().unwrap();
    assert_eq!(finish(child).status, 130);

    let report = desk.report();
    let board = Duration::from_secs_f64(report["board_ms"].as_f64().unwrap() / 1e3);
    assert!(board < started.elapsed() + Duration::from_millis(50), "board time ran ahead: {board:?}");
    // It polls at 10 million instructions a second, but only for the first two.
    assert!(report["instructions"].as_u64().unwrap() < 25_000_000, "{report}");
}

#[test]
fn a_run_ends_when_nobody_reads_its_output() {
    let desk = Desk::new();
    let mut child = desk.start("run --limit 60");
    read_until(child.stdout.as_mut().unwrap(), PROMPT);
    drop(child.stdout.take());
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"help\n").unwrap();
    assert_eq!(finish(child).status, 0);
}
