//! Writing NAND and NOR from the prompt, on chips that are worn, slow or unusual.

use std::time::Duration;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, geometry, loader, small_loader};
use stepstone_sim::{BootSwitch, Fault, FlashAction, NandPart, NorPart, Rule, Until};

const BOTH_PAGE_SIZES: [NandPart; 2] = [NandPart::K9F1208, NandPart::K9F1G08];
const BLOCK: usize = 128 << 10;
const KERNEL: u32 = 0x6_0000;
const READ_BACK: u32 = 0x3100_0000;

/// A K9F1G08 with a `data` partition of four blocks, numbers 43 to 46, before a small root.
fn with_data_partition() -> Setup {
    Setup::default().set("mtdparts", "nand:128k(loader),256k(settings),5m(kernel),512k(data),1m(root)")
}

#[track_caller]
fn assert_reads(board: &mut Board, place: &str, bytes: &[u8]) {
    board.command(&format!("nand read {READ_BACK:x} {place} {:x}", bytes.len()));
    assert!(board.memory(READ_BACK, bytes.len()) == bytes, "{place} differs");
}

fn bad_blocks(board: &mut Board) -> Vec<String> {
    board.command("nand bad").lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned).collect()
}

#[test]
fn the_loader_is_installed_around_bad_blocks_and_boots() {
    for part in BOTH_PAGE_SIZES {
        for blocks in [&[1][..], &[1, 2], &[2]] {
            for mark in [Fault::BadBlock, Fault::BadBlockSecondPage] {
                let setup =
                    blocks.iter().fold(Setup::new(part).in_nor(), |setup, &block| setup.fault(mark(block)));
                let mut board = setup.prompt();
                board.download(loader());
                board.confirm("install loader");
                board.power_cycle_from(BootSwitch::Nand);
                board.stop_at_prompt();
                let header = stepstone_formats::program::Header::read(loader()).unwrap();
                assert!(
                    board.memory(header.run_address, small_loader().len()) == small_loader(),
                    "{part:?} {blocks:?}"
                );
            }
        }
    }
}

#[test]
fn every_chip_reports_its_shape_keeps_settings_and_holds_data_to_its_last_block() {
    for part in NandPart::ALL {
        let (shape, mut board) = (geometry(part), Setup::new(part).prompt());
        let info = board.command("nand info");
        assert!(info.contains(&format!("{} MiB", shape.size() >> 20)), "{info}");
        assert!(info.contains(&format!("page size: {}", part.page_size())), "{info}");
        let places = [KERNEL, shape.size() / 2, shape.size() - shape.block_size()];
        let pattern = |index| noise(shape.block_size() as usize - index);
        for (index, place) in places.into_iter().enumerate() {
            board.download(&pattern(index));
            board.command(&format!("nand write $fileaddr {place:x} $filesize"));
        }
        board.command("setenv kept yes; saveenv");
        board.restart();
        assert_eq!(board.command("echo $kept"), "yes\n");
        for (index, place) in places.into_iter().enumerate() {
            assert_reads(&mut board, &format!("{place:x}"), &pattern(index));
            assert!(board.nand().data(place, pattern(index).len()) == pattern(index));
        }
    }
}

/// The Hamming code of a step, bit by bit as the S3C2440's manual defines it.
fn hamming(step: &[u8]) -> [u8; 3] {
    let mut code = 0u32;
    for bit in (0..8 * step.len()).filter(|bit| step[bit / 8] >> (bit % 8) & 1 == 1) {
        let pairs = (0..8).map(|k| (k, 3 + k)).chain([(9, 0), (10, 1), (11, 2)]);
        for (pair, address_bit) in pairs.chain([(8, 11)]) {
            code ^= 1 << (2 * pair + (bit >> address_bit & 1));
        }
    }
    (!code).to_le_bytes()[..3].try_into().unwrap()
}

/// A page with the spare bytes that Linux gives it.
fn reference_page(data: &[u8], order: &str) -> Vec<u8> {
    let mut spare = vec![0xFF; data.len() / 32];
    let places: Vec<usize> = if data.len() == 512 { vec![0, 1, 2, 3, 6, 7] } else { (40..64).collect() };
    let step = if (data.len(), order) == (512, "hard") { 512 } else { 256 };
    let codes = data
        .chunks(step)
        .map(hamming)
        .flat_map(|[a, b, c]| if order == "hard" { [a, b, c] } else { [b, a, c | 3] });
    places.into_iter().zip(codes).for_each(|(place, byte)| spare[place] = byte);
    [data, &spare].concat()
}

