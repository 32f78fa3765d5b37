//! The small loader and the full one: which runs when, how they are updated, and what a broken one costs.

use stepstone_board_tests::builds::{other_build, patched};
use stepstone_board_tests::{Board, Cable, LOAD_ADDRESS, Setup, kernels, loader, loaders, small_loader};
use stepstone_build::{Firmware, Loaders};
use stepstone_formats::program::{CHAINED_ENTRY, LOADER_LIMIT};
use stepstone_remote::{Link, Options};
use stepstone_sim::{BootSwitch, Fault, FlashAction, Key, NandPart, ResetCause};

const PAGE_SIZES: [NandPart; 2] = [NandPart::K9F1208, NandPart::K9F1G08];
const NO_FULL_LOADER: &str = "No full loader: run stepstone flash loader";
const SLOT_1: u32 = 0x46_0000;
const SLOT_2: u32 = 0x4E_0000;
const UNDEFINED_THUMB: [u8; 2] = 0xDE00_u16.to_le_bytes();

fn kernel() -> Vec<u8> {
    kernels::zimage(30_000)
}

fn with_kernel(part: NandPart) -> Setup {
    Setup::new(part).install("kernel", &kernel())
}

/// Switches the board off and on, and returns the log of a boot that must reach the kernel.
#[track_caller]
fn boot(board: &mut Board) -> String {
    board.power_cycle();
    let entry = board.entry();
    assert!(entry.runs(&kernel()), "{}", entry.log);
    entry.log
}

fn touches_block_0(board: &Board) -> bool {
    board.flash_log().iter().any(|operation| operation.action == FlashAction::Erase(0))
}

/// Build X with this full loader.
fn with_full(full: Firmware) -> Vec<u8> {
    Loaders::new(other_build(b'X').small, full).unwrap().file
}

#[test]
fn the_small_loader_leaves_8_kib_of_block_0_free() {
    assert!(small_loader().len() <= LOADER_LIMIT - 8192, "{}", small_loader().len());
}

#[test]
fn the_small_loader_boots_by_itself_and_a_key_or_a_bootcmd_brings_the_full_one() {
    for part in NandPart::ALL {
        let mut board = with_kernel(part).start();
        let log = boot(&mut board);
        assert!(!log.contains("full"), "{log}");
        assert!(board.restart().contains("full, from loader slot 2"));
        board.command("setenv bootcmd 'nboot kernel; bootm'; saveenv");
        assert!(boot(&mut board).contains("full, from loader slot 2"));
    }
}

#[test]
fn the_small_loader_boots_a_kernel_with_an_initrd_and_a_device_tree() {
    #[rustfmt::skip]
    let tree = [0xD00D_FEED_u32, 72, 56, 72, 40, 17, 16, 0, 0, 16, 0, 0, 0, 0, 1, 0, 2, 9].map(u32::to_be_bytes).concat();
    let (raw, initrd) = (kernels::raw_image(30_000), kernels::noise(5000));
    let setup =
        Setup::default().program(small_loader()).write("kernel", &kernels::multi(&[&raw, &initrd, &tree]));
    let entry = setup.start().entry();
    let tree = entry.device_tree().unwrap();
    assert!(entry.runs(&raw) && String::from_utf8_lossy(&tree).contains("console=ttySAC0"));
}

#[test]
fn the_log_accounts_for_every_byte_of_the_image() {
    let log = Setup::default().start().wait_for_prompt();
    let number = |text: &str| u32::from_str_radix(text, 16).unwrap();
    let sections = log.lines().filter_map(|line| line.split_once("loaded from ")?.1.split_once(", runs at "));
    let mut end = 0;
    for (load, run) in sections {
        assert!((end..end + 32).contains(&number(load)), "{log}");
        end = number(load) + number(&run[9..]) - number(&run[..8]);
    }
    assert_eq!(end as usize, small_loader().len());
}

#[test]
fn what_is_typed_during_the_change_of_loaders_is_kept() {
    let mut board = Setup::default().config(|config| config.flow_control = false).start();
    board.wait_for("Stepstone");
    (0..100).for_each(|line| board.send(format!("echo line {line}.\r")));
    (0..100).for_each(|line| _ = board.wait_for(&format!("\nline {line}.")));
}

