//! What a FIT image and its signature add to the boot.

use crate::Linux;
use crate::table::{Report, ms};
use anyhow::{Result, ensure};
use std::time::Duration;
use stepstone_board_tests::{Setup, fit};
use stepstone_formats::image::{LINUX_ADDRESS, uimage};
use stepstone_sim::{NandPart, Stop, Until};

/// Reset to the unpacked reference kernel, stored with a CRC, with a hash and with a signature.
pub fn measure(report: &mut Report, linux: &Linux) -> Result<()> {
    report.table(
        "With a signature",
        "Milliseconds from reset to the unpacked reference kernel, on a board with two slots. Each file holds the \
         same LZ4 data. A FIT image needs the full loader, whose start is included.",
        &["The kernel is stored as", "K9F1G08", "K9F1208"],
    );
    let files = [("kernel", &linux.packed[uimage::HEADER_SIZE..])];
    for (name, file, key) in [
        ("a uImage with a CRC", linux.packed.clone(), ""),
        ("a FIT image with SHA-256", fit::unsigned(&files), ""),
        ("a signed FIT image, on a board with the key", fit::signed(&files), fit::KEY),
    ] {
        let mut row = vec![name.to_owned()];
        for part in [NandPart::K9F1G08, NandPart::K9F1208] {
            let mut board =
                Setup::new(part).two_slots().set("trusted_key", key).install("kernel_a", &file).start();
            let stop = board.run(&Until::after(Duration::from_secs(5)).pc(LINUX_ADDRESS))?;
            let is_whole = board.physical_memory(LINUX_ADDRESS, linux.image.len()) == linux.image;
            ensure!(stop == Stop::Pc(LINUX_ADDRESS) && is_whole, "{name} did not boot");
            row.push(ms(board.now()));
        }
        report.row(&row);
    }
    Ok(())
}
