//! Scripts on the board, and what may follow a failure. `make interop` compares the language with U-Boot's.

use std::time::Duration;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, small_loader};
use stepstone_formats::image::uimage::{Contents, Parts};
use stepstone_shell::{NESTING_LIMIT, PROMPT, SCRIPT_LIMIT};
use stepstone_sim::{BootSwitch, NorPart};

const GUARDED: &str = "because an earlier command failed";

/// `text` as `mkimage -T script` wraps it.
fn script(text: &str) -> Vec<u8> {
    let mut payload = Vec::new();
    Parts::join(&[text.as_bytes()], |piece| payload.extend(piece));
    kernels::uimage_with(&payload, |header| header.contents = Contents::SCRIPT)
}

/// One command and a comment, of `length` bytes in all.
fn padded_script(command: &str, length: usize) -> Vec<u8> {
    script(&format!("{command} {}", "#".repeat(length - command.len() - 1)))
}

#[test]
fn a_board_without_a_card_falls_back_to_nand() {
    let kernel = kernels::zimage(5000);
    let setup = Setup::default()
        .install("kernel", &kernel)
        .set("sdboot", "mmc init; fatload mmc 0:1 32000000 zImage; bootm 32000000")
        .set("bootcmd", "run sdboot; run nandboot");
    for nandboot in ["nboot.e kernel; bootm", "nand read 32000000 kernel 2000; bootm 32000000", "bootnand"] {
        let mut board = setup.clone().set("nandboot", nandboot).prompt();
        // RAM outlasts a reset, so an older kernel may lie just where the card's should have gone.
        board.put(LOAD_ADDRESS, &kernels::zimage(4000));
        board.type_line("reset");
        let entry = board.entry();
        assert!(entry.runs(&kernel) && entry.log.contains(GUARDED), "{}", entry.log);
    }
}

#[test]
fn after_a_failure_no_command_changes_flash() {
    let mut board = Setup::default().two_slots().in_nor().prompt();
    board.download(&kernels::zimage(4000));
    let nor = board.nor();
    for writer in [
        "nand erase kernel",
        "nand write 32000000 kernel 800",
        "nand write.raw 32000000 560000",
        "nand markbad 560000",
        "nand scrub kernel",
        "install kernel",
        "install loader self",
        "install nor self",
        "saveenv",
        "env save",
        "slot try",
        "mmc install",
        "nor erase",
        "nor write 32000000 100000 10",
        "erase all",
        "cp.b 32000000 100000 10",
    ] {
        board.refuses(&format!("usb start; {writer}"), GUARDED);
    }
    assert!(board.flash_log().is_empty() && board.nor() == nor);
    assert!(board.try_command("usb start || true; test a = b; saveenv").ends_with("Saved\n"));
}

#[test]
fn after_a_failure_nothing_that_was_left_in_ram_is_started_or_obeyed() {
    let mut board = Setup::default().install("kernel", &kernels::zimage(4000)).prompt();
    board.download(&kernels::zimage(4000));
    for user in [
        "bootm",
        "go 32000000",
        "bootelf",
        "source",
        "env import -t 32000000",
        "cp.b 32000000 31000000 1000; bootm 31000000",
        "nboot 31000000 kernel; bootm 31000000 32000000:100",
    ] {
        board.refuses(&format!("fatload mmc 0 32000000 absent; {user}"), GUARDED);
    }
    board.refuses("nboot 31000000 kernel; fatload mmc 0 31000000 absent; bootm 31000000", GUARDED);
    board.boot("nboot 31000000 kernel; usb start; cp.b 31000000 30800000 1000; bootm 30800000");
}

#[test]
fn setenv_takes_as_many_words_as_fit_a_line() {
    let (mut board, value) = (Board::ready(), ["a=1"; 500].join(" "));
    assert_eq!(
        board.command(&format!("setenv bootargs {value}; print bootargs")),
        format!("bootargs={value}\n")
    );
}

#[test]
fn the_prompt_asks_for_more_until_a_construct_is_whole() {
    let mut board = Board::ready();
    board.send("for i in 1 2\r\ndo\r\n\r\n  echo \"<$i\r\n>\"\r\ndone\r\n");
    assert!(board.wait_for_prompt().ends_with("> done\n<1\n>\n<2\n>\n"));
    board.send("if true; then\rsetenv ran 1\r\x03");
    board.wait_for_prompt();
    board.refuses("fi", "fi is out of place");
    board.refuses("printenv ran", "not set");
}

