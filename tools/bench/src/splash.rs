//! What a splash adds to the boot.

use crate::table::{Report, ms};
use anyhow::{Context, Result};
use stepstone_board_tests::pictures::{LOGO, PHOTO, bmp};
use stepstone_board_tests::{Setup, kernels};
use stepstone_sim::NandPart;

/// About the reference kernel's size as a zImage.
const KERNEL_BYTES: usize = 1_260_000;

/// Reset to the picture and to the kernel, with a small and a large panel.
pub fn measure(report: &mut Report) -> Result<()> {
    report.table(
        "With a splash",
        "Milliseconds from reset until the panel is on, and until a zImage of 1.26 MB starts. A photograph does not pack.",
        &["Splash", "K9F1G08: picture", "kernel", "K9F1208: picture", "kernel"],
    );
    let splashes = [("t35", [240, 320]), ("a70", [800, 480])].into_iter().flat_map(|(panel, size)| {
        [("logo", LOGO), ("photograph", PHOTO)].map(|picture| Some((panel, size, picture)))
    });
    for splash in [None].into_iter().chain(splashes) {
        let mut row =
            vec![splash.map_or("none".to_owned(), |(_, [x, y], (name, _))| format!("{x}x{y} {name}"))];
        for part in [NandPart::K9F1G08, NandPart::K9F1208] {
            let mut setup = Setup::new(part).install("kernel", &kernels::zimage(KERNEL_BYTES));
            if let Some((panel, size, (_, pattern))) = splash {
                setup = setup.set("panel", panel).splash(&bmp(size, pattern));
            }
            let mut board = setup.start();
            board.entry();
            let lit = splash.map(|_| board.screen_on_since().context("the panel stayed dark")).transpose()?;
            row.extend([lit.map_or(String::new(), ms), ms(board.now())]);
        }
        report.row(&row);
    }
    Ok(())
}
