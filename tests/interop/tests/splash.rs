//! The splash, with files from netpbm and with real Linux.

use std::fs;
use stepstone_board_tests::pictures::{LOGO, Pattern, bmp, shows};
use stepstone_board_tests::{Board, Setup};
use stepstone_interop::{program, run, system};
use stepstone_sim::Stop;

#[test]
fn each_kind_of_bmp_file_that_netpbm_writes_is_shown() {
    const SIZE: [usize; 2] = [37, 21];
    const TWO_COLOURS: Pattern = |x, y| if (x + y / 2) % 3 == 0 { [0xF8, 0x80, 0] } else { [0, 0, 0xF8] };
    let folder = tempfile::tempdir().unwrap();
    let pixels = (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).flat_map(move |x| TWO_COLOURS(x, y)));
    fs::write(
        folder.path().join("in.ppm"),
        b"P6 37 21 255\n".iter().copied().chain(pixels).collect::<Vec<_>>(),
    )
    .unwrap();
    for (kind, depth) in
        ["windows", "os2"].into_iter().flat_map(|kind| [1, 4, 8, 24].map(|depth| (kind, depth)))
    {
        run(program("sh")
            .current_dir(&folder)
            .arg("-c")
            .arg(format!("ppmtobmp -{kind} -bpp {depth} in.ppm > out.bmp")));
        let mut board = Board::ready();
        board.download(&fs::read(folder.path().join("out.bmp")).unwrap());
        board.command("setenv panel n35 && bmp display 32000000");
        assert!(shows(&board.screen(), [0, 0], SIZE, TWO_COLOURS), "{kind}, {depth} bits");
    }
}

#[test]
fn the_picture_stays_whole_until_linuxs_driver_takes_the_display() {
    let setup = Setup::default().set("panel", "n35").set("bootargs", "console=ttySAC0,115200");
    let mut board =
        setup.install("kernel", &system::kernel_with_root()).splash(&bmp([240, 320], LOGO)).start();
    let until = stepstone_sim::Until::after(std::time::Duration::from_secs(60));
    board.wait_for("Starting Linux");
    board.trace_registers(true);
    let mut before = board.screen();
    // The driver's first write is to LCDCON1.
    while !board.take_trace().iter().any(|access| access.written && access.name == "LCDCON1") {
        before = board.screen();
        assert!(
            matches!(board.run(&until.clone().text("\n")), Ok(Stop::Text(_))),
            "Linux never took the display"
        );
    }
    assert!(shows(&before, [0, 0], [240, 320], LOGO));
    board.trace_registers(false);
    system::wait_for_shell(&mut board);
}