#[test]
fn the_inside_of_a_pasted_if_never_runs_without_its_beginning() {
    for setup in [Setup::default(), Setup::default().program(small_loader())] {
        let mut board = setup.prompt();
        board.send("if false; then\recho ${oops\rsetenv ran 1\rfi\r");
        board.wait_for_prompt();
        board.refuses("printenv ran", "not set");
    }
}

#[test]
fn pasted_lines_leave_flash_alone_after_a_failure_and_the_next_typed_line_does_not() {
    for line_end in ["\r", "\n", "\r\n", "\r\n\r\n"] {
        let mut board = Board::ready();
        board.take_flash_log();
        board.send(["fatload mmc 0 32000000 zImage", "echo on", "nand erase 60000 20000", ""].join(line_end));
        board.wait_for("flash is left alone");
        board.run_for(Duration::from_millis(100)).unwrap();
        assert!(board.flash_log().is_empty());
        board.command("nand erase 60000 20000");
        assert!(!board.flash_log().is_empty());
    }
}

#[test]
fn ctrl_c_ends_a_loop_whatever_it_is_doing() {
    let mut board = Board::ready();
    for body in ["a=1", "true", "sleep 9", "loady", "loadb", "usbslave", "mm 32000000", "nand erase 0 20000"]
    {
        board.type_line(&format!("while true; do {body}; done; setenv went on"));
        board.run_for(Duration::from_millis(20)).unwrap();
        board.send("\x03");
        board.wait_for(PROMPT);
        board.refuses("printenv went", "not set");
    }
}

#[test]
fn a_script_file_survives_loading_a_kernel_over_itself() {
    let kernel = kernels::zimage(5000);
    let mut board = Setup::default().install("kernel", &kernel).prompt();
    board.download(&script(
        "nboot ${loadaddr} kernel\r\nif true; then\r\n  setenv bootargs late\r\nfi\r\nbootm",
    ));
    assert!(board.boot("source").command_line().starts_with("late "));
}

#[test]
fn a_script_file_that_is_wrong_in_any_way_does_not_begin() {
    let mut board = Board::ready();
    let mut damaged = script("setenv ran 1");
    *damaged.last_mut().unwrap() ^= 1;
    let long = |length| padded_script("setenv ran 1", length);
    for (file, reason) in [
        (b"setenv ran 1\n".to_vec(), "mkimage -A arm -T script"),
        (kernels::uimage(&noise(100)), "no script"),
        (damaged, "damaged"),
        (script("setenv ran 1\nif true; then\necho\n"), "line 2: fi is missing"),
        (long(SCRIPT_LIMIT + 1), "longer than 65536"),
    ] {
        board.download(&file);
        board.refuses("source 32000000", reason);
        board.refuses("printenv ran", "not set");
    }
    board.download(&long(SCRIPT_LIMIT));
    board.command("autoscr 32000000; printenv ran");
}

#[test]
fn a_script_that_runs_itself_stops_at_a_limit_with_room_for_any_command() {
    let mut board = Board::ready();
    let output = board.refuses("setenv again 'saveenv; run again; run again'; run again", "32 levels");
    assert_eq!(output.matches("Saved").count(), usize::from(NESTING_LIMIT) - 1);
    board.download(&padded_script("source 32000000", SCRIPT_LIMIT));
    board.refuses("source", "does a script run itself?");
}

#[test]
fn an_import_changes_everything_or_nothing() {
    let mut board = Board::ready();
    let mut import = |text: &str, options: &str| {
        board.put(LOAD_ADDRESS, text.as_bytes());
        board.try_command(&format!("env import {options} 32000000 {:x}; echo [$a][$machid]", text.len()))
    };
    assert!(import("a=1\nboard=jz2440\nnand_ecc=bch\n", "-t").ends_with("soft or hard\n[][0x7cf]\n"));
    assert!(import("board=tq2440", "-t").ends_with("a8]\n"), "a board brings its machine number");
    assert!(import("a=1\nsetenv b 2\n", "-t").contains("line 2"));
    assert_eq!(import("\u{feff}# mine\r\na = 1 2\r\n\r\nmachid=16a", "-t -r"), "[1 2][16a]\n");
    assert_eq!(import("a=3\n", "-d"), "[3][]\n");
}

#[test]
fn local_variables_are_never_saved() {
    let mut board = Board::ready();
    assert_eq!(board.command("mine=1; saveenv; showvar"), "Saved\nmine=1\n");
    board.restart();
    assert_eq!(board.command("echo [$mine]"), "[]\n");
}

