//! Linux 6.1, unchanged, started by the loader on our simulator.

use std::fs;
use stepstone_board_tests::{Board, geometry};
use stepstone_fast::crc::crc32;
use stepstone_interop::linux::{self, setup};
use stepstone_sim::{NandPart, ResetCause};

const RUNNING: &str = "init: running";
const READY: &str = "type a line";

/// Slot A is confirmed. `kernel` has been installed in B at the prompt, and the board has been switched on again.
fn trial(part: NandPart, arguments: &str, kernel: &[u8]) -> Board {
    let good = linux::with_initramfs(linux::image());
    let setup = setup(part, arguments).set("bootlimit", "2").set("trial_seconds", "5");
    let mut board = setup.two_slots().install("kernel_a", &good).prompt();
    board.install("kernel", kernel);
    board.power_cycle();
    board
}

/// The slot that Linux was told of in each boot, once `board` has reached user space from slot A.
fn slots_until_rollback(board: &mut Board) -> Vec<String> {
    board.wait_for("rauc.slot=A");
    board.wait_for(RUNNING);
    let log = board.transcript();
    assert!(log.contains("not confirmed"), "{log}");
    let lines = log.lines().filter(|line| line.contains("Kernel command line"));
    lines.map(|line| line.split_once("rauc.slot=").unwrap().1[..1].to_owned()).collect()
}

fn watchdog_resets(board: &Board) -> usize {
    board.resets().iter().filter(|(cause, _)| *cause == ResetCause::Watchdog).count()
}

#[test]
fn a_zimage_reaches_user_space_and_its_console_works_by_interrupts() {
    let kernel = linux::with_initramfs(linux::zimage());
    let mut board = setup(NandPart::K9F1G08, "").install("kernel", &kernel).start();
    let log = board.wait_for(RUNNING);
    assert!(log.contains("/65536K available") && log.contains("hardware ECC"), "{log}");
    board.wait_for(READY);
    let line = "longer than the FIFO ".repeat(5);
    board.send(format!("{line}\r"));
    board.wait_for(&format!("init: you typed {line}"));
}

#[test]
fn f8_linux_reads_what_we_wrote_and_repairs_a_flipped_bit_with_the_hardware_ecc() {
    const LENGTH: usize = 200_000;
    let kernel = linux::with_initramfs(linux::image());
    for part in [NandPart::K9F1208, NandPart::K9F2G08] {
        let mut board = setup(part, &format!("quiet jobs=read:{LENGTH}")).write("kernel", &kernel).start();
        let page = 0x7_0000 / geometry(part).page_size() as u32;
        let mut raw = board.nand().page(page).to_vec();
        raw[300] ^= 0x10;
        board.nand_mut().set_page(page, &raw);
        let log = board.wait_for(READY);
        let expected = format!("read crc {:08x}, 1 repaired, 0 failed", crc32(&kernel[..LENGTH]));
        assert!(log.contains(&expected), "{log}");
    }
}

#[test]
fn linux_confirms_a_trial_through_its_own_nand_driver() {
    let kernel = linux::with_initramfs(linux::image());
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        let mut board = trial(part, "jobs=confirm", &kernel);
        let first = board.wait_for("init: confirmed");
        assert!(first.contains("rauc.slot=B") && first.contains("watchdog active"), "{first}");
        let second = board.wait_for("init: nothing to confirm");
        assert!(second.contains("rauc.slot=B") && second.contains("watchdog inactive"), "{second}");
        board.restart();
        assert!(board.command("printenv upgrade_available").contains("upgrade_available=0"));
    }
}

#[test]
fn f30_a_kernel_that_panics_is_rolled_back_with_nobody_at_the_console() {
    // Without the initramfs there is no root. The watchdog's driver has started by then.
    let kernel = stepstone_image::pack_kernel(&fs::read(linux::image()).unwrap()).unwrap();
    let mut board = trial(NandPart::K9F1G08, "", &kernel);
    assert_eq!(slots_until_rollback(&mut board), ["B", "B", "A"]);
    assert_eq!((board.transcript().matches("- not syncing").count() > 0, watchdog_resets(&board)), (true, 2));
}

#[test]
fn f30_a_system_that_runs_but_never_confirms_is_rolled_back() {
    let mut board = trial(NandPart::K9F1G08, "", &linux::with_initramfs(linux::image()));
    assert_eq!(slots_until_rollback(&mut board), ["B", "B", "A"]);
    assert_eq!((board.transcript().matches(RUNNING).count(), watchdog_resets(&board)), (3, 2));
}
