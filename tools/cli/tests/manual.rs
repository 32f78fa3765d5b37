//! The host commands that the manual and `--help` show.

use std::path::Path;
use std::process::{Command, Stdio};
use stepstone_manual::{Desk, Page, Runner, pages};

const STEPSTONE: &str = env!("CARGO_BIN_EXE_stepstone");

fn output(folder: &Path, arguments: &[&str]) -> String {
    let done =
        Command::new(STEPSTONE).args(arguments).current_dir(folder).stdin(Stdio::null()).output().unwrap();
    assert!(done.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

/// Each subcommand with its help.
fn helps() -> Vec<(String, String)> {
    let help = |arguments: &[&str]| output(Path::new("."), arguments);
    let overview = help(&["--help"]);
    let list = overview.split_once("Commands:\n").unwrap().1.lines();
    let names = list.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    names.map(|name| (name.to_owned(), help(&[name, "--help"]))).collect()
}

/// Checks that wherever `line` calls `stepstone`, the subcommand and its long options exist.
fn assert_exists(helps: &[(String, String)], line: &str, place: &str) {
    for command in line.split(['|', '&', ';']) {
        let words: Vec<_> = command.split_whitespace().collect();
        let ["stepstone" | "build/stepstone", name, arguments @ ..] = &words[..] else { continue };
        // The options of `build` are cargo's.
        if name.starts_with("--") || *name == "build" {
            continue;
        }
        let help = helps.iter().find(|(known, _)| known == name);
        let help = &help.unwrap_or_else(|| panic!("{place}: no such command in {line:?}")).1;
        let listed = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let known: Vec<_> = listed.flat_map(|line| line.trim_start().split([' ', '[']).take(2)).collect();
        for option in arguments.iter().filter(|word| word.starts_with("--")) {
            assert!(known.contains(option), "{place}: no option {option} in {line:?}");
        }
    }
}

#[test]
fn the_manuals_commands_work() {
    let run = |page: &Page| Desk::run_page(page, Runner::Host, Path::new(STEPSTONE), None);
    assert!(pages().iter().map(run).sum::<usize>() > 0);
}

#[test]
fn commands_that_need_hardware_or_stand_in_a_sentence_name_real_options() {
    let helps = helps();
    for page in pages() {
        page.command_lines().for_each(|line| assert_exists(&helps, line, &page.path));
    }
}

#[test]
fn every_subcommand_has_an_example_in_its_help() {
    let helps = helps();
    for (name, help) in &helps {
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("stepstone {name}")), "{name} has no example");
        examples.lines().for_each(|line| assert_exists(&helps, line, name));
    }
}

#[test]
fn the_manuals_boot_logs_are_what_the_loader_prints() {
    // Every change to the loader moves its sections, so addresses are left out.
    let words = |line: &str| {
        let is_address = |word: &&str| word.len() >= 5 && word.chars().all(|digit| digit.is_ascii_hexdigit());
        line.split([' ', '\t', ',', '-']).filter(|word| !is_address(word)).collect::<String>()
    };
    let folder = tempfile::tempdir().unwrap();
    output(folder.path(), &["image", "-o", "nand.img"]);
    let real = output(folder.path(), &["run", "--nand", "nand.img", "--until", "stepstone> "]);
    let real: Vec<_> = real.trim().lines().map(words).collect();
    let pages = pages();
    let blocks = pages.iter().flat_map(|page| page.blocks_for(Runner::Nobody));
    let logs: Vec<_> = blocks.filter(|block| block.text.starts_with("Stepstone 0")).collect();
    assert!(!logs.is_empty());
    logs.iter().for_each(|log| assert_eq!(log.text.lines().map(words).collect::<Vec<_>>(), real));
}
