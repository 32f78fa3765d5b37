//! Updates made under Linux, by the `update` script and the stock tools that it calls.

use std::fs;
use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use stepstone_board_tests::{Board, geometry};
use stepstone_interop::system::{self, command, reboot, try_command, wait_for_shell};
use stepstone_interop::{linux, program, run};
use stepstone_sim::net::Server;
use stepstone_sim::{Fault, FlashAction, NandPart, Stop, Until};
use tempfile::TempDir;

const PART: NandPart = NandPart::K9F1G08;
const LAYOUT: &str = "mtdparts=nand:128k(loader),256k(settings),\
                      3m(kernel_a),2m(root_a),3m(kernel_b),2m(root_b),2m(data),1536k(loader_slots)";
/// The second blocks of `kernel_b` and `root_b`.
const BAD_BLOCKS: [u32; 2] = [44, 68];

/// Makes an update in `folder`, as the manual does. Its root says `version`, and passes its self-test or not.
fn publish(folder: &Path, version: &str, works: bool) {
    let folder = folder.join(version);
    fs::create_dir(&folder).unwrap();
    run(program("cp").arg("-a").arg(system::file("root")).arg(folder.join("tree")));
    fs::write(folder.join("tree/version"), version).unwrap();
    if !works {
        fs::write(folder.join("tree/etc/self-test"), "#!/bin/sh\nfalse\n").unwrap();
    }
    fs::write(folder.join("kernel"), system::kernel()).unwrap();
    let script = "mkfs.jffs2 -r tree -n -e 128KiB -o root && sha256sum kernel root >SHA256SUMS";
    run(program("sh").args(["-c", script]).current_dir(folder));
}

/// A board at the shell of slot A, which holds version 1, with a file in its data partition and a server
/// that offers further versions. The folder must outlive the board.
fn in_the_field() -> (Board, TempDir) {
    static BOOTED: LazyLock<Mutex<Board>> = LazyLock::new(|| {
        let folder = TempDir::new().unwrap();
        publish(folder.path(), "1", true);
        let setup = linux::setup(PART, "root=/dev/mtdblock3 rootfstype=jffs2 rw quiet");
        let setup = BAD_BLOCKS.map(Fault::BadBlock).into_iter().fold(setup, |setup, bad| setup.fault(bad));
        let setup = setup.two_slots().set("mtdparts", LAYOUT).set("bootlimit", "2").set("trial_seconds", "5");
        let root = fs::read(folder.path().join("1/root")).unwrap();
        let mut board = setup.install("kernel_a", &system::kernel()).install("root_a", &root).start();
        wait_for_shell(&mut board);
        command(&mut board, "echo precious >/data/file; sync");
        Mutex::new(board)
    });
    let (mut board, folder) = (BOOTED.lock().unwrap().clone(), TempDir::new().unwrap());
    board.plug_network(Server::new(folder.path()).unwrap());
    connect(&mut board);
    (board, folder)
}

fn connect(board: &mut Board) {
    command(board, "ifconfig eth0 10.0.2.15 && sleep 2");
}

/// The version that runs. Its data must be there.
fn version(board: &mut Board) -> String {
    command(board, "cat /version /data/file").strip_suffix("precious\n").expect("the data is kept").to_owned()
}

