//! Boards that another loader has been on keep their system.

#[path = "../../../tools/image/tests/takeover/old.rs"]
mod old;

use old::*;
use stepstone_board_tests::{Board, Cable, Entry, Setup, geometry, kernels, small_loader};
use stepstone_image::{Input, NandImage};
use stepstone_nand::Chip;
use stepstone_remote::{Link, Options, Order};
use stepstone_sim::{BoardModel, BootSwitch, Config, Key, NandPart};

const PART: NandPart = NandPart::K9F1G08;
const MAKERS_UBOOT: (&str, &str) = ("mtdids", "nand0=nandflash0");

fn kernel() -> Vec<u8> {
    kernels::zimage(5000)
}

/// A device tree with nothing but a root node, whose free room tells it from others.
fn device_tree(size: u32) -> Vec<u8> {
    let words = [0xD00D_FEED, size, 56, 72, 40, 17, 16, 0, 0, 16, 0, 0, 0, 0, 1, 0, 2, 9];
    let mut tree = words.map(u32::to_be_bytes).concat();
    tree.resize(size as usize, 0);
    tree
}

/// Flash with a kernel and a root, and whatever else `more` puts there.
fn system(kernel_at: u32, file: &[u8], root_at: u32, more: impl FnOnce(&mut NandImage)) -> NandImage {
    let mut image = NandImage::new(geometry(PART));
    burn(&mut image, kernel_at, file);
    burn_yaffs(&mut image, root_at);
    more(&mut image);
    image
}

fn with_uboot(list: &[(&str, &str)]) -> impl FnOnce(&mut NandImage) {
    let environment = environment(0x2_0000, None, list);
    move |image| burn(image, 0x4_0000, &environment)
}

fn jz2440_with_tree() -> NandImage {
    let bootcmd = "nand read.jffs2 0x30007FC0 kernel; nand read.jffs2 32000000 device_tree; bootm 0x30007FC0 - 0x32000000";
    let list = [
        MAKERS_UBOOT,
        ("mtdparts", JZ2440_WITH_TREE),
        ("bootargs", "root=/dev/mtdblock4"),
        ("bootcmd", bootcmd),
    ];
    system(0x8_0000, &uimage(&kernel()), 0x48_0000, |image| {
        burn(image, 0x4_0000, &device_tree(5000));
        burn(image, 0x6_0000, &environment(0x2_0000, None, &list));
    })
}

fn start(setup: Setup, old: &NandImage) -> Board {
    // Of these boards, only the JZ2440 has a tree. Its key K1 is on another pin.
    let has_tree = old.page(old.geometry().page_at(0x4_0000)).starts_with(&device_tree(5000)[..4]);
    let model = if has_tree { BoardModel::Jz2440 } else { BoardModel::Mini2440 };
    let mut board = setup.config(|config| config.board = model).start();
    old.pages().for_each(|(page, raw)| board.nand_mut().set_page(page.0, raw));
    board
}

/// The board after JTAG or the old loader has burned `stepstone.bin`.
fn with_block_0(old: &NandImage) -> Board {
    start(Setup::default().program(small_loader()), old)
}

/// The board at the prompt of a full loader that is not in its NAND.
fn visited(old: &NandImage) -> Board {
    let mut board = start(Setup::default().in_nor(), old);
    board.stop_at_prompt();
    board
}

fn taken_over(old: &NandImage) -> Board {
    let mut board = visited(old);
    assert!(board.confirm("install loader").contains("Saved the settings that were taken over"));
    board
}

fn boot_from_nand(board: &mut Board) -> Entry {
    board.power_cycle_from(BootSwitch::Nand);
    board.entry()
}

fn has_root_at(board: &Board, offset: u32) -> bool {
    board.nand().data(offset, 8) == b"any file"
}

