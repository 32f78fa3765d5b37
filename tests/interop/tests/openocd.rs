//! The JTAG scripts in Debian's OpenOCD, on its dummy adapter, whose target answers all ones.

use std::fs;
use std::time::Duration;
use stepstone_board_tests::{Board, Setup, example, loader};
use stepstone_interop::program;
use tempfile::TempDir;

/// Replaces what needs a board with procedures that print their arguments. `$::blocks` is NAND's state.
const RECORDER: &str = r#"
foreach name {mww nand flash verify_image load_image resume halt reset sleep} {
    rename $name {}
    proc $name {args} "echo \"did $name \$args\"; return \$::blocks"
}
proc read_memory {args} { return $::bwscon }
set blocks {}
set bwscon 0
"#;

/// Runs `script` with `$file` naming a file of `size` bytes. Returns success and the log.
fn openocd(size: usize, script: &str) -> (bool, String) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a loader.bin"), vec![0; size]).unwrap();
    let output = program("openocd")
        .current_dir(&folder)
        .args([
            "-c",
            "gdb_port disabled; tcl_port disabled; telnet_port disabled",
            "-f",
            "interface/dummy.cfg",
            "-f",
        ])
        .arg(stepstone_build::workspace().join("tools/openocd/mini2440.cfg"))
        .args(["-c", "set file {a loader.bin}; init", "-c", script, "-c", "shutdown"])
        .output()
        .expect("`make interop` installs openocd");
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The commands that `script` would send to a board, if it succeeds, or else the log.
fn recorded(script: &str) -> Result<Vec<String>, String> {
    recorded_for(5000, script)
}

fn recorded_for(size: usize, script: &str) -> Result<Vec<String>, String> {
    let (success, log) = openocd(size, &format!("{RECORDER}\n{script}"));
    let commands = log.lines().filter_map(|line| line.strip_prefix("did ")).map(String::from).collect();
    if success { Ok(commands) } else { Err(log) }
}

#[test]
fn openocd_accepts_the_board_and_gets_as_far_as_the_missing_chips() {
    let (success, log) = openocd(5000, "burn_nand $file");
    assert!(!success && log.contains("unknown NAND flash device found"), "{log}");
    let (success, log) = openocd(5000, "burn_nor $file");
    assert!(!success && log.contains("Flash Manufacturer/Device: 0xffff 0xffff"), "{log}");
    // All ones in the status register is a state that no core can resume from.
    let (success, log) =
        openocd(64, "rename resume {}; proc resume {at} {echo \"at $at\"}; start_from_ram $file");
    assert!(success && log.contains("at 0x30008000"), "{log}");
}

#[test]
fn nand_is_checked_then_erased_written_with_ecc_and_verified() {
    let steps = [
        "nand check_bad_blocks 0 0 0x20000",
        "nand info 0 0 7",
        "nand erase 0 0 0x20000",
        "nand write 0 {a loader.bin} 0 oob_softecc",
        "nand verify 0 {a loader.bin} 0 oob_softecc",
    ];
    assert_eq!(recorded("burn_nand $file").unwrap()[3..], steps);
}

#[test]
fn a_bad_block_the_wrong_switch_or_a_large_file_stops_before_any_erase() {
    let bad_block =
        recorded("set blocks {#1: 0x00004000 (16kB) erased (marked bad)}; burn_nand $file").unwrap_err();
    assert!(
        bad_block.contains("a bad block is in the way") && !bad_block.contains("did nand erase"),
        "{bad_block}"
    );
    let switch = recorded("burn_nor $file").unwrap_err();
    assert!(switch.contains("set switch S2 to NOR") && !switch.contains("did flash"), "{switch}");
    let (success, log) = openocd(0xA0001, "burn_nand $file");
    assert!(!success && log.contains("at most 640 KiB"), "{log}");
}

/// A simulated board after the commands up to the one that starts the loader.
fn replay(commands: Vec<String>) -> Board {
    let mut board = Setup::default().program(&example("hello").flat).start();
    let number = |text: &str| stepstone_io::number::hex(text).unwrap();
    for command in commands {
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["mww", address, value] if (0x3000_0000..0x3400_0000).contains(&number(address)) => {
                board.put(number(address), &number(value).to_le_bytes())
            }
            ["resume", ""] => {}
            ["mww", address, value] => board.write_register(number(address), number(value)),
            ["load_image", .., address, "bin"] => board.put(number(address), loader()),
            ["resume", address] => board.cpu_mut().set_register(15, number(address)),
            _ => {}
        }
    }
    board
}

#[test]
fn what_start_from_ram_does_to_a_board_starts_the_loader_on_the_simulator() {
    let mut board = replay(recorded("start_from_ram $file").unwrap());
    assert!(board.stop_at_prompt().contains("started from RAM") && board.flash_log().is_empty());
}

#[test]
fn what_burn_nand_does_with_both_loaders_ends_with_the_full_one_in_nand() {
    let answered = |word: u32| {
        format!(
            "proc read_memory {{at args}} {{ return [expr {{$at == $::MAILBOX ? {word} : 0}}] }}; burn_nand $file"
        )
    };
    assert!(recorded_for(loader().len(), &answered(0)).unwrap_err().contains("has not installed"));
    let mut board = replay(recorded_for(loader().len(), &answered(u32::from_le_bytes(*b"DONE"))).unwrap());
    board.wait_for_prompt();
    assert!(board.now() < Duration::from_secs(5) && board.physical_memory(0x33FF_FFFC, 4) == b"DONE");
    assert!(board.restart().contains("full, from loader slot"));
}
