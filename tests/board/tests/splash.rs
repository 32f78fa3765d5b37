//! The splash and `bmp`.

use std::time::Duration;
use stepstone_board_tests::pictures::{LOGO, PHOTO, Pattern, bmp, shows};
use stepstone_board_tests::{Board, Setup, kernels, loaders};
use stepstone_sim::{Fault, NandPart};

const T35: [usize; 2] = [240, 320];

fn with_splash(part: NandPart, panel: &str, size: [usize; 2], pattern: Pattern) -> Setup {
    Setup::new(part)
        .set("panel", panel)
        .install("kernel", &kernels::zimage(300_000))
        .splash(&bmp(size, pattern))
}

#[test]
fn the_picture_is_up_soon_after_the_full_loader_and_linux_is_kept_off_its_memory() {
    for (panel, size, pattern, limit_ms) in
        [("t35", T35, LOGO, 15), ("t35", T35, PHOTO, 28), ("a70", [800, 480], LOGO, 56)]
    {
        let mut board = with_splash(NandPart::K9F1G08, panel, size, pattern).start();
        board.run_to(loaders().full.symbol("stepstone_main").unwrap());
        let started = board.now();
        assert_eq!(board.entry().ram(), Some(0x3000_0000..0x33D0_0000));
        assert!(shows(&board.screen(), [0, 0], size, pattern), "{panel}");
        let taken = board.screen_on_since().unwrap() - started;
        assert!(taken < Duration::from_millis(limit_ms), "{panel} came on after {taken:?} more");
    }
}

#[test]
fn install_splash_takes_a_download_and_a_new_kernel_leaves_it_alone() {
    let mut board = Setup::new(NandPart::K9F1208).prompt();
    board.download(&bmp([101, 50], LOGO));
    board.refuses("install splash", "first set panel");
    board.refuses("setenv panel t36", "one of: n35");
    board.command("setenv panel w35 && saveenv");
    assert!(board.restart().contains("no splash is stored") && board.screen().dark.is_some());
    assert!(board.install("splash", &bmp([101, 50], LOGO)).contains("a splash of 101x50"));
    board.install("kernel", &kernels::zimage(200_000));
    board.power_cycle();
    board.entry();
    assert!(shows(&board.screen(), [109, 95], [101, 50], LOGO));
}

#[test]
fn a_kernel_that_needs_the_splashs_room_asks_first() {
    let mut board = with_splash(NandPart::K9F1G08, "t35", T35, PHOTO).prompt();
    board.download(&kernels::zimage(4_000_000));
    board.take_flash_log();
    assert!(board.answer("install -f kernel", "n").contains("splash") && board.flash_log().is_empty());
}

#[test]
fn a_damaged_splash_is_reported_and_the_kernel_still_boots() {
    let flip = |byte| Fault::BitFlip { page: 0x40_1000 / 2048, byte, bit: 0 };
    let mut board = with_splash(NandPart::K9F1G08, "t35", T35, PHOTO).fault(flip(1)).fault(flip(2)).start();
    board.entry();
    assert!(board.transcript().contains("the splash is damaged") && board.screen().dark.is_some());
}

#[test]
fn bmp_shows_a_file_where_it_is_told_to() {
    let mut board = Board::ready();
    board.download(&bmp([50, 30], LOGO));
    assert_eq!(board.command("bmp info 32000000"), "50x30 pixels of 24 bits\n");
    board.refuses("bmp display 32000000", "first set panel");
    board.command(
        "setenv panel x35 && bmp display 32000000 && bmp d 32000000 m m && bmp display 32000000 220 7",
    );
    let screen = board.screen();
    assert!(shows(&screen, [0, 0], [50, 30], LOGO) && shows(&screen, [95, 145], [50, 30], LOGO));
    assert!(shows(&screen, [220, 7], [20, 30], LOGO) && screen.pixel(100, 100) == [0; 3]);
    board.refuses("bmp display 32000000 1f 0", "decimal");
    board.refuses("bmp display 32000004", "not a BMP file");
}