#[test]
fn pages_match_linuxs_layout_in_both_directions_and_another_layout_is_an_error() {
    for part in BOTH_PAGE_SIZES {
        for order in ["soft", "hard"] {
            let mut board = Setup::new(part).set("nand_ecc", order).prompt();
            let data = noise(4 * part.page_size());
            board.download(&data);
            board.command("nand write $fileaddr 100000 $filesize");
            let page_at = |offset: u32| offset / part.page_size() as u32;
            for (index, page) in (0..).zip(data.chunks(part.page_size())) {
                let mut reference = reference_page(page, order);
                assert_eq!(board.nand().page(page_at(0x10_0000) + index), reference, "{part:?} {order}");
                board.nand_mut().set_page(page_at(0x20_0000) + index, &reference);
                reference[part.page_size()..].rotate_right(9);
                board.nand_mut().set_page(page_at(0x30_0000) + index, &with_good_mark(reference, part));
            }
            assert_reads(&mut board, "200000", &data);
            board.refuses("nand read 31000000 300000 800", "ECC error at 0x300000");
        }
    }
}

fn with_good_mark(mut page: Vec<u8>, part: NandPart) -> Vec<u8> {
    page[part.page_size() + geometry(part).marker_offset()] = 0xFF;
    page
}

#[test]
fn every_single_flip_in_a_step_is_repaired_and_two_fail_the_command() {
    const DATA_BITS: u32 = 256 * 8;
    const PAGES: u32 = DATA_BITS + 3 * 8;
    let data = noise(512 * (PAGES as usize + 1));
    let mut board = Setup::new(NandPart::K9F1208).write("kernel", &data).prompt();
    // The first page stays clean, and each later one has another bit of its first step or that step's code flipped.
    for bit in 0..PAGES {
        let byte = if bit < DATA_BITS { bit / 8 } else { 512 + (bit - DATA_BITS) / 8 };
        board.inject(Fault::BitFlip { page: KERNEL / 512 + 1 + bit, byte, bit: bit % 8 }).unwrap();
    }
    assert_reads(&mut board, "kernel", &data);
    board.inject(Fault::BitFlip { page: KERNEL / 512 + 1, byte: 100, bit: 0 }).unwrap();
    board.refuses("nand read 31000000 kernel 1000", "ECC error at 0x60200");
}

#[test]
fn blank_pages_of_a_file_system_are_never_programmed() {
    for mut block in [noise(3 * 2048), noise(2 * 2048 + 1)] {
        block.resize(BLOCK, 0xFF);
        let mut board = with_data_partition().fault(Fault::OneProgramPerPage).prompt();
        board.install("root", &block.repeat(2));
        let padding = |page: u32| (47..49).contains(&(page / 64)) && page % 64 >= 3;
        assert!(
            !board
                .flash_log()
                .iter()
                .any(|op| matches!(op.action, FlashAction::Program(page) if padding(page)))
        );
        assert_eq!(board.nand().page(47 * 64 + 3), [0xFF; 2112]);
        board.download(&noise(2048));
        board.command("nand write $fileaddr 5e1800 800");
        assert_reads(&mut board, "5e1800", &noise(2048));
    }
}

#[test]
fn yaffs2_tags_go_to_the_free_spare_bytes() {
    let object_header = [kernels::words(&[3, 1]), vec![0xFF; 2], noise(2038)].concat();
    let tags = [kernels::words(&[0x1000, 257, 0]), noise(16)].concat();
    let image = [object_header.clone(), tags.clone(), vec![0xFF; 36]].concat().repeat(70);
    for command in ["install -f root", "nand write.yaffs $fileaddr root $filesize"] {
        let mut board = with_data_partition().prompt();
        board.download(&image);
        board.command(command);
        let mut expected = reference_page(&object_header, "soft");
        expected[2050..][..tags.len()].copy_from_slice(&tags);
        assert!((47 * 64..47 * 64 + 70).all(|page| board.nand().page(page) == expected));
        board.restart();
        assert!(bad_blocks(&mut board).is_empty());
    }
    let mut board = Setup::new(NandPart::K9F1208).prompt();
    board.download(&image);
    board.refuses("install root", "takes JFFS2 or UBI");
    assert!(board.flash_log().is_empty());
}

