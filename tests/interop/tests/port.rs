//! The manual's port of the loader, on a simulated board with 128 MB of RAM. It is here for its long build.

use stepstone_board_tests::{Setup, kernels};
use stepstone_build::Loaders;
use stepstone_sim::{BootSwitch, RamSize};

#[test]
fn the_ported_loader_installs_itself_and_gives_linux_128_mb() {
    let (port, kernel) = (Loaders::of_port("big-board").unwrap(), kernels::zimage(5000));
    let mut board = Setup::default()
        .program(&port.file)
        .in_nor()
        .config(|config| config.ram_size = RamSize::Mb128)
        .start();
    assert!(board.stop_at_prompt().contains("RAM 128 MiB"));
    assert_eq!(board.leds(), [true, false, false, false]);
    // The halves are different cells, and the upper one is free for users.
    board.command("mw 31000000 11111111; mw 35000000 22222222; mtest 37000000 37010000");
    assert!(board.command("md 31000000 1").contains("11111111"));
    board.confirm("install loader");
    board.install("kernel", &kernel);

    board.power_cycle_from(BootSwitch::Nand);
    let entry = board.entry();
    assert!(entry.runs(&kernel));
    assert_eq!(entry.ram(), Some(0x3000_0000..0x3800_0000));
    assert!(board.restart().contains("full, from loader slot"));
}
