//! A flat program in a NAND image.

use std::process::{Command, Output, Stdio};
use stepstone_board_tests::kernels;

fn stepstone(folder: &tempfile::TempDir, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepstone"));
    command.args(line.split(' ')).current_dir(folder).stdin(Stdio::null()).output().unwrap()
}

#[test]
fn a_program_in_an_image_starts_by_itself_at_its_address() {
    const NOP: [u8; 4] = 0xE1A0_0000_u32.to_le_bytes();
    let (folder, mut program) = (tempfile::tempdir().unwrap(), kernels::raw_image(5000));
    // Without this instruction it passes for no kernel.
    program[12..16].copy_from_slice(&NOP);
    std::fs::write(folder.path().join("app.bin"), program).unwrap();

    let refusal = stepstone(&folder, "image --program app.bin@1000 -o nand.img");
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("free RAM"));
    assert!(stepstone(&folder, "image --program app.bin@31000000 -o nand.img").status.success());
    let run = stepstone(&folder, "run --nand nand.img --until running --limit 1");
    assert!(run.status.success() && String::from_utf8_lossy(&run.stdout).contains("program at 31000000"));
}
