//! The simulator's LCD controller, judged by Linux's own frame buffer driver.

use stepstone_interop::{linux, system};
use stepstone_sim::NandPart;

#[test]
fn what_linux_draws_is_on_the_panel_and_blanking_puts_it_out() {
    // The digit picks the panel from the board file's table.
    for (panel, width, height) in [(0, 240, 320), (1, 800, 480)] {
        let setup = linux::setup(NandPart::K9F1G08, "").install("kernel", &system::kernel_with_root());
        let mut board = setup.set("bootargs", &format!("{} mini2440={panel}tb", linux::CONSOLE)).start();
        system::wait_for_shell(&mut board);
        // Without a console on it, the driver starts the controller only when a mode is set.
        system::command(&mut board, "cd /sys/class/graphics/fb0; cat modes >mode");
        // Red and green in the first two pixels and blue in the last, in 5:6:5.
        system::command(&mut board, r"printf '\000\370\340\007' >/dev/fb0");
        system::command(
            &mut board,
            &format!(r"printf '\037\000' | dd of=/dev/fb0 bs=2 seek={}", width * height - 1),
        );

        let screen = board.screen();
        assert_eq!((screen.width, screen.height, screen.dark), (width, height, None));
        let pixels = [(0, 0), (1, 0), (2, 0), (width - 1, height - 1)].map(|(x, y)| screen.pixel(x, y));
        assert_eq!(pixels, [[255, 0, 0], [0, 255, 0], [0, 0, 0], [0, 0, 255]]);

        system::command(&mut board, "echo 4 >blank");
        assert!(board.screen().dark.is_some());
    }
}
