//! The flash and boot commands of U-Boot tutorials for this board, typed as they are printed.

use stepstone_board_tests::kernels::{self, noise};
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, loader};
use stepstone_sim::{Fault, FlashAction, NandPart};

const TUTORIAL_PARTITIONS: &str = "mtdparts=mini2440-nand:256k@0(u-boot),128k(env),5m(kernel),-(root)";

#[test]
fn every_form_of_erase_takes_exactly_its_blocks() {
    // With the loaders in NOR, there is no loader slot to spare.
    let at_prompt = Setup::default().in_nor().prompt();
    for (command, blocks) in [
        ("nand erase kernel", 3..43),
        ("nand erase 60000 500000", 3..43),
        ("nand erase 0x60000 20001", 3..5),
        ("nand erase 560000", 43..1024),
        ("nand erase clean 560000 40000", 43..45),
        ("nand erase.part params", 1..3),
    ] {
        let mut board = at_prompt.clone();
        board.command(command);
        assert!(
            board.flash_log().iter().map(|op| op.action.clone()).eq(blocks.map(FlashAction::Erase)),
            "{command}"
        );
    }
}

#[test]
fn every_suffix_writes_and_reads_by_offset_or_name() {
    let mut board = Board::ready();
    board.command(&format!("setenv mtdparts {TUTORIAL_PARTITIONS}; mtd"));
    for (length, (suffix, place)) in
        (3000..).zip([("", "560000"), (".e", "root"), (".i", "0x560000"), (".jffs2", "rootfs")])
    {
        board.download(&noise(length));
        board.command(&format!("nand erase root 20000; nand write{suffix} 0x32000000 {place} $(filesize)"));
        board.command(&format!("nand read{suffix} 31000000 {place} ${{filesize}}"));
        assert_eq!(board.memory(0x3100_0000, length), noise(length));
    }
    let first_row: String = noise(3003)[..16].iter().map(|byte| format!(" {byte:02x}")).collect();
    assert!(board.command("nand dump 560000").contains(&first_row));
    assert_eq!(board.command("nand dump.oob 560000").lines().count(), 2 + 4);
}

#[test]
fn the_loader_can_be_burned_by_hand() {
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        let mut board = Setup::new(part).in_ram(LOAD_ADDRESS).prompt();
        board.put(LOAD_ADDRESS, loader());
        board.confirm("nand erase 0 40000");
        board.command("nand write.e 32000000 0 38c00");
        assert!(board.restart().contains("from NAND"));
    }
}

#[test]
fn every_shipped_bootcmd_boots() {
    let payload = kernels::raw_image(30_000);
    let at_prompt = Setup::default().install("kernel", &kernels::uimage(&payload)).prompt();
    for script in [
        "nboot.e kernel; bootm",
        "nboot 31000000 0 60000; bootm 31000000",
        "nboot 30008000 kernel && bootm",
        "nand read.jffs2 0x30007FC0 kernel; bootm 0x30007FC0",
        "nand read.e 30008000 60000 80000; bootm 30008000 -",
        "nand read 30008000 60000 80000; go 30008000",
    ] {
        let mut board = at_prompt.clone();
        board.command(&format!("setenv bootcmd '{script}'; saveenv"));
        board.power_cycle();
        assert!(board.entry().runs(&payload), "{script}");
    }
}

const READS_THE_PARTITION: &str = "nand read.i 0x30008000 60000 500000;bootm";

/// Makes the page at `offset` unreadable.
fn damage(board: &mut Board, part: NandPart, offset: u32) {
    let page = offset / part.page_size() as u32;
    (0..2).for_each(|byte| board.inject(Fault::BitFlip { page, byte, bit: 0 }).unwrap());
}

#[test]
fn a_bootcmd_that_reads_the_whole_partition_boots_whatever_lies_behind_the_kernel() {
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        // The loader slot and the first kernel have the default ECC order.
        let mut board = Setup::new(part).install("kernel", &kernels::zimage(600_000)).prompt();
        board.command(&format!("setenv nand_ecc hard; setenv bootcmd '{READS_THE_PARTITION}'; saveenv"));
        let kernel = kernels::zimage(100_000);
        board.install("kernel", &kernel);
        for damaged in [None, Some(0xA_0000)] {
            damaged.inspect(|&offset| damage(&mut board, part, offset));
            board.power_cycle();
            let entry = board.entry();
            assert!(entry.runs(&kernel));
            assert_eq!(entry.log.contains("Stopped behind the kernel"), damaged.is_some(), "{}", entry.log);
        }
        board.restart();
        board.refuses("nand read 31000000 80000 100000", "ECC error at 0xa0000");
        damage(&mut board, part, 0x7_0000);
        board.refuses(READS_THE_PARTITION, "ECC error at 0x70000");
    }
}

#[test]
fn one_read_crosses_data_in_both_ecc_orders() {
    const PIECE: usize = 0x2_0000;
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        let (mut board, data) = (Setup::new(part).prompt(), noise(3 * PIECE));
        for (index, order) in ["soft", "hard", "soft"].into_iter().enumerate() {
            board.download(&data[index * PIECE..][..PIECE]);
            let offset = 0x56_0000 + index * PIECE;
            board.command(&format!("setenv nand_ecc {order}; nand write 32000000 {offset:x} $filesize"));
        }
        board.command("nand read 31000000 560010 5fff0");
        assert!(board.memory(0x3100_0000, data.len() - 0x10) == data[0x10..]);
        damage(&mut board, part, 0x58_0000);
        board.refuses("nand read 31000000 root 60000", "ECC error at 0x580000");
    }
}

#[test]
fn what_has_no_place_here_says_what_to_type_instead() {
    let mut board = Board::ready();
    for (command, advice) in [
        ("dynpart", "mtdparts"),
        ("dynenv set 40000", "saveenv"),
        ("dynenv set u-boot_env", "saveenv"),
        ("dynenv get", "saveenv"),
        ("nand createbbt", "nand bad"),
        ("nand scrub", "nand erase"),
        ("nand write.yaffs1 32000000 560000 210", "install root"),
        ("mtdparts delall", "setenv mtdparts"),
        ("load flash kernel x", "install"),
        ("loadyaffs root u", "install root"),
        ("part show", "mtdparts"),
        ("boot ram", "bootm"),
    ] {
        board.refuses(command, advice);
    }
    assert!(board.flash_log().is_empty());
}

#[test]
fn a_download_that_is_too_big_is_refused_before_flash_changes() {
    let mut board = Board::ready();
    board.download(&kernels::zimage((5 << 20) + 1));
    board.command("nand erase kernel");
    board.take_flash_log();
    board.refuses("nand write.jffs2 32000000 kernel", "too big");
    board.refuses("nand write.jffs2 32000000 kernel $(filesize)", "too big");
    assert!(board.flash_log().is_empty());
}
