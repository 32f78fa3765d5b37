//! One card makes a finished board.

use crate::{beeps, insert};
use std::time::Duration;
use stepstone_board_tests::{Board, Entry, Setup, kernels, roots};
use stepstone_sim::BootSwitch;

const DONE: &str = "Installed. Set switch S2 to NAND";

/// Starts `board` from NOR with these files on its card, and returns the log up to the end of the install.
#[track_caller]
fn installs(board: &mut Board, files: &[(&str, &[u8])]) -> String {
    insert(board, files);
    board.power_cycle_from(BootSwitch::Nor);
    let (found, log) = board.wait_for_any(&[DONE, "stepstone> "]);
    assert_eq!(found, 0, "{log}");
    board.power_cycle_from(BootSwitch::Nand);
    log
}

fn blank() -> Board {
    Setup::default().in_nor().start()
}

/// A board with two slots that boots `kernel` from NAND, and has the loader in NOR too.
fn two_slots(kernel: &[u8], root: &[u8]) -> Board {
    let mut board = blank();
    installs(
        &mut board,
        &[("stepstone.ini", b"slots = 2\nkernel = k\nroot = r"), ("k", kernel), ("r", root)],
    );
    board
}

#[test]
fn a_blank_board_gets_two_confirmed_slots_companions_and_settings() {
    let (kernel, initrd, root) = (kernels::zimage(100_000), kernels::noise(5000), roots::jffs2(200 << 10));
    let text = "kernel = k\ninitrd = i\nroot = r\nslots = 2\nbootlimit = 5\n[settings]\nmodel = “Pump 3”\n";
    let mut board = blank();
    installs(&mut board, &[("stepstone.ini", text.as_bytes()), ("k", &kernel), ("i", &initrd), ("r", &root)]);
    board.take_flash_log();
    for _ in 0..2 {
        let entry = board.entry();
        assert!(entry.runs(&kernel) && !entry.log.contains("trial"), "{}", entry.log);
        assert!(entry.initrd().unwrap().1 == initrd);
        board.power_cycle();
    }
    assert!(board.flash_log().is_empty());
    board.stop_at_prompt();
    let slots = board.command("slot");
    assert!(slots.contains("Slot A is confirmed") && slots.contains("Slot B is on standby"), "{slots}");
    assert_eq!(board.command("echo $model $bootlimit"), "Pump 3 5\n");
    assert!(board.boot("bootnand kernel_b").runs(&kernel));
}

#[test]
fn on_a_board_with_a_trial_under_way_the_result_is_confirmed_and_no_power_cut_leaves_it_without_a_system() {
    let [old, tried, new] = [20_000, 30_000, 40_000].map(kernels::zimage);
    let mut board = two_slots(&old, &roots::jffs2(128 << 10));
    board.stop_at_prompt();
    board.install("kernel", &tried);
    board.command("slot try");
    insert(
        &mut board,
        &[("stepstone.ini", b"kernel = k\nroot = r"), ("k", &new), ("r", &roots::jffs2(256 << 10))],
    );
    board.type_line("mmc install");

    let (start, mut cuts) = (board.output().len(), 0);
    while !String::from_utf8_lossy(&board.output()[start..]).contains(DONE) {
        board.run_for(Duration::from_millis(150)).unwrap();
        let mut cut = board.clone();
        cut.power_cycle();
        let entry = cut.entry();
        assert!([&old, &tried, &new].iter().any(|kernel| entry.runs(kernel)), "{}", entry.log);
        cuts += 1;
    }
    assert!(cuts > 8, "{cuts}");
    board.power_cycle();
    let entry = board.entry();
    assert!(entry.runs(&new) && !entry.log.contains("trial"), "{}", entry.log);
}

#[test]
fn a_card_of_settings_alone_changes_nothing_else() {
    let kernel = kernels::zimage(20_000);
    let mut board = two_slots(&kernel, &roots::jffs2(128 << 10));
    let log = installs(&mut board, &[("stepstone.ini", b"bootargs = 'quiet root=/dev/mtdblock3'")]);
    let entry = board.entry();
    assert!(
        !log.contains("Installing") && entry.runs(&kernel) && entry.command_line().starts_with("quiet root=")
    );
}

#[test]
fn a_doubt_or_a_bad_setting_stops_the_card_before_the_first_erase() {
    let (kernel, noise) = (kernels::zimage(10_000), kernels::noise(200_000));
    let files = |text: &'static str| [("stepstone.ini", text.as_bytes()), ("k", &kernel), ("r", &noise)];
    let mut board =
        Setup::default().in_nor().write("root", &[vec![0xff; 69 << 20], vec![0; 1 << 20]].concat()).start();
    for (text, reason) in [
        ("kernel = k\nroot = r", "force = yes"),
        ("kernel = k\nslots = 2", "cuts into the data of partition root"),
        ("kernel = k\nbaudrate = 1152000", "baudrate must be"),
        ("slots = 2", "must bring a kernel"),
        ("image = k", "not for this chip of 128 MiB"),
    ] {
        insert(&mut board, &files(text));
        board.power_cycle();
        board.wait_for("Following");
        assert_eq!(beeps(&mut board).len(), 3);
        assert!(
            board.transcript().contains(reason) && board.flash_log().is_empty(),
            "{}",
            board.transcript()
        );
    }
    installs(&mut board, &files("kernel = k\nroot = r\nforce = yes"));
    assert!(board.entry().runs(&kernel));
}