#[test]
fn blocks_that_fail_during_an_install_are_retired_for_good() {
    let kernel = kernels::zimage(4 * BLOCK);
    let mut board =
        Setup::default().fault(Fault::FailErase(4)).fault(Fault::FailProgram(6 * 64 + 9)).prompt();
    assert!(board.install("kernel", &kernel).contains("retired: 2"));
    board.command("nand markbad 1000000");
    board.restart();
    assert_eq!(bad_blocks(&mut board), ["00080000", "000c0000", "01000000"]);
    assert!(board.boot("boot").runs(&kernel));
}

#[test]
fn a_slow_chip_with_one_program_per_page_goes_through_a_whole_update() {
    for part in BOTH_PAGE_SIZES {
        let kernel = kernels::zimage(40_000);
        let mut board = Setup::new(part).fault(Fault::OneProgramPerPage).fault(Fault::Slowest).prompt();
        board.download(&stepstone_board_tests::builds::other_build(b'X').file);
        board.confirm("install loader small");
        board.command("setenv kept yes; saveenv; slot layout");
        board.install("kernel", &kernel);
        assert!(board.boot("boot").log.contains("trial 1 of 3"));
        board.restart();
        assert!(board.command("slot confirm; echo $kept").contains("B is confirmed"));
        assert!(board.boot("boot").runs(&kernel));
    }
}

#[test]
fn only_a_confirmed_scrub_of_a_named_range_loses_a_factory_mark() {
    let mut board = Setup::default().fault(Fault::BadBlock(7)).fault(Fault::BadBlockSecondPage(900)).prompt();
    let before = board.nand().clone();
    let output = board.confirm("nand erase.chip");
    assert_eq!(board.flash_log().len(), 1022);
    assert!(output.contains("bad block 000e0000") && output.contains("bad block 07080000"), "{output}");
    assert!(
        board.nand().blocks_differing_from(&before).iter().all(|block| [0, 39, 40, 41, 42].contains(block)),
        "only the loaders were there"
    );

    board.command("nand markbad 200000; nand markbad 220000");
    let before = board.nand().clone();
    board.refuses("nand scrub", "OFFSET SIZE");
    board.refuses("nand scrub 200000", "OFFSET SIZE");
    assert!(board.answer("nand scrub 200000 20000", "n").contains("mark of bad block 00200000"));
    assert!(board.nand().blocks_differing_from(&before).is_empty());
    // Losing the mark is what the user asks for here.
    board.relax(Rule::NandBadBlock);
    board.confirm("nand scrub 200000 20000");
    assert_eq!(board.nand().blocks_differing_from(&before), [16]);
    assert_eq!(bad_blocks(&mut board), ["000e0000", "00220000", "07080000"]);
}

#[test]
fn what_fits_the_good_blocks_reads_back_and_one_byte_more_is_refused() {
    let mut board = with_data_partition().fault(Fault::BadBlock(44)).write("root", &noise(5000)).prompt();
    let before = board.nand().clone();
    for length in [3 * BLOCK, BLOCK + 12_345] {
        board.install("data", &noise(length));
        assert_reads(&mut board, "data", &noise(length));
    }
    board.take_flash_log();
    board.download(&noise(3 * BLOCK + 1));
    board.refuses("install data", "too big");
    board.refuses("nand write $fileaddr data 800", "not erased");
    assert!(board.flash_log().is_empty());
    board.command("nand erase data");
    board.refuses("nand write $fileaddr data $filesize", "too big");
    board.refuses("nand write $fileaddr 560000 $filesize", "too big");
    assert!(board.command("nand read 31000000 560000 80000").contains("393216 bytes"));
    assert!(board.nand().blocks_differing_from(&before).is_empty());
}

#[test]
fn settings_survive_a_bad_block_and_with_none_left_saving_says_so() {
    for (part, blocks) in [(NandPart::K9F1208, 16..24), (NandPart::K9F1G08, 1..3)] {
        let setup = Setup::new(part).fault(Fault::BadBlock(blocks.start));
        let mut board = setup.clone().prompt();
        for value in ["one", "two"] {
            board.command(&format!("setenv kept {value}; saveenv"));
            board.restart();
            assert_eq!(board.command("echo $kept").trim(), value);
        }
        let kernel = kernels::zimage(1000);
        let setup = blocks.skip(1).fold(setup, |setup, block| setup.fault(Fault::BadBlock(block)));
        let mut board = setup.install("kernel", &kernel).prompt();
        board.refuses("saveenv", "saving failed");
        board.power_cycle();
        assert!(board.entry().runs(&kernel));
    }
}

