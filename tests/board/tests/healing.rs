//! The shipped loaders on flash that wears.

use stepstone_board_tests::{Board, Setup, geometry, kernels, small_loader};
use stepstone_nand::PageBuffer;
use stepstone_nand::ecc::{self, Order};
use stepstone_sim::{Fault, NandPart};

const KERNEL: u32 = 0x6_0000;
const SMALL: NandPart = NandPart::K9F1208;
const LARGE: NandPart = NandPart::K9F1G08;

/// Flips a bit of the data byte at `offset`.
fn flip(board: &mut Board, offset: u32) {
    let size = board.nand().part().page_size() as u32;
    board.inject(Fault::BitFlip { page: offset / size, byte: offset % size, bit: 3 }).unwrap();
}

/// Flips a bit of the marker of the block at `offset`.
fn flip_marker(board: &mut Board, offset: u32) {
    let shape = geometry(board.nand().part());
    let byte = (shape.page_size() + shape.marker_offset()) as u32;
    board.inject(Fault::BitFlip { page: shape.page_at(offset).0, byte, bit: 0 }).unwrap();
}

/// Burns `bytes` as another tool does, with the ECC in `order` or with none.
fn burn(board: &mut Board, offset: u32, bytes: &[u8], order: Option<Order>) {
    let shape = geometry(board.nand().part());
    for (number, data) in (shape.page_at(offset).0..).zip(bytes.chunks(shape.page_size())) {
        let mut page = PageBuffer::erased();
        page.data_mut(shape)[..data.len()].copy_from_slice(data);
        order.into_iter().for_each(|order| ecc::encode(&mut page, shape, order));
        board.nand_mut().set_page(number, &[page.data(shape), page.spare(shape)].concat());
    }
}

/// Switches the board off and on, checks that it starts `kernel`, and returns the log and whether flash was written.
#[track_caller]
fn boot(board: &mut Board, kernel: &[u8]) -> (String, bool) {
    board.power_cycle();
    board.take_flash_log();
    let entry = board.entry();
    assert!(entry.runs(kernel), "{}", entry.log);
    (entry.log, !board.flash_log().is_empty())
}

#[test]
fn a_flipped_marker_bit_in_the_kernel_or_the_loader_is_harmless() {
    let (older, kernel) = (kernels::zimage(90_000), kernels::zimage(40_000));
    let bare = Setup::new(SMALL).write("kernel", &older).write("kernel", &kernel);
    for setup in [bare, Setup::new(SMALL).install("kernel", &kernel)] {
        let mut board = setup.start();
        [0x4000, 0xC000, KERNEL + 0x4000].into_iter().for_each(|offset| flip_marker(&mut board, offset));
        assert!(!boot(&mut board, &kernel).1);
    }
}

#[test]
fn a_loader_and_a_kernel_are_installed_round_doubtful_blocks_and_boot() {
    let kernel = kernels::zimage(40_000);
    let mut board = Setup::new(SMALL).install("kernel", &kernels::zimage(90_000)).prompt();
    [0x4000, KERNEL + 0x4000].into_iter().for_each(|offset| flip_marker(&mut board, offset));
    flip(&mut board, 0x9000);
    let before = board.clone();
    assert!(board.command("nand bad").contains("(doubtful) 00004000"));
    board.confirm("install loader self small");
    board.install("kernel", &kernel);
    let changed = board.nand().blocks_differing_from(before.nand());
    assert!(changed.contains(&2) && !changed.contains(&1) && !changed.contains(&25), "{changed:?}");
    boot(&mut board, &kernel);
}

#[test]
fn what_superboot_burned_boots_with_flips_repaired_and_refreshed() {
    let (mut board, kernel) = (Setup::new(LARGE).start(), kernels::zimage(140_000));
    burn(&mut board, 0, small_loader(), Some(Order::Superboot));
    burn(&mut board, KERNEL, &kernel, Some(Order::Superboot));
    [0x5000, 0x6300, KERNEL + 300].into_iter().for_each(|offset| flip(&mut board, offset));
    assert!(boot(&mut board, &kernel).0.contains("Kernel: worn blocks refreshed: 1"));
    flip(&mut board, KERNEL + 301);
    boot(&mut board, &kernel);
}

#[test]
fn without_ecc_the_checksums_repair_a_flip_in_the_loader_and_one_in_the_kernel() {
    let (mut board, kernel) = (Setup::new(LARGE).start(), kernels::zimage(9000));
    burn(&mut board, 0, small_loader(), None);
    burn(&mut board, KERNEL, &kernels::uimage(&kernel), None);
    [0x5000, KERNEL + 3000].into_iter().for_each(|offset| flip(&mut board, offset));
    assert!(boot(&mut board, &kernel).0.contains("Repaired 1 flipped bits"));
}

#[test]
fn a_boot_between_two_flips_in_one_step_makes_both_harmless() {
    let image = kernels::raw_image(40_000);
    let packed = stepstone_image::pack_kernel(&image).unwrap();
    let zimage = kernels::zimage(40_000);
    let boards = [
        (Setup::new(SMALL).install("kernel", &packed), &image),
        (Setup::new(LARGE).program(small_loader()).write("kernel", &zimage), &zimage),
        (Setup::new(LARGE).two_slots().install("kernel_a", &zimage), &zimage),
        (Setup::new(SMALL).set("bootcmd", "nboot.e kernel; bootm").install("kernel", &zimage), &zimage),
    ];
    for (setup, kernel) in boards {
        let mut board = setup.start();
        for offset in [KERNEL + 20_000, KERNEL + 20_001] {
            flip(&mut board, offset);
            assert!(boot(&mut board, kernel).0.contains("Kernel: worn blocks refreshed: 1\n"));
        }
        assert!(!boot(&mut board, kernel).1);
    }
}

