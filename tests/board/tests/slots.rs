//! Two systems on one board, as a user meets them. The power-cut sweep has a file of its own.

use stepstone_board_tests::Setup;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_sim::{Fault, ResetCause};

#[test]
fn an_update_goes_to_the_idle_slot_is_tried_and_once_confirmed_costs_no_writes() {
    let (old, new) = (kernels::zimage(10_000), kernels::zimage(20_000));
    let mut board = Setup::default().install("kernel", &old).write("root", &noise(999)).prompt();
    board.refuses("slot", "slot layout");
    assert!(board.confirm("slot layout").contains("Slot A is confirmed"));
    assert!(board.install("kernel", &new).contains("waits for install root"));
    assert!(board.clone().boot("boot").runs(&old));
    assert!(board.install("root", &noise(888)).contains("slot B is on trial"));
    board.refuses("slot confirm", "not been tried");

    board.power_cycle();
    let entry = board.entry();
    assert!(entry.runs(&new) && entry.log.contains("slot B, trial 1 of 3"));
    assert!(
        ["root=/dev/mtdblock5 ", "rauc.slot=B", "tmr_atboot=1"]
            .iter()
            .all(|word| entry.command_line().contains(word))
    );

    board.restart();
    assert!(board.command("slot").contains("1 of 3 tries used"), "stopping at the prompt costs no try");
    board.command("slot confirm");
    board.take_flash_log();
    board.power_cycle();
    assert!(board.entry().runs(&new) && board.flash_log().is_empty());
    assert_eq!(board.read_register(0x5300_0000) & 0x20, 0, "the watchdog is off");

    board.restart();
    let by_hand = board.boot("bootnand kernel_a");
    assert!(by_hand.runs(&old) && by_hand.command_line().contains("root=/dev/mtdblock3 "));
}

#[test]
fn a_kernel_that_hangs_is_rolled_back_by_the_watchdog_and_can_be_tried_again() {
    let (old, new) = (kernels::zimage(10_000), kernels::zimage(20_000));
    let mut board = Setup::default().two_slots().install("kernel", &old).prompt();
    board.install("kernel", &new);
    board.power_cycle();
    assert!((0..3).all(|_| board.entry().runs(&new)));
    let entry = board.entry();
    assert!(entry.runs(&old) && entry.log.contains("slot B was dropped: not confirmed"));
    assert_eq!(board.resets().iter().filter(|(cause, _)| *cause == ResetCause::Watchdog).count(), 3);
    board.restart();
    assert!(board.boot("slot try; boot").runs(&new));
}

#[test]
fn a_confirmed_kernel_that_wears_out_gives_way_to_the_other() {
    let (a, b) = (kernels::zimage(10_000), kernels::zimage(20_000));
    let flip = |byte| Fault::BitFlip { page: 194, byte, bit: 0 };
    let setup = Setup::default().two_slots().install("kernel_a", &a).install("kernel_b", &b);
    let entry = setup.fault(flip(1)).fault(flip(2)).start().entry();
    assert!(entry.runs(&b) && entry.command_line().contains("root=/dev/mtdblock5 "));
    assert!(entry.log.contains("ECC error") && entry.log.contains("slot A was dropped"));
}

#[test]
fn the_layout_asks_before_it_gives_up_a_partition_with_data() {
    let setup =
        Setup::default().set("mtdparts", "nand:128k(loader),256k(settings),5m(kernel),1m(root),-(photos)");
    let mut board = setup.write("photos", &noise(999)).prompt();
    assert!(board.answer("slot layout", "n").contains("photos holds data"));
    assert!(board.flash_log().is_empty());
    assert!(board.confirm("slot layout").contains("Slot B is partly written"));
}

#[test]
fn going_back_to_the_defaults_asks_before_it_gives_up_the_slots() {
    let mut board = Setup::default().two_slots().prompt();
    for command in ["env default -a", "env default mtdparts", "mtdparts default"] {
        assert!(board.answer(&format!("{command}; saveenv"), "n").contains("not confirmed"));
    }
    assert!(board.flash_log().is_empty() && board.command("slot").contains("Slot B"));
    board.confirm("env default -a");
    board.refuses("slot", "one system");
}

#[test]
fn a_key_that_comes_after_the_try_was_counted_gives_it_back() {
    let setup = Setup::default().two_slots().install("kernel_a", &kernels::zimage(1_000_000));
    let mut board = setup.set("upgrade_available", "1").start();
    board.wait_for("trial 1 of 3");
    board.send(" ");
    board.wait_for_prompt();
    board.restart();
    assert!(board.command("slot").contains("0 of 3 tries used"));
}