#[test]
fn a_save_changes_only_the_settings_and_everyone_agrees_where_those_are() {
    for part in NandPart::ALL {
        let setup = Setup::new(part).install("kernel", &kernels::zimage(1000));
        for setup in [setup.clone(), setup.in_nor()] {
            let mut board = setup.prompt();
            let (nand, nor) = (board.nand().clone(), board.nor());
            board.command("saveenv");
            let (blocks, line, list) = match part {
                NandPart::K9F1208 => {
                    ([16, 20], "00040000 00020000 settings", "256k(loader),128k(settings),5m(kernel)")
                }
                _ => ([1, 2], "00020000 00040000 settings", "128k(loader),256k(settings),5m(kernel)"),
            };
            assert_eq!(board.nand().blocks_differing_from(&nand), blocks);
            assert!(board.nor() == nor && board.command("mtdparts").contains(line));
            board.refuses("setenv mtdparts nand:5m@384k(kernel),1m@1m(root)", "overlaps");
            board.refuses("setenv mtdparts nand:1001k@384k(kernel),-(root)", "erase blocks");
            board.refuses("setenv mtdparts nand:5m@256k(kernel)", "starts below 0x60000");
            assert!(board.boot("boot").command_line().contains(list));
        }
    }
}

#[test]
fn a_slip_never_costs_the_loader() {
    let mut board =
        Setup::default().in_nor().write("loader", &stepstone_board_tests::example("hello").flat).prompt();
    board.download(loader());
    for command in [
        "install loader",
        "install nor",
        "nand erase",
        "nand erase 0 20000",
        "nand erase.part u-boot",
        "nor erase",
    ] {
        assert!(board.answer(command, "").contains("not confirmed"));
    }
    board.refuses("install kernel", "not a kernel");
    board.refuses("install settings", "saveenv");
    board.refuses("nand markbad 0", "block 0");
    board.refuses("nand write 32000000 0 800", "not erased");
    board.refuses("nand read 33df0000 kernel", "outside free RAM");
    board.refuses("nand erase 60001 20000", "multiple of");
    board.refuses("nand erase kernel 500001", "only 0x500000");
    board.refuses("nand erase 8000000", "past the end");
    for file in [&kernels::zimage(4096), &loader()[..50_000]] {
        board.download(file);
        board.refuses("install loader", "image");
        board.refuses("install nor", "image");
    }
    assert!(board.flash_log().is_empty());
}

#[test]
fn a_variable_without_a_value_never_widens_an_erase_or_a_write() {
    let mut board = with_data_partition().prompt();
    board.command("setenv offset 60000");
    for line in ["nand erase ${offset} ${size}", "nand write 32000000 kernel $filesize", "nand erase $a $b"] {
        board.refuses(line, "has no value");
    }
    assert!(board.flash_log().is_empty());
    assert!(board.command("nand erase ${offset} 20000${unset}").contains("Erased 1 blocks"));
}

#[test]
fn a_saved_filesize_is_not_installed_after_a_reset() {
    let mut board = Board::ready();
    board.download(&noise(1000));
    board.command("saveenv");
    board.restart();
    board.refuses("install root", "download a file first");
}

#[test]
fn an_interrupted_install_ends_at_the_prompt_with_the_reason() {
    let old = with_data_partition().install("kernel", &kernels::zimage(3 * BLOCK)).prompt();
    for (partition, file, reason) in [
        ("kernel", kernels::zimage(3 * BLOCK + 4), "CRC is"),
        ("root", noise(3 * BLOCK), "root was cut short"),
    ] {
        let mut board = old.clone();
        board.download(&file);
        board.type_line(&format!("install -f {partition}"));
        for _ in 0..100 {
            board.run(&Until::after(Duration::from_secs(1)).flash_write()).unwrap();
        }
        board.run_for(Duration::from_micros(260)).unwrap();
        board.power_cycle();
        let log = board.wait_for_prompt();
        assert!(log.contains(reason) || log.contains("ECC error"), "{log}");
    }
}

