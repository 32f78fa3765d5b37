//! Small programs of the kind that courses begin with, seen and driven from the command line.

use super::*;

/// Lights the Mini2440's LED1 while K1 is held, and leaves the watchdog running.
pub const KEY_TO_LED: [u32; 7] = [
    0xE3A0_0456, //    mov  r0, #0x56000000
    0xE3A0_1B01, //    mov  r1, #1 << 10
    0xE580_1010, //    str  r1, [r0, #0x10]    GPBCON
    0xE590_1064, // 1: ldr  r1, [r0, #0x64]    GPGDAT
    0xE1A0_1281, //    mov  r1, r1, lsl #5
    0xE580_1014, //    str  r1, [r0, #0x14]    GPBDAT
    0xEAFF_FFFB, //    b    1b
];
const SPIN: u32 = 0xEAFF_FFFE;
const WAIT_FOR_INTERRUPT: u32 = 0xEE07_0F90;
const WATCHDOG_OFF: (u32, u32) = (0x5300_0000, 0);
/// As many courses have it: at 12 MHz, its refresh is 0.3 % too slow.
const SDRAM: [(u32, u32); 5] = [
    (0x4800_0000, 0x2200_0000),
    (0x4800_001C, 0x1_8005),
    (0x4800_0024, 0x8C_07A3),
    (0x4800_0028, 0xB1),
    (0x4800_002C, 0x30),
];

/// Code that writes each value to its address.
fn writing(writes: &[(u32, u32)]) -> Vec<u32> {
    // ldr r0, [pc, #8]; ldr r1, [pc, #8]; str r1, [r0]; b over the two constants
    writes
        .iter()
        .flat_map(|&(to, value)| [0xE59F_0008, 0xE59F_1008, 0xE580_1000, 0xEA00_0001, to, value])
        .collect()
}

impl Desk {
    pub fn program(&self, name: &str, parts: &[&[u32]]) {
        fs::write(
            self.path(name),
            parts.concat().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
        )
        .unwrap();
    }
}

/// The changes that a run told of, with their times in whole milliseconds.
fn changes(ran: &Ran) -> Vec<(u32, &str)> {
    let timed = ran.remarks.lines().filter_map(|line| line.strip_prefix("stepstone: ")?.split_once(" ms: "));
    timed.filter_map(|(time, change)| Some((time.parse::<f64>().ok()? as u32, change))).collect()
}

#[test]
fn a_program_boots_from_either_flash_and_its_leds_follow_the_keys_in_time() {
    let desk = Desk::new();
    desk.program("key.bin", &[&KEY_TO_LED]);
    let files = fs::read_dir(&desk.0).unwrap().count();
    for boot in ["", " --boot nor"] {
        let ran = desk.run(
            &format!("run key.bin --press k1@0.05+0.02 --press K1@0.1 --press k1@0.12 --for 0.3{boot}"),
            "",
            0,
        );
        let (lit, dark) = ("LEDs *---", "LEDs ----");
        assert_eq!(changes(&ran), [(50, lit), (70, dark), (100, lit), (110, dark), (120, lit), (220, dark)]);
    }
    assert_eq!(fs::read_dir(&desk.0).unwrap().count(), files);
}