#[test]
fn the_factorys_file_installs_linux_or_a_program_and_keeps_stepstone() {
    let file = |system: &str| {
        format!(
            "USBMode = No\r\nAction = Install\r\nOS = {system}\r\nStatus Type = Beeper| LED\r\n\
             Linux-BootLoader = Superboot2440.bin\r\nLinux-Kernel = zImage\r\nUserBin-Bootloader = absent.bin\r\n\
             UserBin-Image = test.bin\r\nuserBinStartAddress=30100000\r\n"
        )
    };
    const LOOP: u32 = 0xeaff_fffe;
    let (kernel, program) = (kernels::zimage(10_000), kernels::words(&[LOOP; 100]));
    for system in ["Linux", "UserBin"] {
        let (mut board, text) = (blank(), file(system));
        let files = [
            ("images/FriendlyARM.ini", text.as_bytes()),
            ("images/zImage", &kernel),
            ("images/test.bin", &program),
        ];
        let log = installs(
            &mut board,
            &[&files[..], &[("images/Superboot2440.bin", &kernels::noise(9000))]].concat(),
        );
        assert!(log.contains("Keeping Stepstone as the loader"), "{log}");
        if system == "Linux" {
            assert!(board.entry().runs(&kernel));
        } else {
            board.run_to(0x3010_0000);
            assert!(board.memory(0x3010_0000, program.len()) == program);
        }
    }
}

#[test]
fn a_splash_is_checked_with_the_rest_and_gets_a_partition_in_a_new_layout() {
    // Four by two pixels, with 24 bits for each.
    let picture =
        [&b"BM"[..], &kernels::words(&[78, 0, 54, 40, 4, 2, 1 | 24 << 16, 0, 24, 0, 0, 0, 0]), &[0x80; 24]]
            .concat();
    let (mut board, kernel) = (blank(), kernels::zimage(10_000));
    let files = |picture| {
        [
            ("stepstone.ini", &b"slots = 2\nkernel = k\nsplash = s\npanel = t35"[..]),
            ("k", &kernel),
            ("s", picture),
        ]
    };
    insert(&mut board, &files(&picture[..60]));
    assert!(board.wait_for_prompt().contains("Reading splash") && board.flash_log().is_empty());
    assert!(installs(&mut board, &files(&picture)).contains("Installing splash"));
    board.stop_at_prompt();
    assert!(board.command("mtdparts").contains("splash"));
    assert!(board.nand().data(127 << 20, 1 << 20).windows(6).any(|name| name == b"splash"));
}

#[test]
fn the_lcd_shows_an_installs_progress_and_how_it_ended() {
    let (kernel, ini) = (kernels::zimage(3 << 20), &b"panel = w35\nkernel = k"[..]);
    let mut board = blank();
    insert(&mut board, &[("stepstone.ini", ini), ("k", &kernel)]);
    board.power_cycle_from(BootSwitch::Nor);
    let mut failing = board.clone();
    board.wait_for("Writing");
    board.wait_for("Writing");
    let screen = board.screen();
    let done = (0..screen.width).filter(|&x| screen.pixel(x, 120) == [0xFF; 3]).count();
    assert!((10..270).contains(&done), "{done} of the bar's 280 pixels are white");
    board.wait_for_prompt();
    assert!(matches!(board.screen().pixel(0, 0), [0, 1..=255, 0]), "green");

    insert(&mut failing, &[("stepstone.ini", ini)]);
    failing.wait_for_prompt();
    assert!(matches!(failing.screen().pixel(0, 0), [1..=255, 0, 0]), "red");
}

#[test]
fn a_controller_that_faults_every_replys_crc_still_reads_the_card() {
    let (kernel, mut board) = (kernels::zimage(100_000), blank());
    board.spoil_sd_reply_checks();
    installs(&mut board, &[("stepstone.ini", b"kernel = k"), ("k", &kernel)]);
    assert!(board.entry().runs(&kernel));
}

#[test]
fn a_cards_device_tree_reaches_the_kernel_from_the_card_and_from_either_slot() {
    // A root node whose one property is `model = "pump"`.
    let words = [0xD00D_FEED_u32, 98, 56, 92, 40, 17, 16, 0, 6, 36, 0, 0, 0, 0, 1, 0, 3, 5, 0];
    let tree =
        [&words.map(u32::to_be_bytes).concat()[..], b"pump\0\0\0\0\0\0\0\x02\0\0\0\x09model\0"].concat();
    let (mut board, kernel) = (blank(), kernels::zimage(10_000));
    let files = |tree| {
        [
            ("stepstone.ini", &b"slots = 2\nkernel = k\ndtb = t\nbootargs = from=card"[..]),
            ("k", &kernel),
            ("t", tree),
        ]
    };
    let has_tree = |entry: Entry| {
        let text = String::from_utf8_lossy(&entry.device_tree().expect(&entry.log)).into_owned();
        assert!(entry.runs(&kernel) && text.contains("pump") && text.contains("from=card"), "{}", entry.log);
    };
    insert(&mut board, &files(&tree[..60]));
    assert!(board.wait_for_prompt().contains("error: ") && board.flash_log().is_empty());
    insert(&mut board, &files(&tree));
    has_tree(board.clone().boot("mmc boot"));
    installs(&mut board, &files(&tree));
    has_tree(board.entry());
    board.restart();
    has_tree(board.boot("bootnand kernel_b"));
}