#[test]
fn ctrl_c_stops_a_long_erase() {
    for command in ["nand erase root", "nor erase\ry"] {
        let mut board = Setup::default().in_nor().prompt();
        board.type_line(command);
        board.wait_for("Erasing");
        board.send([3]);
        assert!(board.wait_for_prompt().contains("Ctrl-C"));
        assert!(board.flash_log().len() < 200);
    }
}

#[test]
fn a_root_can_come_in_pieces() {
    let root = noise(2 * BLOCK + 777);
    let mut board = with_data_partition().prompt();
    board.download(&root[..BLOCK]);
    board.refuses("install root more", "no install");
    board.refuses("install root 100001", "too big");
    board.command(&format!("install -f root {:x}", root.len()));
    board.download(&root[BLOCK..]);
    board.clone().refuses("nand erase root; install root more", "no install");
    assert!(board.command("install root more").contains("verified"));
    assert_reads(&mut board, "root", &root);
}

#[test]
fn a_piece_goes_only_to_the_partition_named_and_a_slip_does_not_end_the_install() {
    let file = noise(BLOCK + 777);
    let mut board = Setup::default().set("mtdparts", "nand:512k@384k(one),512k(two)").in_nor().prompt();
    board.download(&file[..BLOCK]);
    board.command(&format!("install one {:x}", file.len()));
    board.refuses("install one more", "download a file first");
    board.download(&file[BLOCK..]);
    board.refuses("install two more", "no install of two");
    board.command("install one more");
    assert_reads(&mut board, "one", &file);
}

#[test]
fn raw_pages_go_out_and_back_with_their_spare_bytes() {
    let mut board = Setup::default().write("kernel", &noise(5000)).prompt();
    let pages = |board: &Board, first: u32| {
        (first..first + 4).flat_map(|page| board.nand().page(page)).collect::<Vec<_>>()
    };
    board.command("nand read.raw 32000000 60000 4; nand write.raw 32000000 100000 4");
    assert_eq!(board.memory(LOAD_ADDRESS, 4 * 2112), pages(&board, 192));
    assert_eq!(pages(&board, 512), pages(&board, 192));
    board.refuses("nand write.raw 32000000 100000 4", "not erased");
    board.refuses("nand read.raw 32000000 7fff800 2", "past the end");
}

#[test]
fn health_counts_repairs_and_worn_settings_are_rewritten_once() {
    let flip = |page, byte| Fault::BitFlip { page, byte, bit: 1 };
    let setup = Setup::default().set("kept", "yes").install("kernel", &kernels::zimage(9000));
    let mut board = setup.fault(flip(64, 20)).fault(flip(193, 7)).fault(flip(194, 7)).in_nor().start();
    assert!(board.stop_at_prompt().contains("Settings rewritten"));
    assert!(!board.restart().contains("rewritten"));
    assert_eq!(board.command("echo $kept"), "yes\n");
    assert!(board.command("nand health").contains("kernel: 1 blocks used, 0 bad, 2 bits repaired"));
    board.inject(flip(193, 8)).unwrap();
    board.refuses("nand health kernel", "UNREADABLE from 0x60800");
}

#[test]
fn both_nor_families_take_data_and_the_loader() {
    for (part, sector) in [(NorPart::Sst39vf1601, "0x101000"), (NorPart::Am29lv160db, "0x110000")] {
        let mut board =
            Setup::default().in_nor().in_ram(LOAD_ADDRESS).config(|config| config.nor_part = part).prompt();
        assert!(board.command("nor info").contains("2 MiB"));
        board.download(&noise(1001));
        board.command("nor write $fileaddr 100000 $filesize; nor read 31000000 100000 $filesize");
        assert!(board.nor()[0x10_0000..][..1002] == [noise(1001), vec![0xFF]].concat());
        assert_eq!(board.memory(READ_BACK, 1001), noise(1001));
        board.refuses("nor write 32000010 100000 10", "not erased");
        board.refuses("nor write 32000000 1ffffe 4", "within NOR");
        assert!(board.confirm("nor erase 100000 2").contains(sector));
        board.confirm("install nor self");
        let mut expected = loader().to_vec();
        expected.resize(2 << 20, 0xFF);
        assert!(board.nor() == expected);
        assert!(board.restart().contains("from NOR"));
    }
    Board::ready().refuses("nor info", "switch S2");
}
