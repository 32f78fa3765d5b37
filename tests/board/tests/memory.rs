//! The commands that show, change and test memory.

use stepstone_board_tests::builds::other_build;
use stepstone_board_tests::{Board, Setup, fit, kernels, loader};
use stepstone_fast::crc::crc32;
use stepstone_sim::BootSwitch;

#[test]
fn what_mw_writes_md_shows_in_every_width() {
    let mut board = Board::ready();
    board.command("mw 30000000 64636261 5; mw.w 30000004 7e 2; mw.b 30000009 ff");
    let rows = "30000000: 64636261 007e007e 6463ff61 64636261    abcd~.~.a.cdabcd\n\
                30000010: 64636261                               abcd\n";
    assert_eq!(board.command("md 30000000 5"), rows);
    assert!(board.command("md.w 30000002 2").starts_with("30000002: 6463 007e   "));
    assert!(board.command("md.b 30000009 2").starts_with("30000009: ff 63   "));
    board.command("mw.w 31000000 1234 40001");
    assert_eq!(board.memory(0x3100_0000, 0x8_0002), [0x34, 0x12].repeat(0x4_0001));
}

#[test]
fn registers_and_bank_zero_are_reached_by_their_physical_addresses() {
    for (setup, image) in [(Setup::default(), &loader()[..32]), (Setup::default().in_nor(), loader())] {
        let mut board = setup.prompt();
        assert!(board.command("md 560000b0 1").contains("32440001"));
        assert_eq!(board.command("md 48000000").lines().count(), 4, "it stops at the block's last register");
        board.command("mw 56000014 c0");
        assert_eq!(board.leds(), [true, false, false, true]);
        board.command(&format!("cp.b 0 30000000 {:x}", image.len()));
        assert!(board.memory(0x3000_0000, image.len()) == image);
    }
}

#[test]
fn a_bad_address_is_an_error_and_the_loader_cannot_be_overwritten() {
    let mut board = Board::ready();
    for line in
        ["md 34000000", "md 33fffffc 2", "md 8000000", "md 1000", "md 4c00001c", "md 30000000 ffffffff"]
    {
        board.refuses(line, "not all memory or registers");
    }
    let writes =
        ["mw 33ffff00 0", "mw 30000000 0 ffffff", "cp 30000000 33ff0000 1", "mtest 33000000 34000000"];
    for line in
        writes.into_iter().chain(["cp 30000000 30000000 40000001", "crc32 ffffffff 2", "loady 33ff0000"])
    {
        board.refuses(line, "outside free RAM");
    }
    board.refuses("md 30000002", "multiple of 4");
    board.refuses("mw.b 30000000 100", "8 bits");
    board.refuses("mw 0 0", "nor write");
}

#[test]
fn cp_copies_overlapping_ranges_either_way_and_cmp_finds_the_first_difference() {
    let (mut board, bytes) = (Board::ready(), kernels::noise(0x4_1001));
    board.put(0x3100_0000, &bytes);
    board.command("cp.b 31000000 31000103 41001; cp.b 31000103 30ffff00 41001; cp.b 30ffff00 32000000 41001");
    assert!(board.memory(0x3200_0000, bytes.len()) == bytes);
    assert!(
        board.command("crc32 32000000 41001").ends_with(&format!("32041000 ==> {:08x}\n", crc32(&bytes)))
    );
    board.command("cmp.b 30ffff00 32000000 41001");
    board.put(0x3204_0002, &[!bytes[0x4_0002]]);
    board.refuses("cmp.b 30ffff00 32000000 41001", "but 32040002 holds");
}

#[test]
fn mtest_passes_sound_ram_and_names_a_word_that_changes() {
    let mut board = Board::ready();
    assert!(board.command("mtest 30000000 30040000").contains("30000000-30040000 is sound"));
    board.type_line("mtest 30000000 30100000");
    let start = board.memory(0x3000_1000, 4);
    while board.memory(0x3000_1000, 4) == start {
        board.run_for(std::time::Duration::from_micros(200)).unwrap();
    }
    board.put(0x3000_1000, &[1, 2, 3, 4]);
    assert!(board.wait_for_prompt().contains("error: 30001000 holds 04030201"));
}