#[test]
fn a_u_boot_command_that_we_lack_is_never_taken_for_another() {
    let mut board = Board::ready();
    for command in ["usb start", "loads", "bootp", "saves", "date", "ubi part root", "mem", "loop 0 1", "in"]
    {
        board.refuses(command, &format!("there is no {}:", command.split(' ').next().unwrap()));
    }
}

#[test]
fn the_small_loader_has_the_guard_and_refuses_control_flow_whole() {
    let mut board = Setup::default().program(small_loader()).prompt();
    assert!(board.try_command("run missing; echo on").ends_with("\non\n"));
    board.refuses("run missing; saveenv", GUARDED);
    board.refuses("run missing; install loader self", GUARDED);
    board.refuses("if run missing; then echo; saveenv; fi", "if needs the full loader");
    assert!(board.flash_log().is_empty());
}

#[test]
fn mm_steps_through_memory_and_nm_stays() {
    let mut board = Board::ready();
    board.put(LOAD_ADDRESS, &[0x11; 8]);
    board.send("mm.w 32000000\rabcd\r\r-\r1234\r.\rnm.b 32000006\r55\r66\rq\r");
    assert!(board.wait_for_prompt().ends_with("32000002: 1111 ? 1234\n32000004: 1111 ? .\n"));
    assert!(board.wait_for_prompt().ends_with("32000006: 55 ? 66\n32000006: 66 ? q\n"));
    assert_eq!(board.memory(LOAD_ADDRESS, 8), [0xCD, 0xAB, 0x34, 0x12, 0x11, 0x11, 0x66, 0x11]);
}

#[test]
fn the_tutorials_way_of_writing_nor_works_on_both_chips() {
    for part in NorPart::ALL {
        let mut board = Setup::default().config(|config| config.nor_part = part).in_nor().prompt();
        board.download(&noise(3001));
        assert!(board.command("flinfo").contains("0009ffff: "));
        board.refuses("erase 0 0x30000", "00030000 is inside the sector");
        assert!(board.answer("erase 0 0x2ffff", "n").contains("not confirmed"));
        assert!(board.flash_log().is_empty());
        board.command("erase 100000 +${filesize}; cp.b 32000000 100000 ${filesize}");
        assert!(board.command("erase 1f0000 + ffff").contains("001f0000-001fffff"));
        board.command("protect off all; erase 0 0x2ffff; cp.b 32000000 0 $(filesize); protect on 1:0");
        let nor = board.nor();
        assert!(nor[..3001] == noise(3001) && nor[0x10_0000..][..3001] == noise(3001));
        assert!(nor[3001..0x3_0000].iter().all(|&byte| byte == 0xFF) && nor[0x3_0000..][..8] != [0xFF; 8]);
        assert!(board.answer("erase 1:0-1", "n").contains("protected"));
        board.refuses("cp.b 32000002 100000 100", "not erased");
    }
}

#[test]
fn a_file_in_nor_serves_wherever_one_in_ram_does() {
    let (kernel, initrd) = (kernels::zimage(3000), noise(1000));
    let mut board = Setup::default().in_nor().prompt();
    for (address, file) in [
        (0x10_0000, kernels::uimage(&kernel)),
        (0x11_0000, initrd.clone()),
        (0x12_0000, script("env import -t 130000; echo $greeting")),
        (0x13_0000, b"greeting=hello\n".to_vec()),
    ] {
        board.download(&file);
        board.command(&format!("cp.b 32000000 {address:x} $filesize"));
    }
    assert!(board.command("iminfo 100000").contains("checksum: OK"));
    assert_eq!(board.command("source 120000"), "hello\n");
    let entry = board.clone().boot("usb start; bootm 100000 110000:3e8");
    assert!(entry.runs(&kernel) && entry.initrd().unwrap().1 == initrd);
    assert!(board.clone().boot("go 100000").runs(&kernel));
    board.command("nand erase kernel; nand write 100000 kernel 1000");
    board.power_cycle_from(BootSwitch::Nor);
    assert!(board.entry().runs(&kernel));
}

#[test]
fn unpacking_does_not_make_a_file_that_failed_to_load_fit_to_start() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(9000));
    board.put(0x3100_0000, &kernels::gzip(&kernel));
    let rest = "unzip 31000000 32000000; bootm 32000000";
    board.refuses(&format!("load mmc 0 31000000 new.gz; {rest}"), GUARDED);
    assert!(board.boot(rest).runs(&kernel));
}