#[test]
fn a_good_update_is_kept_a_bad_one_rolls_back_and_the_data_outlives_both() {
    let (mut board, server) = in_the_field();
    publish(server.path(), "2", true);
    publish(server.path(), "3", false);

    command(&mut board, "update tftp://10.0.2.2/2");
    command(&mut board, "update confirm");
    let mut stopped = board.clone();
    stopped.restart();
    let shown = stopped.command("slot");
    assert!(shown.contains("Slot B is on trial, 0 of 2") && shown.contains("Slot B boots"), "{shown}");

    let log = reboot(&mut board);
    assert!(log.contains("slot B, trial 1 of 2") && log.contains("Slot B is confirmed"), "{log}");
    assert_eq!(version(&mut board), "2");

    connect(&mut board);
    command(&mut board, "update tftp://10.0.2.2/3");
    assert!(reboot(&mut board).contains("slot A, trial 1 of 2"));
    let mut confirmed = board.clone();
    command(&mut confirmed, "fw_setenv upgrade_available 0");
    assert!(reboot(&mut confirmed).contains("Booting slot A\n"));
    let (refusal, worked) = try_command(&mut board, "slot set-state B bad");
    assert!(!worked && refusal.contains("all there is to fall back on"), "{refusal}");
    board.wait_for("slot B; slot A was dropped: not confirmed");
    wait_for_shell(&mut board);
    assert_eq!(version(&mut board), "2");
    assert!(!board.transcript().contains("ECC"), "{}", board.transcript());
}

#[test]
fn a_damaged_missing_or_oversized_update_is_refused_before_anything_is_written() {
    let (mut board, server) = in_the_field();
    for (name, root) in [("damaged", 1000), ("large", (2 << 20) - 1000), ("unlisted", 1000)] {
        let folder = server.path().join(name);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("kernel"), "kernel").unwrap();
        fs::write(folder.join("root"), vec![0; root]).unwrap();
        let files = if name == "unlisted" { &["kernel"][..] } else { &["kernel", "root"] };
        fs::write(folder.join("SHA256SUMS"), run(program("sha256sum").args(files).current_dir(&folder)))
            .unwrap();
    }
    fs::write(server.path().join("damaged/root"), "cut short").unwrap();
    board.take_flash_log();
    for (name, reason) in [
        ("damaged", "root does not match"),
        ("unlisted", "root does not match"),
        ("large", "too big"),
        ("absent", "cannot fetch"),
    ] {
        let (output, worked) = try_command(&mut board, &format!("update tftp://10.0.2.2/{name}"));
        assert!(!worked && output.contains(reason), "{output}");
    }
    // The running root and the data partition are mounted, so JFFS2 may write to those.
    let is_mounted = |block| (27..43).contains(&block) || block >= 83;
    assert!(board.flash_log().iter().all(|operation| is_mounted(block_of(&operation.action))));
}

fn block_of(action: &FlashAction) -> u32 {
    match *action {
        FlashAction::Program(page) => page / geometry(PART).pages_per_block(),
        FlashAction::Erase(block) => block,
        ref other => panic!("{other:?} is no write to NAND"),
    }
}

#[test]
fn a_power_cut_while_linux_writes_leaves_a_board_that_boots_a_whole_system() {
    let (mut board, server) = in_the_field();
    publish(server.path(), "2", true);
    board.type_line("update tftp://10.0.2.2/2");
    let (mut random, mut versions, mut writes) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
    let until = Until::after(Duration::from_secs(60)).text(system::PROMPT).flash_write();
    while board.run(&until).unwrap() == Stop::FlashWrite {
        let operation = board.flash_log().last().unwrap().clone();
        writes += 1;
        // Each save of the settings is cut in its erase and in its first and last pages; the rest now and then.
        let is_chosen = match operation.action {
            _ if block_of(&operation.action) > 2 => writes % 400 == 20,
            FlashAction::Program(page) => matches!(page % geometry(PART).pages_per_block(), 0 | 7),
            _ => true,
        };
        if is_chosen {
            let mut cut = board.clone();
            cut.run_for((operation.end - operation.start) * random.u32(10..90) / 100).unwrap();
            cut.power_cycle();
            let log = wait_for_shell(&mut cut);
            let runs = version(&mut cut);
            assert_eq!(runs == "2", log.contains("Booting slot B"), "{:?}: {log}", operation.action);
            command(&mut cut, "fw_setenv still works && slot get-primary");
            versions.push(runs);
        }
    }
    assert!(versions.len() >= 9 && versions.is_sorted() && versions[0] == "1", "{versions:?}");
    assert!(reboot(&mut board).contains("Slot B is confirmed"));
}