#[test]
fn bdinfo_names_ram_that_may_be_written_to_its_last_word() {
    let mut board = Board::ready();
    let output = board.command("bdinfo");
    let end = u32::from_str_radix(&output.split_once("Free RAM 30000000-").unwrap().1[..8], 16).unwrap();
    board.command(&format!("mw {:x} 0", end - 4));
    board.refuses(&format!("mw {end:x} 0"), "outside free RAM");
}

#[test]
fn cp_and_crc32_take_less_than_twice_what_the_bus_and_the_core_need() {
    const LINES: u32 = (1 << 20) / 32;
    // In nanoseconds per cache line. With the row open, a fill takes 14 bus clocks and a write 11;
    // the CRC's 13 instructions a word take a core clock each, and wait for the fill.
    let limits =
        [("cp.b 31000000 32000000", 250), ("cp.b 32000000 31000000", 250), ("crc32 31000000", 140 + 260)];
    let mut board = Board::ready();
    for (command, limit) in limits {
        // The first use unpacks the command's code, and the second shows the cost of typing.
        let [_, overhead, whole] = [0, 0, 32 * LINES].map(|size| {
            let start = board.now();
            board.command(&format!("{command} {size:06x}"));
            board.now() - start
        });
        let per_line = ((whole - overhead) / LINES).as_nanos();
        assert!(per_line < 2 * limit, "{command}: {per_line} ns");
    }
}

#[test]
fn a_download_that_mtest_has_overwritten_cannot_be_installed() {
    let mut board = Board::ready();
    board.download(&kernels::noise(0x1000));
    board.command("mtest 32001000 32002000; printenv filesize");
    board.command("mtest 32000800 32001000");
    board.refuses("install root", "download a file first");
}

#[test]
fn installing_unpacking_and_writing_nor_all_take_a_file_that_is_in_nor() {
    const FILE: usize = 0x10_0000;
    let (text, update) = (b"text ".repeat(999), other_build(b'X').file);
    let packed = kernels::gzip(&text);
    let mut nor = loader().to_vec();
    for (place, file) in [(0xF_0000, &packed), (FILE, &update)] {
        nor.resize(place, 0xFF);
        nor.extend(file);
    }
    let mut board = Setup::default().in_nor().program(&nor).prompt();

    board.command("unzip f0000 31000000");
    assert!(board.memory(0x3100_0000, text.len()) == text);
    board.command("cp.b f0000 30000000 20; lz4 30000000 32000000 20");
    board.command("lz4 f0000 31000000 20; cmp.b 31000000 32000000 $filesize");
    board.command("nor write f0000 1f0000 20; cp.b f0000 1f8000 20");
    assert!([0x1F_0000, 0x1F_8000].iter().all(|&copy| board.nor()[copy..][..0x20] == packed[..0x20]));

    for (line, switch) in [("install loader", BootSwitch::Nand), ("install nor", BootSwitch::Nor)] {
        let mut board = board.clone();
        board.command(&format!("setenv fileaddr {FILE:x}; setenv filesize {:x}", update.len()));
        board.confirm(line);
        board.power_cycle_from(switch);
        assert!(board.stop_at_prompt().contains("Xtepstone "), "{line}");
    }
}

#[test]
fn a_download_is_refused_once_it_is_written_over_and_no_sooner() {
    let (mut board, kernel) = (Board::ready(), kernels::gzip(&kernels::zimage(9000)));
    board.put(0x3000_0000, &kernel);
    board.put(0x3080_0000, &fit::unsigned(&[]));
    board.command("unzip 30000000 32000000");
    let mut spoilt = board.clone();
    board.command("cp.b 32000000 31000000 100; cp.b 31000000 33000000 100");
    board.command("fdt addr 30800000; fdt resize; fdt set / model pump");
    board.command("install kernel");

    spoilt.command("mw 32000000 0 100");
    for line in ["install kernel", "install program"] {
        spoilt.refuses(line, "written over");
    }
}
