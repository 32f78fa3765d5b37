//! A board that must come up with nobody there: locks, noise, retries, boot counting and the baud rate.

use std::time::Duration;
use stepstone_board_tests::{Board, Setup, kernels, small_loader};
use stepstone_shell::{PROMPT, TRY_RATE};
use stepstone_sim::{Fault, Key};

const NMEA: &str = "$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47\r\n";
/// From `printf sesame | sha256sum`.
const DIGEST: &str = "d0c04f4b1951e4aeaaec8223ed2039e542f3aae805a6fa7f6d794e5afff5d272";
const LOCKS: [(&str, &str); 3] =
    [("bootdelay", "-2"), ("bootstopkey", "sesame"), ("bootstopkeysha256", DIGEST)];

fn kernel() -> Vec<u8> {
    kernels::zimage(5000)
}

fn product() -> Setup {
    Setup::default().install("kernel", &kernel())
}

/// Switches a board on with noise on its console, Ctrl-C among it, and a button held.
fn pestered(setup: Setup, button: Key) -> Board {
    let mut board = setup.start();
    board.press(button);
    board.send(format!("\x03{NMEA}").repeat(200));
    board
}

#[track_caller]
fn assert_no_prompt(board: &mut Board) {
    board.send("\r\x03\rversion\r");
    board.run_for(Duration::from_millis(300)).unwrap();
    assert!(!board.transcript().contains(PROMPT), "{}", board.transcript());
}

#[test]
fn no_key_button_or_ctrl_c_stops_a_locked_board() {
    for (name, value) in LOCKS {
        for button in [Key::K1, Key::K2] {
            let setup = product().set(name, value).set("bootcmd", "sleep 0.1; nboot kernel; bootm");
            let entry = pestered(setup, button).entry();
            assert!(entry.runs(&kernel()) && !entry.log.contains("error"), "{}", entry.log);
        }
    }
}

#[test]
fn the_stop_key_opens_the_prompt_within_bootdelay_and_ends_bootretry() {
    for (name, value) in &LOCKS[1..] {
        let mut board = product().set(name, value).set("bootdelay", "1").set("bootretry", "1").start();
        board.wait_for("Autoboot in 1 seconds");
        let mut stranger = board.clone();
        stranger.send(format!("sesam\rSesame\r{DIGEST}\r"));
        stranger.entry();
        board.send("oops\rsesame");
        board.wait_for_prompt();
        board.run_for(Duration::from_secs(2)).unwrap();
        assert!(board.command("version").contains("full"));
    }
}

#[test]
fn a_failed_boot_does_not_open_a_board_that_has_a_stop_key() {
    for (name, value) in [("bootcmd", "bootnand"), ("bootcmd", ""), ("bootdelay", "-1"), ("bootdelay", "-2")]
    {
        let mut board = Setup::default().set("bootstopkey", "sesame").set(name, value).start();
        board.wait_for("locked");
        assert_no_prompt(&mut board);
        board.send("sesame");
        board.wait_for_prompt();
    }
}

#[test]
fn the_small_loader_is_no_way_round_a_lock() {
    for (name, value) in LOCKS {
        let alone = |setup: Setup| setup.program(small_loader()).set(name, value);
        assert!(pestered(alone(product()), Key::K1).entry().runs(&kernel()));
        let mut board = pestered(alone(Setup::default()), Key::K1);
        board.wait_for("Set switch S2 to NOR");
        assert_no_prompt(&mut board);
    }
}

#[test]
fn the_nor_switch_is_the_way_back() {
    for (name, value) in LOCKS {
        let mut board = product().set(name, value).in_nor().start();
        board.hold(Some(b' '));
        board.wait_for_prompt();
    }
}

#[test]
fn a_stop_key_that_could_never_match_is_refused() {
    let mut board = Board::ready();
    board.refuses("setenv bootstopkeysha256 sesame", "64 digits");
    assert!(board.command("setenv bootstopkey sesame").contains("no time to type"));
}

#[test]
fn with_bootretry_a_talking_gps_only_delays_the_boot() {
    let mut board = product().set("bootretry", "2").start();
    for second in 0..3 {
        assert!(!board.transcript().contains(kernels::RUNNING), "booted after {second} s");
        // Its binary messages may hold a Ctrl-C or open a quote.
        board.send(format!("{NMEA}\x03'{NMEA}"));
        board.run_for(Duration::from_millis(900)).unwrap();
    }
    assert!(board.transcript().contains(PROMPT) && board.transcript().contains(kernels::RUNNING));
}

#[test]
fn bootretry_waits_for_a_person_and_tries_a_failed_boot_again() {
    let setup = Setup::default().set("bootretry", "1").set("bootcmd", "echo trying; false");
    let mut board = setup.clone().start();
    board.wait_for_prompt();
    for _ in 0..4 {
        board.run_for(Duration::from_millis(700)).unwrap();
        board.command("version");
    }
    assert_eq!(board.transcript().matches("trying").count(), 1);
    board.run_for(Duration::from_millis(2500)).unwrap();
    assert_eq!(board.transcript().matches("trying").count(), 3);

    let mut board = setup.prompt();
    board.run_for(Duration::from_secs(3)).unwrap();
    assert!(!board.transcript().contains("trying"), "K1 shows that a person is there");
}

