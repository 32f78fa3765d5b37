//! Linux 6.1, unchanged, started by the loader on our simulator.

use std::fs;
use std::time::Duration;
use stepstone_board_tests::{Board, geometry};
use stepstone_interop::linux::{self, setup};
use stepstone_interop::{program, run, system};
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
fn linux_reads_what_we_wrote_and_repairs_a_flipped_bit_with_the_hardware_ecc() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = system::kernel_with_root();
    fs::write(folder.path().join("start"), &kernel[..200_000]).unwrap();
    let sum = run(program("md5sum").arg(folder.path().join("start")));
    for part in [NandPart::K9F1208, NandPart::K9F2G08] {
        let mut board = setup(part, "quiet").write("kernel", &kernel).start();
        system::wait_for_shell(&mut board);
        let page = 0x7_0000 / geometry(part).page_size() as u32;
        let mut raw = board.nand().page(page).to_vec();
        raw[300] ^= 0x10;
        board.nand_mut().set_page(page, &raw);
        let read = system::command(&mut board, "nanddump -l 200000 /dev/mtd2 | head -c 200000 | md5sum");
        assert!(read.contains(&sum[..32]) && read.contains("1 corrected bitflip"), "{read}");
    }
}

#[test]
fn fw_setenv_confirms_a_trial_through_the_kernels_own_nand_driver() {
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        let mut board = trial(part, "", &system::kernel_with_root());
        let first = system::wait_for_shell(&mut board);
        assert!(first.contains("rauc.slot=B") && first.contains("watchdog active"), "{first}");
        board.run_for(Duration::from_secs(8)).unwrap();
        assert_eq!(watchdog_resets(&board), 0, "confirming stops the watchdog");
        let second = system::reboot(&mut board);
        assert!(second.contains("rauc.slot=B") && second.contains("watchdog inactive"), "{second}");
        board.restart();
        assert!(board.command("printenv upgrade_available").contains("upgrade_available=0"));
    }
}

#[test]
fn a_kernel_that_panics_is_rolled_back_with_nobody_at_the_console() {
    // Without the initramfs there is no root. The watchdog's driver has started by then.
    let kernel = stepstone_image::pack_kernel(&fs::read(linux::image()).unwrap()).unwrap();
    let mut board = trial(NandPart::K9F1G08, "", &kernel);
    assert_eq!(slots_until_rollback(&mut board), ["B", "B", "A"]);
    assert_eq!((board.transcript().matches("- not syncing").count() > 0, watchdog_resets(&board)), (true, 2));
}

#[test]
fn a_system_that_runs_but_never_confirms_is_rolled_back() {
    let mut board = trial(NandPart::K9F1G08, "", &linux::with_initramfs(linux::image()));
    assert_eq!(slots_until_rollback(&mut board), ["B", "B", "A"]);
    assert_eq!((board.transcript().matches(RUNNING).count(), watchdog_resets(&board)), (3, 2));
}
