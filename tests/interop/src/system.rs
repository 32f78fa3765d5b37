//! The BusyBox system that `make linux` builds, and its shell.

use std::fs;
use std::path::PathBuf;
use stepstone_board_tests::Board;

/// The shell's prompt.
pub const PROMPT: &str = "linux# ";

/// What the start-up script prints last.
pub const UP: &str = "BusyBox system is up";

/// A file of build/linux/system, such as `Image`, `root.jffs2` or the folder `root`.
pub fn file(name: &str) -> PathBuf {
    crate::linux::built(&format!("system/{name}"))
}

/// The contents of a [`file`].
pub fn read(name: &str) -> Vec<u8> {
    fs::read(file(name)).unwrap()
}

/// The kernel, as an LZ4 uImage.
pub fn kernel() -> Vec<u8> {
    stepstone_image::pack_kernel(&read("Image")).expect("the kernel is accepted")
}

/// The kernel with the root as its initramfs, in one uImage.
pub fn kernel_with_root() -> Vec<u8> {
    stepstone_image::pack_kernel_with(&read("Image"), Some(&read("root.cpio.gz"))).expect("they are accepted")
}

/// Runs until the shell's prompt, and returns what came before it. A panic of the kernel is a failure.
#[track_caller]
pub fn wait_for_shell(board: &mut Board) -> String {
    let (found, log) = board.wait_for_any(&[PROMPT, "Kernel panic"]);
    assert_eq!(found, 0, "{log}");
    log.strip_suffix(PROMPT).unwrap_or(&log).to_owned()
}

/// Runs a line in the shell, and returns its output and whether it worked.
#[track_caller]
pub fn try_command(board: &mut Board, line: &str) -> (String, bool) {
    board.type_line(line);
    let output = wait_for_shell(board);
    board.type_line("echo status $?");
    (output, wait_for_shell(board).contains("status 0\n"))
}

/// Runs a line in the shell that must work, and returns its output.
#[track_caller]
pub fn command(board: &mut Board, line: &str) -> String {
    let (output, worked) = try_command(board, line);
    assert!(worked, "`{line}` failed:\n{output}");
    output
}

/// Types `reboot`, and returns the log up to the next shell.
#[track_caller]
pub fn reboot(board: &mut Board) -> String {
    board.type_line("reboot");
    board.wait_for("Starting Linux") + &wait_for_shell(board)
}