#[test]
fn alone_the_small_loader_boots_says_how_to_get_the_rest_and_can_install_it() {
    for part in PAGE_SIZES {
        let mut board = with_kernel(part).program(small_loader()).start();
        assert_eq!(boot(&mut board).matches(NO_FULL_LOADER).count(), 1);
        board.restart();
        assert!(board.command("version").contains("small"));
        board.refuses(
            "tftp zImage",
            "the small loader has no tftp; for the full one, run stepstone flash loader",
        );
        board.command("setenv bootcmd 'setenv bootargs quiet; nand read 30008000 kernel; bootm'; saveenv");
        assert!(boot(&mut board).contains("Booting the installed kernel instead"));

        board.restart();
        board.download(loader());
        board.take_flash_log();
        board.command("install loader");
        assert!(!touches_block_0(&board));
        board.restart();
        assert!(board.command("version").contains("full"));
    }
}

#[test]
fn both_files_start_from_nor_and_from_ram_and_install_themselves() {
    for (file, kind) in [(small_loader(), "small"), (loader(), "full")] {
        for place in [
            Setup::in_nor,
            |setup| Setup::in_ram(setup, 0x3000_8000),
            |setup| Setup::in_ram(setup, 0x33F0_0000),
        ] {
            let mut board = place(with_kernel(NandPart::K9F1G08).program(file)).prompt();
            assert!(board.command("version").contains(kind));
            assert!(board.clone().boot("boot").runs(&kernel()));
            board.confirm("install loader");
            board.power_cycle_from(BootSwitch::Nand);
            board.stop_at_prompt();
            assert!(board.command("version").contains(kind));
        }
    }
}

#[test]
fn the_host_program_works_through_the_small_prompt() {
    let mut board = Setup::default().program(small_loader()).start();
    let (options, mut ignore) = (Options { loader: Some(loader()), ..Options::default() }, |_| {});
    Link::connect(&mut Cable::new(&mut board), options, &mut ignore)
        .unwrap()
        .flash(&[("kernel", &kernel())])
        .unwrap();
    assert!(boot(&mut board).contains(NO_FULL_LOADER));
}

#[test]
fn an_update_writes_the_idle_slot_and_leaves_block_0_alone_until_asked() {
    for part in PAGE_SIZES {
        let mut board = with_kernel(part).prompt();
        for (letter, slot) in [('X', 1), ('Y', 2), ('Z', 1)] {
            board.download(&other_build(letter as u8).file);
            assert!(board.command("install loader").contains("install loader small for the quickest boot"));
            let log = boot(&mut board);
            assert!(log.contains("\nStepstone") && log.contains(&format!("{letter}tepstone")), "{log}");
            assert!(log.contains(&format!("loader slot {slot}")) && !touches_block_0(&board), "{log}");
            board.restart();
        }
        board.download(&other_build(b'Z').file);
        board.confirm("install loader small");
        let log = boot(&mut board);
        assert!(log.contains("\nZtepstone") && !log.contains("full"), "{log}");
        assert!(board.restart().contains("loader slot 1"));
    }
}

#[test]
fn installing_the_loader_that_is_there_writes_nothing() {
    let mut board = Board::ready();
    for (file, command) in
        [(loader(), "install loader"), (loader(), "install loader small"), (small_loader(), "install loader")]
    {
        board.download(file);
        assert!(board.command(command).contains("nothing was written"));
    }
    assert!(board.command("install loader self").contains("nothing was written"));
    assert!(board.flash_log().is_empty());
}

#[test]
fn a_damaged_or_cut_file_is_refused_and_never_taken_for_the_small_loader_alone() {
    let mut board = Board::ready();
    let file = other_build(b'X').file;
    for at in [5000, small_loader().len() + 10, file.len() - 100] {
        let mut damaged = file.clone();
        damaged[at] ^= 1;
        board.download(&damaged);
        board.refuses("install loader", "checksum is wrong");
    }
    board.download(&file[..file.len() - 100]);
    board.refuses("install loader", "cut short");
    assert!(board.flash_log().is_empty());
}

