//! The prompt, scripts and variables.

use std::time::Duration;
use stepstone_board_tests::Board;
use stepstone_sim::ResetCause;

#[test]
fn tutorial_lines_set_print_and_run_variables() {
    let mut board = Board::ready();
    board.command(r"set size 38c00; set go_on echo a $(size)\; echo '${size}'");
    assert_eq!(board.command("print go_on"), "go_on=echo a 38c00; echo ${size}\n");
    assert_eq!(board.command("setenv size 1; run go_on"), "a 38c00\n1\n");
    board.refuses("setenv size; printenv size", "size is not set");
}

#[test]
fn a_failure_is_reported_once_and_a_malformed_line_runs_nothing() {
    let mut board = Board::ready();
    assert_eq!(
        board.try_command("setenv a 'run b'; run a && echo no || echo yes"),
        "error: b is not set\nyes\n"
    );
    assert_eq!(board.try_command("echo first; echo ${second"), "error: a closing } is missing\n");
}

#[test]
fn a_wrong_command_says_what_to_type() {
    let mut board = Board::ready();
    board.refuses("frobnicate", "try help");
    board.refuses("m", "md mw");
    board.refuses("loads", "use loady");
    board.refuses("param show", "printenv");
    board.refuses("version.x", "usage:\nversion");
    board.refuses("md 3000000g", "3000000g is not a hexadecimal number");
}

#[test]
fn the_short_names_in_tutorials_stay_unique() {
    let mut board = Board::ready();
    let names =
        "set=setenv print=printenv pri=printenv save=saveenv mtd=mtdparts tftp=tftp mmc=mmc res=reset ?=help";
    for (short, name) in names.split(' ').filter_map(|pair| pair.split_once('=')) {
        assert!(board.command(&format!("? {short}")).starts_with(name), "{short}");
    }
}

#[test]
fn keys_edit_recall_and_complete() {
    let mut board = Board::ready();
    assert_eq!(board.command("echo ac\x1b[Db"), "abc\n");
    assert_eq!(board.command("\x1b[A\x7fd"), "abd\n");
    for keys in ["printe\t", "mach\t"] {
        board.send(keys);
        board.run_for(Duration::from_millis(20)).unwrap();
    }
    assert!(board.command("").starts_with("machid="));
}

#[test]
fn a_long_paste_survives_a_slow_command_on_a_line_without_flow_control() {
    let mut board = Board::ready();
    board.set_flow_control(false);
    let lines = (0..200).map(|n| format!("\tsetenv\tboot  {n} {}", ["\r", "\n", "\r\n\r\n"][n % 3]));
    board.send(format!("\u{feff}sleep 0.5\r\n{}echo [$boot]\n", lines.collect::<String>()));
    assert!(!board.wait_for("[199]").contains("error"));
}

#[test]
fn ctrl_c_stops_the_whole_script_and_what_was_typed_ahead() {
    let mut board = Board::ready();
    for slow in ["sleep 100", "md 30000000 100000", "mtest"] {
        board.type_line(&format!("{slow} || setenv went on"));
        board.run_for(Duration::from_millis(20)).unwrap();
        let pressed = board.now();
        board.send("setenv went ahead\r\x03");
        assert!(board.wait_for_prompt().contains("Ctrl-C"));
        assert!(board.now() - pressed < Duration::from_millis(500));
        board.refuses("printenv went", "not set");
    }
}

#[test]
fn sleep_takes_its_time_and_reset_restarts() {
    let mut board = Board::ready();
    // The first command also unpacks the commands.
    board.command("sleep 0");
    let start = board.now();
    board.command("sleep 0.25");
    assert!((250..260).contains(&(board.now() - start).as_millis()));
    board.type_line("reset");
    board.wait_for("Stepstone");
    assert_eq!(board.resets().last().unwrap().0, ResetCause::Watchdog);
}

#[test]
fn only_saved_settings_outlast_the_power_and_defaults_come_back() {
    let mut board = Board::ready();
    board.command("setenv machid 16a; setenv kept 1; saveenv; setenv lost 1");
    board.restart();
    assert_eq!(board.command("echo $machid $kept $lost"), "16a 1\n");
    assert!(board.command("env default machid; echo $machid $kept").ends_with("\n0x7cf 1\n"));
    assert!(board.command("env default -a; echo $machid $kept").ends_with("\n0x7cf\n"));
    assert!(board.command("env config").contains("/dev/mtd1 0x20000 0x4000 0x20000 1\n"));
}

#[test]
fn a_setting_that_the_loader_could_not_use_is_refused() {
    let mut board = Board::ready();
    let before = board.command("printenv");
    board.refuses("setenv baudrate 1152000", "standard rate");
    board.refuses("setenv nand_ecc bch", "soft or hard");
    board.refuses("setenv mtdparts mtdparts=nand:1m(kernel)", "starts below 0x60000");
    board.refuses("setenv a=b c", "name");
    assert_eq!(board.command("printenv"), before);
}

#[test]
fn the_reference_lists_exactly_what_help_says() {
    let mut board = Board::ready();
    let mut expected = String::new();
    for line in board.command("help").lines() {
        let Some(entry) = line.strip_prefix("  ") else {
            expected += &if line.contains(' ') { String::new() } else { format!("\n## {line}\n") };
            continue;
        };
        let name = entry.split(' ').next().unwrap();
        let help = board.command(&format!("help {name}"));
        let (text, usage) = help.split_once(" - ").unwrap().1.split_once("\n\n").unwrap();
        let text = text[..1].to_uppercase() + &text[1..];
        let text =
            text.split_once('\n').map_or(format!("{text}."), |(summary, rest)| format!("{summary}.\n{rest}"));
        expected += &format!("\n### {name}\n\n```text\n{usage}```\n\n{text}\n");
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    let page = std::fs::read_to_string(path).unwrap();
    let introduction = page.split("\n## ").next().unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, format!("{introduction}{expected}")).unwrap();
    }
    let page = std::fs::read_to_string(path).unwrap();
    assert!(
        page == format!("{introduction}{expected}"),
        "docs/commands.md is out of date; UPDATE_DOCS=1 rewrites it"
    );
}