#[test]
fn supervivis_command_line_and_machine_number_reach_linux() {
    let line = "console=ttySAC0 root=/dev/mtdblock2 mine=1";
    let old = system(0x6_0000, &kernel(), 0x26_0000, |image| {
        burn_bare(image, 0x4_0000, &parameters(SUPERVIVI_NAMES, &SUPERVIVI_128M, 362, line));
    });
    let mut burned = with_block_0(&old);
    let entries = [burned.entry(), boot_from_nand(&mut taken_over(&old))];
    assert!(entries[0].log.contains("Settings: taken over from supervivi\n"), "{}", entries[0].log);
    assert!(burned.flash_log().is_empty());
    for entry in entries {
        assert!(
            entry.runs(&kernel()) && entry.command_line().starts_with(line) && !entry.log.contains("damaged")
        );
        assert_eq!(entry.registers[1], 362);
    }
}

#[test]
fn uboots_variables_and_bootcmd_are_saved_at_the_first_start_from_nand() {
    let bootcmd = "echo my own; nand read.i 0x30008000 60000 20000; bootm";
    let list = [("bootargs", "quiet"), ("bootcmd", bootcmd), ("serverip", "10.0.0.9"), ("mine", "a b")];
    let mut board = start(Setup::default(), &system(0x6_0000, &kernel(), 0x56_0000, with_uboot(&list)));
    let log = board.entry().log;
    assert!(log.contains("U-Boot: mini2440, machine 1999, kernel at 0x60000, root at 0x560000\n"), "{log}");
    board.power_cycle();
    let entry = board.entry();
    assert!(
        entry.log.contains("Settings: saved\n") && entry.log.contains("my own\n") && entry.runs(&kernel())
    );
    board.restart();
    assert_eq!(board.command("echo $serverip $mine $bootargs"), "10.0.0.9 a b quiet\n");
}

#[test]
fn a_visit_writes_nothing_and_erasing_the_kernel_spares_a_root_at_0x260000() {
    let mut board = visited(&system(0x6_0000, &kernel(), 0x26_0000, |_| ()));
    assert!(board.flash_log().is_empty());
    assert_eq!(board.command("nand erase kernel"), "Erased 16 blocks\n");
    assert!(has_root_at(&board, 0x26_0000));
    assert!(board.install("root", &kernels::noise(5000)).contains("at 0x260000"));
}

#[test]
fn nothing_erases_by_name_without_asking_while_the_layout_is_a_guess() {
    let mut board = visited(&system(0x6_0000, &kernel(), 0x2A_0000, |_| ()));
    board.download(&kernel());
    for line in ["nand erase kernel", "nand erase.part root", "install kernel"] {
        assert!(board.answer(line, "n").contains("the partitions are a guess"), "{line}");
    }
    let order = Order { files: vec![("kernel", Input::of(&kernel()).unwrap())], ..Order::default() };
    let mut asked = String::new();
    let outcome =
        Link::connect(&mut Cable::new(&mut board), Options::default(), &mut |_| {}).and_then(|mut link| {
            link.deliver(order, &mut |question| {
                asked += question;
                false
            })
        });
    assert!(outcome.is_err() && asked.contains("the partitions are a guess"), "{asked}");
    assert!(board.flash_log().is_empty());
    board.command("setenv mtdparts_guess; nand erase kernel");
    assert!(has_root_at(&board, 0x2A_0000));
}

#[test]
fn the_makers_boards_get_their_machine_numbers_and_kernels_from_block_0_alone() {
    for (old, machine) in [
        (system(0x6_0000, &uimage(&kernel()), 0x26_0000, |_| ()), 362),
        (
            system(
                0x6_0000,
                &uimage(&kernel()),
                0x26_0000,
                with_uboot(&[MAKERS_UBOOT, ("mtdparts", JZ2440)]),
            ),
            362,
        ),
        (system(0x20_0000, &kernel(), 0x50_0000, with_uboot(&[MAKERS_UBOOT, ("mtdparts", TQ2440)])), 168),
    ] {
        let entry = with_block_0(&old).entry();
        assert!(entry.runs(&kernel()) && entry.registers[1] == machine, "{}", entry.log);
    }
}

#[test]
fn the_jz2440_boots_with_its_device_tree_before_and_after_the_move() {
    let has_tree = |entry: Entry| {
        let tree = entry.device_tree().unwrap_or_else(|| panic!("no tree:\n{}", entry.log));
        assert!(entry.runs(&kernel()) && String::from_utf8_lossy(&tree).contains("root=/dev/mtdblock4"));
    };
    let mut small = with_block_0(&jz2440_with_tree());
    has_tree(small.entry());
    small.restart();
    small.command("saveenv");
    has_tree(boot_from_nand(&mut small));

    let mut board = taken_over(&jz2440_with_tree());
    assert_eq!(board.nand().data(0x6_0000, 5000), device_tree(5000));
    board.command("saveenv");
    has_tree(board.clone().boot("bootnand"));
    has_tree(boot_from_nand(&mut board));
}