#[test]
fn silent_hides_the_loader_and_linux_until_the_prompt() {
    let setup = product().set("silent", "1");
    for bootcmd in ["bootnand", "echo hello; bootnand"] {
        let entry = setup.clone().set("bootcmd", bootcmd).start().entry();
        assert_eq!(entry.log, kernels::RUNNING);
        assert!(entry.command_line().contains(" console= ") && !entry.command_line().contains("ttySAC"));
    }
    assert!(
        setup.clone().set("silent_linux", "no").start().entry().command_line().contains("console=ttySAC0")
    );
    assert_eq!(setup.prompt().command("echo heard"), "heard\n");
}

#[test]
fn preboot_runs_before_the_countdown_unless_k1_is_held() {
    let setup = product().set("preboot", "false; echo early; setenv bootdelay 1");
    assert!(setup.clone().start().entry().log.contains("early\nHit any key"));
    assert!(!setup.prompt().transcript().contains("early"));
}

#[test]
fn with_one_slot_altbootcmd_runs_once_bootlimit_is_used_up() {
    let setup = product().set("bootlimit", "2").set("altbootcmd", "setenv bootargs rescue $bootcount; boot");
    let mut board = setup.clone().set("upgrade_available", "1").prompt();
    let lines = [(); 4].map(|()| {
        board.power_cycle();
        board.entry().command_line()
    });
    assert!(lines[..2].iter().all(|line| line.starts_with("noinitrd")), "{lines:?}");
    assert!(lines[2].starts_with("rescue 3 ") && lines[3].starts_with("rescue 4 "), "{lines:?}");

    let mut confirmed = setup.set("bootcount", "9").start();
    assert!(confirmed.entry().command_line().starts_with("noinitrd") && confirmed.flash_log().is_empty());
}

/// Slot A is confirmed, and slot B has a kernel on trial.
fn updated(bootcmd: &str, new: &[u8]) -> Setup {
    let setup = Setup::default().two_slots().install("kernel_a", &kernel()).install("kernel_b", new);
    setup.set("bootcmd", bootcmd).set("boot_slot", "b").set("upgrade_available", "1").set("bootlimit", "2")
}

#[test]
fn a_trial_is_counted_and_rolled_back_however_bootcmd_starts_the_kernel() {
    let new = kernels::zimage(6000);
    for bootcmd in ["nboot.e kernel; bootm", "nand read 30008000 kernel 2000; go 30008000", "echo; bootnand"]
    {
        let mut board = updated(bootcmd, &new).start();
        for try_number in 1..=2 {
            let entry = board.entry();
            let line = entry.command_line();
            assert!(
                entry.runs(&new) && entry.log.contains(&format!("trial {try_number} of 2")),
                "{}",
                entry.log
            );
            assert!(line.contains("rauc.slot=B s3c2410_wdt"), "{line}");
            // Nothing but the watchdog brings the next boot.
        }
        let entry = board.entry();
        assert!(entry.runs(&kernel()) && entry.command_line().ends_with("rauc.slot=A"), "{}", entry.log);
    }
}

#[test]
fn under_a_bootcmd_of_ones_own_a_damaged_kernel_gives_way_and_a_rollback_runs_altbootcmd() {
    let new = kernels::uimage(&kernels::zimage(6000));
    let setup = updated("nboot.e kernel; bootm", &new).set("altbootcmd", "echo undone; run bootcmd");
    let entry = setup.clone().set("bootcount", "2").start().entry();
    assert!(entry.runs(&kernel()) && entry.log.contains("undone"), "{}", entry.log);

    let mut board = setup.prompt();
    let listing = board.command("mtdparts");
    let offset = listing.lines().find(|line| line.contains("kernel_b")).unwrap().split_whitespace();
    let page = offset.filter_map(|word| u32::from_str_radix(word, 16).ok()).max().unwrap() / 2048 + 1;
    for bit in 0..2 {
        board.inject(format!("flip:{page}:9:{bit}").parse::<Fault>().unwrap()).unwrap();
    }
    board.power_cycle();
    let entry = board.entry();
    assert!(entry.runs(&kernel()) && entry.log.contains("slot B was dropped"), "{}", entry.log);
}

#[test]
fn a_baud_rate_is_kept_only_once_enter_has_come_at_it() {
    let mut board = Board::ready();
    board.set_max_baud(Some(230_400));
    // The blank line was typed at the old rate, so it proves nothing.
    board.send("setenv baudrate 921600; saveenv\r\r");
    assert!(board.wait_for_prompt().contains("no Enter came at 921600"));
    assert!(board.flash_log().is_empty() && board.command("echo $baudrate") == "115200\n");

    board.type_line("setenv baudrate 230400; saveenv");
    board.wait_for(TRY_RATE);
    board.run_for(Duration::from_secs(1)).unwrap();
    board.set_baud(Some(230_400));
    board.send("\r");
    assert!(board.wait_for_prompt().contains("Saved"));
    board.power_cycle();
    assert!(board.wait_for_prompt().contains("no kernel"));
}

#[test]
fn k1_gives_115200_whatever_rate_was_saved() {
    for setup in [Setup::default(), Setup::default().in_nor(), Setup::default().program(small_loader())] {
        let mut board = setup.set("baudrate", "921600").config(|config| config.baud = Some(115_200)).prompt();
        board.command("setenv baudrate 115200; saveenv");
    }
}