#[test]
fn the_board_option_picks_the_wiring() {
    let desk = Desk::new();
    let pins = [(0x5600_0014, 0x21), (0x5600_0010, 0x1401), (0x5600_0050, 0x1000)];
    desk.program("pins.bin", &[&writing(&pins), &[SPIN]]);
    let shown = |board| {
        let ran = desk.run(&format!("run pins.bin --for 0.01 --board {board}"), "", 0);
        changes(&ran).into_iter().map(|(_, change)| change.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(shown("Mini2440"), ["LEDs -*--", "buzzer on"]);
    assert_eq!(shown("jz2440"), ["LEDs --*"]);
    assert_has(&desk.run("run pins.bin --board tq2440 --press k5", "", 1).remarks, "its keys are K1 to K4");
}

#[test]
fn an_led_that_is_switched_too_fast_to_see_flickers_in_one_line() {
    let desk = Desk::new();
    let (start, toggle) = ([WATCHDOG_OFF, (0x5600_0010, 0x400)], [(0x5600_0014, 0), (0x5600_0014, 0x20)]);
    desk.program("fast.bin", &[&writing(&start), &writing(&toggle), &[0xEAFF_FFF2]]);
    let ran = desk.run("run fast.bin --for 0.5", "", 0);
    assert!(changes(&ran)[0] == (0, "LEDs ~---") && changes(&ran).len() <= 2, "{}", ran.remarks);
}

#[test]
fn a_program_that_only_blinks_ends_well_by_itself() {
    let desk = Desk::new();
    // mov r2, #0x1000; 1: subs r2, r2, #1; bne 1b
    let delay = [0xE3A0_2A01, 0xE252_2001, 0x1AFF_FFFD];
    let [start, on, off] =
        [&[WATCHDOG_OFF, (0x5600_0010, 0x400)][..], &[(0x5600_0014, 0)], &[(0x5600_0014, 0x20)]].map(writing);
    desk.program("blink.bin", &[&start, &on, &delay, &off, &delay, &[0xEAFF_FFEC]]);
    let ran = desk.run("run blink.bin --quiet 0.01", "", 0);
    assert!(changes(&ran).len() > 10, "{}", ran.remarks);
    assert_has(&ran.remarks, "only repeats itself");
}

#[test]
fn a_small_miss_gives_one_warning_with_its_figures_and_a_gross_one_stops_the_run() {
    let desk = Desk::new();
    let stores = writing(&[(0x3000_0000, 1), (0x3000_0004, 2)]);
    desk.program("small.bin", &[&writing(&SDRAM), &stores, &[SPIN]]);
    desk.program(
        "gross.bin",
        &[&writing(&SDRAM), &stores, &writing(&[(0x4800_0024, 0x8C_04F5)]), &stores, &[SPIN]],
    );
    let ran = desk.run("run small.bin --for 0.01 --report report.json", "", 0);
    assert_eq!(ran.remarks.lines().count(), 1, "{}", ran.remarks);
    ["warning", "7833.3 ns", "7812.5 ns"].iter().for_each(|part| assert_has(&ran.remarks, part));
    assert_eq!(desk.report()["warnings"][0]["rule"], "sdram-refresh");
    for arguments in ["small.bin --strict", "small.bin --enforce sdram-refresh", "gross.bin"] {
        assert_has(&desk.run(&format!("run {arguments}"), "", 4).remarks, "rule sdram-refresh broken");
    }
}

#[test]
fn a_forgotten_watchdog_resets_the_board_and_says_so() {
    let desk = Desk::new();
    desk.program("asleep.bin", &[&[WAIT_FOR_INTERRUPT]]);
    let reset = "the watchdog reset the board";
    assert_eq!(changes(&desk.run("run asleep.bin", "", 0)), [(5636, reset), (11272, reset)]);
    assert_has(&desk.run("run asleep.bin --strict", "", 4).remarks, "rule watchdog broken");
}

#[test]
fn a_screenshot_shows_the_panel_or_says_why_it_is_black() {
    let desk = Desk::new();
    // 16 by 2 pixels of 24 bits, at 0x31000000.
    let lcd = [
        (0x5600_0020, 0xAAAA_AAAA),
        (0x5600_0030, 0xAAAA_AAAA),
        (0x4D00_0004, 1 << 14),
        (0x4D00_0008, 15 << 8),
        (0x4D00_0014, 0x1880_0000),
        (0x4D00_0018, 64),
        (0x4D00_0000, 0x47B),
        (0x3100_0044, 0x12_3456),
    ];
    desk.program("lcd.bin", &[&writing(&SDRAM), &writing(&lcd), &[SPIN]]);
    desk.run("run lcd.bin --for 0.01 --screenshot lcd.png", "", 0);
    let file = BufReader::new(fs::File::open(desk.path("lcd.png")).unwrap());
    let mut pixels = [0; 3 * 16 * 2];
    let frame = png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height, &pixels[3 * 17..3 * 18]), (16, 2, &[0x12, 0x34, 0x56][..]));
    assert_has(
        &desk.run("run lcd.bin --for 0 --screenshot lcd.png", "", 0).remarks,
        "black: the controller is off",
    );
}

#[test]
fn a_held_key_is_seen_by_a_program_that_waits_for_its_interrupt() {
    let desk = Desk::new();
    fs::write(desk.path("interrupts.elf"), &stepstone_build::example("interrupts").unwrap().elf).unwrap();
    desk.run("exec interrupts.elf --press k1 --until ticks --limit 1", "", 0);
}

#[test]
fn an_elf_file_boots_as_its_flat_image_does() {
    let desk = Desk::new();
    fs::write(desk.path("hello.elf"), &stepstone_build::example("hello").unwrap().elf).unwrap();
    assert_has(&desk.run("run hello.elf --for 0.1", "", 0).output, "Hello from NAND");
    assert_has(&desk.run("run hello.elf --for 0.1 --boot nor", "", 0).output, "Hello from NOR");
}

#[test]
fn a_program_laid_over_an_image_leaves_the_file_as_it_was() {
    let desk = Desk::new();
    desk.run("image --chip k9f1208 -o nand.img", "", 0);
    let before = fs::read(desk.path("nand.img")).unwrap();
    // NFCONF, NFCONT, then the erase of block 100.
    let nand = [(0, 0x1110), (4, 1), (8, 0x60), (12, 0x80), (12, 0x0C), (12, 0), (8, 0xD0)];
    desk.program(
        "erase.bin",
        &[&writing(&nand.map(|(offset, value)| (0x4E00_0000 + offset, value))), &[SPIN]],
    );
    assert_has(
        &desk.run("run erase.bin --nand nand.img --for 0.01", "", 0).remarks,
        "writes to NAND are not saved",
    );
    assert!(fs::read(desk.path("nand.img")).unwrap() == before);
    assert_has(&desk.run("run nand.img", "", 1).remarks, "give it to --nand");
}

#[test]
fn a_nor_file_serves_one_writing_run_and_a_pipe_serves_as_one() {
    let desk = Desk::new();
    let hello = stepstone_build::example("hello").unwrap();
    fs::write(desk.path("hello.bin"), &hello.flat).unwrap();
    let mut holder = desk.start("run --nor hello.bin --quiet 0.1");
    read_until(holder.stdout.as_mut().unwrap(), "Hello from NOR");
    assert_has(&desk.run("run --nor hello.bin", "", 1).remarks, "hello.bin is in use");
    assert_eq!(finish(holder).status, 0);

    if cfg!(unix) {
        let mut piped = desk.start("run --nor /dev/stdin --for 0.1");
        piped.stdin.take().unwrap().write_all(&hello.flat).unwrap();
        assert_has(&finish(piped).output, "Hello from NOR");
    }
}
