//! The shell's heavy commands, against what the hardware could do at best.

use crate::phases::our_symbols;
use crate::table::{Report, ms, percent};
use crate::{Linux, limits};
use anyhow::Result;
use std::time::Duration;
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, kernels};
use stepstone_sim::NandPart;

const ELSEWHERE: u32 = 0x3080_0000;

/// From the echo of Enter to the next prompt, so with the command's own output.
fn time(board: &mut Board, line: &str, profile: bool) -> Duration {
    board.type_line(line);
    let start = board.now();
    if profile {
        board.start_profile();
    }
    let output = board.wait_for_prompt();
    if profile {
        println!("{:.8}", board.take_profile(&our_symbols()));
    }
    assert!(!output.contains(stepstone_shell::ERROR_PREFIX), "`{line}` failed:\n{output}");
    board.now() - start
}

pub fn measure(report: &mut Report, linux: &Linux, profile: bool) -> Result<()> {
    let time = |board: &mut Board, line: &str| time(board, line, profile);
    let note = "From Enter to the next prompt, so with the time that the command's output takes on the line.";
    report.table("Commands", note, &["Command", "Bytes", "Time, ms", "Limit, ms", "Share of the limit"]);
    let mut row = |name: &str, bytes: usize, time: Duration, limit: Duration| {
        report.row(&[name.to_owned(), bytes.to_string(), ms(time), ms(limit), percent(limit, time)]);
    };
    for part in [NandPart::K9F1G08, NandPart::K9F1208] {
        for bytes in [1_100_000, 4_700_000] {
            let mut board = Setup::new(part).prompt();
            board.download(&kernels::zimage(bytes));
            let install = time(&mut board, "install kernel");
            row(&format!("`install kernel`, {part:?}"), bytes, install, limits::nand_install(part, bytes));
            let read = time(&mut board, &format!("nand read {ELSEWHERE:x} kernel {bytes:x}"));
            row(&format!("`nand read`, {part:?}"), bytes, read, limits::nand_read(part, bytes));
        }
    }
    let mut board = Setup::default().prompt();
    for bytes in [1 << 20, 16 << 20] {
        row(
            "`crc32`",
            bytes,
            time(&mut board, &format!("crc32 {LOAD_ADDRESS:x} {bytes:x}")),
            limits::crc32(bytes),
        );
        let copy = time(&mut board, &format!("cp.b {LOAD_ADDRESS:x} {ELSEWHERE:x} {bytes:x}"));
        row("`cp`", bytes, copy, limits::copy(bytes));
    }
    for (name, file) in
        [("the reference Image", &linux.image), ("its zImage, which barely packs", &linux.zimage)]
    {
        let packed = kernels::gzip(file);
        board.download(&packed);
        let unzip = time(&mut board, &format!("unzip {LOAD_ADDRESS:x} {ELSEWHERE:x}"));
        row(&format!("`unzip` of {name}"), file.len(), unzip, limits::gunzip(packed.len(), file.len()));
    }
    Ok(())
}