#[test]
fn a_newly_burned_block_0_never_starts_a_leftover() {
    let mut board = with_kernel(NandPart::K9F1G08).prompt();
    board.download(&other_build(b'X').small.flat);
    assert!(board.confirm("install loader").contains("install stepstone-full.bin too"));
    assert!(boot(&mut board).contains(NO_FULL_LOADER));
}

#[test]
fn a_new_loader_that_hangs_or_crashes_gives_way_with_nobody_at_the_board() {
    const WAIT_FOR_EVER: [u32; 2] = [0xEE07_3F90, 0xEAFF_FFFD];
    let full = other_build(b'X').full;
    for broken in [
        patched(&full, "_start", CHAINED_ENTRY, &kernels::words(&WAIT_FOR_EVER)),
        patched(&full, "stepstone_main", 0, &UNDEFINED_THUMB),
        patched(&full, "stepstone_storage::settings::store::load", 0, &UNDEFINED_THUMB),
    ] {
        // With a bootcmd of one's own the older slot takes over, and without any slot the small loader.
        for (setup, successor) in [
            (with_kernel(NandPart::K9F1G08).set("bootcmd", "echo; bootnand"), "full, from loader slot 2"),
            (with_kernel(NandPart::K9F1G08).program(small_loader()), NO_FULL_LOADER),
        ] {
            let mut board = setup.prompt();
            board.download(&with_full(broken.clone()));
            board.command("install loader");
            board.take_flash_log();
            let log = boot(&mut board);
            assert!(log.contains("hung or crashed, and is passed over") && log.contains(successor), "{log}");
            assert_eq!(board.resets().iter().filter(|(cause, _)| *cause == ResetCause::Watchdog).count(), 1);
            assert!(board.flash_log().is_empty());
        }
    }
}

#[test]
fn the_next_update_replaces_the_broken_loader_and_not_the_one_that_works() {
    let mut board = with_kernel(NandPart::K9F1G08).prompt();
    board.download(&with_full(patched(&loaders().full, "stepstone_main", 0, &UNDEFINED_THUMB)));
    assert!(board.command("install loader").contains("loader slot 1"));
    board.restart();
    board.download(&other_build(b'Y').file);
    assert!(board.command("install loader").contains("loader slot 1"));
    assert!(boot(&mut board).contains("Ytepstone"));
}

#[test]
fn a_crash_in_the_small_loaders_own_boot_is_left_to_the_full_one() {
    let small = patched(&loaders().small, "stepstone_loader::boot::flash::installed", 0, &UNDEFINED_THUMB);
    let file = Loaders::new(small, loaders().full.clone()).unwrap().file;
    let log = boot(&mut with_kernel(NandPart::K9F1G08).program(&file).start());
    assert!(log.contains("Before the reset") && log.contains("full, from loader slot"), "{log}");
}

#[test]
fn a_long_countdown_or_wait_is_no_hang() {
    let mut board =
        with_kernel(NandPart::K9F1G08).set("bootdelay", "12").set("bootcmd", "sleep 12; bootnand").start();
    assert!(board.entry().runs(&kernel()) && board.resets().len() <= 1);
}

#[test]
fn k2_keeps_to_the_small_loader() {
    let mut board = with_kernel(NandPart::K9F1G08).set("bootdelay", "-1").start();
    board.press(Key::K2);
    assert!(board.wait_for_prompt().contains("K2 is held"));
    assert!(board.command("version").contains("small"));
    assert!(board.boot("boot").runs(&kernel()));
}

#[test]
fn a_damaged_slot_gives_way_to_the_other_and_wiped_ones_to_the_small_loader() {
    let mut board = with_kernel(NandPart::K9F1G08).prompt();
    board.download(&other_build(b'X').file);
    board.command("install loader");
    for byte in [7, 8] {
        board.inject(Fault::BitFlip { page: SLOT_1 / 2048 + 20, byte, bit: 0 }).unwrap();
    }
    let log = board.restart();
    assert!(log.contains("Loader slot 1 is damaged") && log.contains("from loader slot 2"), "{log}");
    board.command("nand erase 460000 100000");
    assert!(boot(&mut board).contains(NO_FULL_LOADER));
}