#[test]
fn a_write_to_the_trees_partition_says_what_to_type_and_that_works() {
    let mut board = visited(&jz2440_with_tree());
    board.download(&kernel());
    board.refuses("install device_tree", "not a whole device tree");
    board.download(&device_tree(6000));
    for line in ["nand erase device_tree", "nand write.jffs2 32000000 device_tree"] {
        board.refuses(line, "type install device_tree");
    }
    assert!(board.flash_log().is_empty());
    board.command("install device_tree");
    board.command("nand read 31000000 device_tree; cmp.b 31000000 32000000 1770");
    assert_ne!(board.nand().data(0x4_0000, 5000), device_tree(5000));
    assert_eq!(board.command("echo $bootargs"), "root=/dev/mtdblock4\n");
}

#[test]
fn the_board_setting_picks_the_key_the_machine_number_and_the_layout() {
    for (model, name, machine, kernel_at) in
        [(BoardModel::Jz2440, "jz2440", 362, "00060000"), (BoardModel::Tq2440, "tq2440", 168, "00200000")]
    {
        let wired = |config: &mut Config| config.board = model;
        let mut board = Setup::default().in_nor().config(wired).prompt();
        board.refuses("setenv board jz2410", "mini2440 jz2440 tq2440");
        board.command(&format!("setenv board {name}; saveenv"));
        board.install("kernel", &kernel());
        board.power_cycle();
        let entry = board.entry();
        assert!(entry.log.contains(&format!("kernel at NAND {kernel_at}")) && entry.registers[1] == machine);
        board.press(Key::K1);
        board.power_cycle();
        assert!(board.wait_for_prompt().contains("stopped by a key"), "{name}");
    }
}

#[test]
fn linux_finds_ethaddr_in_the_dm9000() {
    const INDEX: u32 = 0x2000_0300;
    const ADDRESS_REGISTERS: std::ops::Range<u32> = 0x10..0x16;
    let mut board = Setup::default().set("ethaddr", "02:12:34:56:78:9A").install("kernel", &kernel()).start();
    assert!(!board.entry().log.contains("0 full"));
    let read = |register| {
        // The bus is 16 bits wide, so the port gets both halves.
        board.write_register(INDEX, register << 16 | register);
        board.read_register(INDEX + 4) as u8
    };
    assert_eq!(ADDRESS_REGISTERS.map(read).collect::<Vec<_>>(), [2, 0x12, 0x34, 0x56, 0x78, 0x9A]);
}

#[test]
fn an_old_command_line_stays_until_a_new_root_needs_another() {
    let root = stepstone_board_tests::roots::jffs2(8192);
    for (line, stays) in
        [("root=/dev/mtdblock3 mini2440=1tb", false), ("root=/dev/mtdblock3 rootfstype=jffs2 x", true)]
    {
        let old = system(0x6_0000, &kernel(), 0x56_0000, with_uboot(&[("bootargs", line)]));
        let mut board = start(Setup::new(PART), &old);
        board.stop_at_prompt();
        board.install("root", &root);
        board.restart();
        assert_eq!(board.command("echo $old_bootargs").trim(), line);
        let command_line = board.boot("boot").command_line();
        assert!(command_line.contains("rootfstype=jffs2"), "{command_line}");
        assert_eq!(command_line.starts_with(line), stays, "{command_line}");
    }
}

#[test]
fn a_command_line_that_was_told_from_the_flash_gives_way_to_a_new_root() {
    let mut board = taken_over(&system(0x6_0000, &kernel(), 0x26_0000, |_| ()));
    board.install("root", &stepstone_board_tests::roots::jffs2(8192));
    let line = boot_from_nand(&mut board).command_line();
    assert!(line.contains("root=/dev/mtdblock2 rootfstype=jffs2"), "{line}");
}
