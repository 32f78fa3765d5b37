//! What a board with two slots does when nobody is at the console. The power cuts are in `tests/soak`.

use std::time::Duration;
use stepstone_board_tests::builds::other_build;
use stepstone_board_tests::{Board, Entry, Setup, geometry, kernels, loader};
use stepstone_sim::{BootSwitch, Fault, FlashAction, NandPart, NorImage, ResetCause, Stop, Until};

const SLOT_B_KERNEL: u32 = 0x3F6_0000;

fn old() -> Vec<u8> {
    kernels::zimage(5000)
}

fn new() -> Vec<u8> {
    kernels::zimage(6000)
}

fn slot_a_only() -> Setup {
    Setup::default().two_slots().install("kernel_a", &old())
}

/// Slot B is activated as an updater under Linux does it.
fn on_trial(setup: Setup) -> Setup {
    setup.set("boot_slot", "b").set("upgrade_available", "1").set("bootcount", "0")
}

#[track_caller]
fn assert_slot_a(entry: &Entry) {
    let line = entry.command_line();
    assert!(
        entry.runs(&old()) && line.contains("root=/dev/mtdblock3 ") && line.ends_with("rauc.slot=A"),
        "{line}"
    );
}

#[test]
fn power_cuts_after_the_kernel_starts_cost_a_confirmed_slot_nothing() {
    for setup in [slot_a_only(), slot_a_only().install("kernel_b", &new())] {
        let mut board = setup.start();
        for _ in 0..20 {
            assert_slot_a(&board.entry());
            board.power_cycle();
        }
        assert_eq!(board.flash_log(), []);
    }
}

#[test]
fn with_no_tries_left_the_one_intact_kernel_boots_and_the_log_says_why() {
    let mut board =
        on_trial(Setup::default().two_slots()).set("bootcount", "3").install("kernel_b", &new()).start();
    for _ in 0..2 {
        board.take_flash_log();
        let entry = board.entry();
        assert!(entry.runs(&new()) && entry.log.contains("last resort"), "{}", entry.log);
        board.power_cycle();
    }
    assert_eq!(board.flash_log(), [], "the choice is saved once");
}

#[test]
fn a_kernel_that_is_unreadable_or_fails_its_checksum_gives_way_in_the_same_boot() {
    let mut wrong = kernels::uimage(&new());
    wrong[3000] ^= 1;
    let flip = |byte| Fault::BitFlip { page: SLOT_B_KERNEL / 2048 + 1, byte, bit: 0 };
    for (setup, reason) in [
        (slot_a_only().install("kernel_b", &new()).fault(flip(1)).fault(flip(2)), "uncorrectable"),
        (slot_a_only().write("kernel_b", &wrong), "CRC"),
        (slot_a_only(), "blank"),
    ] {
        let mut board = on_trial(setup).start();
        let entry = board.entry();
        assert_slot_a(&entry);
        assert!(entry.log.contains(reason), "{}", entry.log);
        board.power_cycle();
        assert!(board.entry().log.contains("slot A; slot B was dropped: its kernel failed its checks"));
    }
}

#[test]
fn a_kernel_that_hangs_is_reset_by_the_watchdog_until_its_tries_are_used() {
    let mut board = on_trial(slot_a_only()).set("bootlimit", "2").install("kernel_b", &new()).start();
    for _ in 0..2 {
        let entry = board.entry();
        assert!(entry.runs(&new()) && entry.command_line().contains("root=/dev/mtdblock5 "));
    }
    let entry = board.entry();
    assert_slot_a(&entry);
    assert!(entry.log.contains("slot B was dropped: not confirmed within its tries"), "{}", entry.log);
    assert_eq!(
        board.run(&Until::after(Duration::from_secs(100)).reset()),
        Ok(Stop::Limit),
        "A has no watchdog"
    );
    assert_eq!(board.resets().iter().filter(|(cause, _)| *cause == ResetCause::Watchdog).count(), 2);
}

/// From the start of the first logged operation to the end of the last.
fn writing_time(board: &Board) -> Duration {
    let log = board.flash_log();
    log[log.len() - 1].end - log[0].start
}

#[test]
fn the_boot_block_is_open_only_for_its_own_writes_and_nor_is_the_way_back() {
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        let setup = Setup::new(part).install("kernel", &old()).set("machid", "123");
        let mut board = setup.config(|config| config.nor = NorImage::Bytes(loader().to_vec())).prompt();
        let new = other_build(b'X').small.flat;
        board.download(&new);

        let mut whole = board.clone();
        whole.confirm("install loader");
        let pages = new.len().div_ceil(part.page_size());
        let blocks = new.len().div_ceil(geometry(part).block_size() as usize);
        assert!(
            whole.flash_log().len() <= pages + blocks && whole.flash_log()[0].action == FlashAction::Erase(0)
        );
        println!("{part}: the boot block is open for {:?}", writing_time(&whole));

        board.send("install loader\ry\r");
        for _ in 0..10 {
            assert_eq!(board.run(&Until::after(Duration::from_secs(1)).flash_write()), Ok(Stop::FlashWrite));
        }
        board.power_cycle();
        board.wait_for("damaged");
        board.power_cycle_from(BootSwitch::Nor);
        board.stop_at_prompt();
        board.confirm("install loader");
        board.power_cycle_from(BootSwitch::Nand);
        let entry = board.entry();
        assert!(entry.runs(&old()) && entry.registers[1] == 0x123);
    }
}
