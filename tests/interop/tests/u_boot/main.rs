//! The same lines are typed on Stepstone and on a real U-Boot.

mod peer;

use peer::UBoot;
use std::fs;
use stepstone_board_tests::{Board, LOAD_ADDRESS, kernels};
use stepstone_interop::{program, run};
use stepstone_shell::PROMPT;

/// What U-Boot's RAM is above ours by.
const THEIR_OFFSET: u32 = 0x1000_0000;
const SCRATCH: u32 = 0x3100_0000;

/// Errors and notes are worded differently. `$?` shows whether both loaders failed.
const REMARKS: [&str; 5] = ["error: ", "## ", "Unknown command", "libfdt ", "Working FDT"];

/// Both loaders, with one file at `$file` and free memory at `$ram`.
struct Pair(Board, UBoot);

impl Pair {
    fn with(file: &[u8]) -> Self {
        let mut pair = Self(Board::ready(), UBoot::start(&[(LOAD_ADDRESS + THEIR_OFFSET, file)]));
        let set_up = |offset| {
            format!(
                "setenv file {:x}; setenv ram {:x}; mw $ram 0 10",
                LOAD_ADDRESS + offset,
                SCRATCH + offset
            )
        };
        pair.0.put(LOAD_ADDRESS, file);
        pair.0.command(&set_up(0));
        pair.1.reply(&set_up(THEIR_OFFSET));
        pair
    }

    /// What we and what U-Boot print for a line, with U-Boot's scratch addresses turned into ours.
    fn replies(&mut self, line: &str) -> [String; 2] {
        let ends = [&format!("\n{PROMPT}"), "\n> ", " ? "];
        self.0.send(format!("{line}\r"));
        let (index, ours) = self.0.wait_for_any(&ends);
        let theirs = self.1.reply(line).replace("410000", "310000");
        [ours.strip_suffix(ends[index]).unwrap(), &theirs].map(|reply| {
            let is_kept = |line: &&str| !REMARKS.iter().any(|remark| line.starts_with(remark));
            reply.split('\n').skip(1).filter(is_kept).collect::<Vec<_>>().join("\n")
        })
    }

    /// Types each line that is no comment, and returns all that was printed.
    #[track_caller]
    fn agree(&mut self, lines: &str) -> String {
        let (mut printed, mut differences) = (String::new(), String::new());
        for line in lines.lines().filter(|line| !line.starts_with('#')) {
            let [ours, theirs] = self.replies(line);
            if ours != theirs {
                differences += &format!("{line}\n--- Stepstone\n{ours}\n--- U-Boot\n{theirs}\n\n");
            }
            printed += &(ours + "\n");
        }
        assert!(differences.is_empty(), "{differences}");
        printed
    }
}

/// Runs a command that makes the file `out` from the file `in`.
fn make(command: &str, input: &[u8]) -> Vec<u8> {
    let (folder, mut words) = (tempfile::tempdir().unwrap(), command.split(' '));
    fs::write(folder.path().join("in"), input).unwrap();
    run(program(words.next().unwrap()).args(words).current_dir(&folder));
    fs::read(folder.path().join("out")).unwrap()
}

fn script(text: &str) -> Vec<u8> {
    make("mkimage -A arm -T script -d in out", text.as_bytes())
}

fn tree() -> Vec<u8> {
    make("dtc -I dts -O dtb -o out in", include_bytes!("board.dts"))
}

#[test]
fn the_language_prints_what_u_boot_prints() {
    let printed = Pair::with(b"none").agree(include_str!("language.txt"));
    assert!(printed.contains("1x\n1y\n2x\n2y\n") && printed.contains("x=bonono"), "{printed}");
}

#[test]
fn fdt_prints_and_changes_what_u_boot_does() {
    let printed = Pair::with(&tree()).agree(include_str!("trees.txt"));
    assert!(printed.contains("bytes = [01 02 ab];"), "{printed}");
}

#[test]
fn a_boot_script_from_mkimage_leaves_the_same_output_and_variables() {
    let mut pair = Pair::with(&script(include_str!("boot.cmd")));
    let printed = pair.agree(&"source $file; echo $?; printenv order left_A left_B\n".repeat(4));
    assert!(printed.contains("Booting B; 0 and 0 tries left\n0\n") && printed.contains("No system is left"));

    let windows = format!("\u{feff}{}", include_str!("boot.cmd").replace('\n', "\r\n"));
    pair.0.put(LOAD_ADDRESS, &script(&windows));
    assert!(
        pair.0
            .command("env delete left_A left_B; autoscr $file")
            .ends_with("Booting A; 0 and 2 tries left\n")
    );
}

#[test]
fn u_boots_own_environment_imports_whole_and_its_scripts_parse() {
    let mut pair = Pair::with(b"none");
    let listing = pair.1.reply("printenv");
    let variables: Vec<_> =
        listing.lines().filter(|line| line.contains("boot") && line.contains('=')).collect();
    assert!(variables.len() > 20, "{listing}");
    let text = variables.join("\n");
    for (option, file) in [
        ("-t", text.clone().into_bytes()),
        ("-c", make("mkenvimage -s 0x2000 -o out in", text.as_bytes())),
        ("-c", make("mkenvimage -r -s 0x2000 -o out in", text.as_bytes())),
    ] {
        let mut board = pair.0.clone();
        board.download(&file);
        board.command(&format!("env import {option} $fileaddr $filesize"));
        let ours = board.command("printenv");
        assert!(variables.iter().all(|line| ours.contains(&format!("{line}\n"))), "{ours}");
    }
    for (_, commands) in variables.iter().filter_map(|line| line.split_once('=')) {
        assert_eq!(pair.0.command(&format!("if false; then {commands}; fi; echo read")), "read\n");
    }
}

#[test]
fn a_changed_tree_reaches_the_kernel_and_dtc_reads_it() {
    let mut board = Board::ready();
    board.put(SCRATCH, &tree());
    board.download(&kernels::zimage(3000));
    board.command("fdt addr 31000000; fdt resize; fdt set console status disabled; fdt rm /soc/nand");
    let tree = board.boot("bootz 32000000 - 31000000").device_tree().unwrap();
    let source = String::from_utf8(make("dtc -I dtb -O dts -o out in", &tree)).unwrap();
    assert!(source.contains("status = \"disabled\";") && !source.contains("nand@"), "{source}");
}

/// Each row of the manual's list that shows in output: the line, what we print, and what U-Boot prints.
#[test]
fn the_listed_differences_are_real() {
    let mut pair = Pair::with(&script("true\nfalse\n"));
    for (line, ours, theirs) in [
        ("source $file; echo $?", "1", "0"),
        ("false && echo a || echo b", "b", ""),
        ("setenv s 'exit 3; echo b'; run s; echo $?", "3", "b\n0"),
        (r"echo 'a\b'", r"a\b", "ab"),
        (r#"echo "\$x\;""#, "$x;", r"\$x\;"),
        ("setenv v 1; echo $(v)", "1", "$(v)"),
        ("w=1; w=; echo [$w]", "[]", "[1]"),
        ("test $unset = a; echo $?", "1", "0"),
        ("test a is b; echo $?", "1", "0"),
        ("setexpr x zz + 1; echo $?", "1", "0"),
    ] {
        assert_eq!(pair.replies(line), [ours, theirs], "{line}");
    }
}