#[test]
fn the_tutorials_erase_and_write_of_5_mib_keep_the_full_loader_if_the_kernel_ends_before_it() {
    const TUTORIAL: &str = "nand erase 60000 500000; nand write 32000000 60000 500000";
    for part in PAGE_SIZES {
        let mut board = Setup::new(part).prompt();
        board.put(LOAD_ADDRESS, &kernel());
        board.command(TUTORIAL);
        boot(&mut board);
        assert!(board.restart().contains("full, from loader slot 2"));
    }
    let (mut board, large) = (Board::ready(), kernels::zimage(5 << 20));
    board.put(LOAD_ADDRESS, &large);
    assert!(board.command(TUTORIAL).contains("Loader slot 2 gives way"));
    board.power_cycle();
    let entry = board.entry();
    assert!(entry.runs(&large) && entry.log.contains(NO_FULL_LOADER));
}

#[test]
fn a_kernel_of_5_mib_installs_after_a_question_and_the_slots_give_way() {
    let (mut board, large) = (Board::ready(), kernels::zimage((5 << 20) - 64));
    board.download(&large);
    assert!(board.answer("install kernel", "n").contains("full loader has borrowed"));
    assert!(board.flash_log().is_empty());
    board.confirm("install kernel");
    assert!(board.command("install loader self").contains("the kernel fills its partition"));
    let mut alone = board.clone();
    alone.power_cycle();
    assert!(alone.entry().runs(&large));

    // Behind a smaller kernel, only the user knows that the old one's end is of no use.
    board.install("kernel", &kernel());
    assert!(board.command("install loader self").contains("other data lies behind the kernel"));
    board.command("nand erase 460000 100000");
    board.command("install loader self");
    assert!(board.restart().contains("full, from loader slot"));
}

#[test]
fn room_that_is_not_provably_unused_is_never_borrowed() {
    let jffs2 = [&[0x85, 0x19, 0x03, 0x20, 12, 0, 0, 0][..], &[0xB1, 0xB0, 0x1E, 0xE4]].concat();
    let old_layout = "nand:2m@384k(kernel),-(root)";
    for (mtdparts, offset, bytes, reason) in [
        (Some("nand:5m@384k(kernel),-(root)"), 0x26_0000, &jffs2, "a file system starts at 0x260000"),
        (None, 0x26_0000, &jffs2, "none to spare"),
        (Some(old_layout), 0x26_0000, &jffs2, "none to spare"),
        (None, SLOT_2 - 0x800, &kernels::noise(0x1000), "other data lies behind the kernel"),
    ] {
        let setup = mtdparts.into_iter().fold(Setup::default(), |setup, value| setup.set("mtdparts", value));
        let mut board = setup.install("kernel", &kernel()).in_nor().start();
        board.nand_mut().set_data(offset, bytes);
        board.stop_at_prompt();
        let before = board.nand().clone();
        let output = board.confirm("install loader");
        assert!(
            output.contains(reason) && output.contains("install nor") && output.contains("loader_slots"),
            "{output}"
        );
        assert!(
            board.nand().blocks_differing_from(&before).iter().all(|&block| block < 3),
            "only block 0 and settings"
        );
        board.power_cycle_from(BootSwitch::Nand);
        assert!(board.entry().runs(&kernel()));
    }
}

#[test]
fn the_full_loader_follows_a_new_layout_into_its_own_partition() {
    let mut board = with_kernel(NandPart::K9F1G08).prompt();
    board.command("slot layout");
    assert!(board.command("mtdparts").trim_end().ends_with("loader_slots"));
    board.command("nand erase 460000 100000");
    assert!(board.restart().contains("full, from loader slot"));
}

#[test]
fn md_reads_the_guard_pages_and_all_else_of_both_loaders() {
    let mut board = Board::ready();
    for address in (0x33E0_0000..0x3400_0000).step_by(0x1000).filter(|address| address & 0xF_FFFF < 0x2_4000)
    {
        assert!(board.command(&format!("md {address:x} 1")).starts_with(&format!("{address:x}: ")));
    }
    board.command("mw 31000000 12345678");
    assert!(board.command("md 31000000 1").contains("12345678"));
}