#[test]
fn a_worn_loader_slot_is_copied_to_the_other_and_stuck_bits_cause_that_only_once() {
    let kernel = kernels::zimage(3000);
    let setup = Setup::default().set("bootcmd", "echo; bootnand").install("kernel", &kernel);
    let (first, second) = (0x46_0000, 0x4E_0000);

    let mut board = setup.clone().start();
    flip(&mut board, second + 9000);
    assert!(boot(&mut board, &kernel).0.contains("in loader slot 2; slot 1 has a fresh copy"));
    flip(&mut board, second + 9001);
    let (log, wrote) = boot(&mut board, &kernel);
    assert!(log.contains("from loader slot 1") && !wrote, "{log}");

    let mut board = setup.start();
    let value = u32::from(!board.nand().data(second + 9000, 1)[0] & 1);
    for slot in [first, second] {
        board
            .inject(Fault::StuckBit { page: (slot + 9000) / 2048, byte: 9000 % 2048, bit: 0, value })
            .unwrap();
    }
    assert!(boot(&mut board, &kernel).1 && !boot(&mut board, &kernel).1);
}

#[test]
fn a_worn_loader_slot_is_left_alone_if_the_other_has_no_room() {
    let (kernel, first, second) = (kernels::zimage(3000), 0x46_0000, 0x4E_0000);
    let setup = Setup::default().fault(Fault::BadBlock(first / 0x2_0000)).set("bootcmd", "echo; bootnand");
    let mut board = setup.install("kernel", &kernel).start();
    flip(&mut board, second + 9000);
    let (log, wrote) = boot(&mut board, &kernel);
    assert!(log.contains("cannot be refreshed") && !wrote, "{log}");

    board.restart();
    board.download(&stepstone_board_tests::builds::other_build(b'X').file);
    assert!(board.answer("install loader", "n").contains("not confirmed") && board.flash_log().is_empty());
}

#[test]
fn wear_in_block_0_is_reported_with_the_command_that_mends_it() {
    let mut board = Setup::default().start();
    flip(&mut board, 0x5000);
    let log = board.restart();
    let command = log.lines().find_map(|line| line.strip_prefix("Block 0 is wearing")?.split("type ").nth(1));
    assert!(board.flash_log().is_empty());
    board.confirm(command.expect(&log));
    assert!(!board.restart().contains("wearing"));
}

#[test]
fn a_wrong_bit_in_the_first_4_kib_is_named_and_a_stuck_one_fails_the_install() {
    let mut board = Board::ready();
    flip(&mut board, 1271);
    board.refuses("nand health loader", "0x4f7, in the first 4 KiB, which the SoC reads without ECC");
    let value = u32::from(!small_loader()[1271] & 1);
    board.inject(Fault::StuckBit { page: 0, byte: 1271, bit: 0, value }).unwrap();
    assert!(board.answer("install loader self small", "y").contains("error: a bit will not hold"));
}

#[test]
fn install_kernel_self_gives_a_factory_kernel_ecc_and_a_checksum_after_asking() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(140_000));
    burn(&mut board, KERNEL, &kernel, None);
    board.answer("install kernel self", "n");
    assert!(board.flash_log().is_empty());
    board.confirm("install kernel self");
    let health = board.command("nand health kernel");
    assert!(health.contains("ECC soft") && health.contains("a uImage of 140064 bytes"), "{health}");
    flip(&mut board, KERNEL + 5000);
    boot(&mut board, &kernel);
}

#[test]
fn without_a_free_block_a_worn_kernel_is_reported_and_nothing_is_written() {
    let kernel = kernels::zimage(3000);
    let mut board = Setup::new(SMALL)
        .set("mtdparts", "nand:16k@384k(kernel),1m(root)")
        .install("kernel", &kernel)
        .start();
    flip(&mut board, KERNEL + 1000);
    let (log, wrote) = boot(&mut board, &kernel);
    assert!(log.contains("no free block for the rest; type install kernel self") && !wrote, "{log}");
}

#[test]
fn no_command_starts_linux_on_an_unfinished_root_until_that_is_erased() {
    let kernel = kernels::zimage(3000);
    let setup =
        Setup::new(SMALL).set("mtdparts", "nand:5m@384k(kernel),64k(root)").set("root_unfinished", "1");
    let mut board = setup.install("kernel", &kernel).start();
    assert!(board.wait_for_prompt().contains("installing the root was cut short"));
    for line in ["bootnand kernel", "nboot kernel; bootm", "setenv bootargs root=1f01; nboot kernel; bootm"] {
        board.clone().refuses(line, "installing the root was cut short");
    }
    board
        .clone()
        .refuses("setenv bootargs root=31:1; nboot kernel; bootm", "installing the root was cut short");
    board.command("nand erase root");
    boot(&mut board, &kernel);
}

#[test]
fn the_self_test_reports_a_worn_kernel_and_writes_nothing() {
    let mut board = Setup::new(SMALL).install("kernel", &kernels::zimage(3000)).prompt();
    flip(&mut board, KERNEL + 1000);
    board.take_flash_log();
    assert!(board.command("selftest").contains("Repaired 1 flipped bits") && board.flash_log().is_empty());
}

#[test]
fn a_board_that_has_no_kernel_yet_is_healthy() {
    assert!(Setup::default().prompt().command("nand health kernel").contains("it is blank"));
}
