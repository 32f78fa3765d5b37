//! Reading, booting and installing from SD cards that the `fatfs` crate has filled.

mod production;
mod signed;

use fatfs::{FatType, FileSystem, FormatVolumeOptions, FsOptions};
use std::io::{Cursor, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, kernels, loader, roots};
use stepstone_sim::{BootSwitch, Buzzer, SdCard};
use tempfile::NamedTempFile;

const GB: u64 = 1 << 30;
const LONG_NAME: &str = "Some folder/A kernel with a long name.bin";

/// A volume of 512-byte clusters. The files take turns at them, so each is fragmented.
fn volume(kind: FatType, files: &[(&str, &[u8])]) -> Vec<u8> {
    let needed =
        files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>().next_multiple_of(1 << 20) + (2 << 20);
    let mut bytes = vec![0; needed.max(if kind == FatType::Fat32 { 34 << 20 } else { 8 << 20 })];
    fatfs::format_volume(
        Cursor::new(&mut bytes),
        FormatVolumeOptions::new().fat_type(kind).bytes_per_cluster(512),
    )
    .unwrap();
    let volume = FileSystem::new(Cursor::new(&mut bytes), FsOptions::new()).unwrap();
    let create = |path: &str| {
        path.rsplit_once('/').map(|(folder, _)| volume.root_dir().create_dir(folder).unwrap());
        volume.root_dir().create_file(path).unwrap()
    };
    let mut open: Vec<_> = files.iter().map(|(path, bytes)| (create(path), bytes.chunks(20_000))).collect();
    while !open.is_empty() {
        open.retain_mut(|(file, pieces)| pieces.next().map(|piece| file.write_all(piece).unwrap()).is_some());
    }
    drop(open);
    drop(volume);
    bytes
}

/// A card of `size` bytes. A partition lies in its last eighth, which on 8 GB no byte address can reach.
fn card(size: u64, partitioned: bool, volume: &[u8]) -> SdCard {
    let image = NamedTempFile::new().unwrap();
    let file = image.as_file();
    file.set_len(size).unwrap();
    let start = if partitioned { size / 8 * 7 } else { 0 };
    if partitioned {
        file.write_all_at(&kernels::words(&[0, 0x0c, (start / 512) as u32, volume.len() as u32 / 512]), 446)
            .unwrap();
        file.write_all_at(&[0x55, 0xaa], 510).unwrap();
    }
    for (index, piece) in volume.chunks(4096).enumerate().filter(|(_, piece)| *piece != [0; 4096]) {
        file.write_all_at(piece, start + index as u64 * 4096).unwrap();
    }
    SdCard::open(image.path()).unwrap()
}

fn insert(board: &mut Board, files: &[(&str, &[u8])]) {
    board.set_card(Some(card(GB, true, &volume(FatType::Fat16, files))));
}

/// How long each beep lasts until the board is silent for a second, to the nearest 100 ms.
fn beeps(board: &mut Board) -> Vec<usize> {
    let mut sample =
        || board.run_for(Duration::from_millis(10)).map(|_| board.buzzer() != Buzzer::Silent).unwrap();
    let samples: Vec<bool> = (0..300).map(|_| sample()).collect();
    samples
        .split(|sounding| !sounding)
        .filter(|beep| !beep.is_empty())
        .map(|beep| (beep.len() + 5) / 10 * 100)
        .collect()
}

#[test]
fn a_fragmented_long_named_file_loads_from_every_kind_of_card() {
    let file = kernels::noise(100_001);
    let mut board = Board::ready();
    for kind in [FatType::Fat16, FatType::Fat32] {
        let volume = volume(kind, &[(LONG_NAME, &file), ("other", &file)]);
        for (size, name) in [(GB, "SD card of 1024 MiB"), (8 * GB, "SDHC card of 8192 MiB")] {
            for partitioned in [false, true] {
                board.set_card(Some(card(size, partitioned, &volume)));
                board.put(LOAD_ADDRESS, &vec![0; file.len()]);
                assert!(board.command("mmc init").contains(name));
                assert!(
                    board
                        .command(&format!("fatload mmc 0:1 32000000 '{LONG_NAME}'"))
                        .contains("100001 bytes")
                );
                assert!(board.memory(LOAD_ADDRESS, file.len()) == file, "{kind:?} on {name}");
            }
        }
        board.set_card(Some(card(GB, true, &volume).version_1()));
        assert_eq!(board.command("fatls mmc 0"), "Some folder/\nother  100001 bytes\n");
        board.command("fatload mmc 0 31000001 OTHER 4d2");
        assert_eq!(board.memory(0x3100_0001, 1234), file[..1234]);
    }
}

#[test]
fn no_card_exfat_and_a_looping_chain_each_have_their_error() {
    let mut board = Board::ready();
    board.refuses("fatload mmc 0 32000000 f", "no SD card");
    let mut volume = volume(FatType::Fat16, &[("f", &[1; 5000])]);
    board.set_card(Some(card(GB, true, &volume)));
    board.refuses("fatload mmc 0 32000000 g", "no such file");
    board.refuses("fatload mmc 0 33eff000 f", "outside free RAM");
    board.refuses("fatload mmc 0 33dff000 f", "4096 bytes are free");
    board.refuses("ext2load mmc 0 32000000 f", "for FAT use load");
    board.refuses("load usb 0 32000000 f", "only from the SD card");
    board.refuses("fatload mmc 0:2 32000000 f", "no partition 2");
    // Cluster 6 leads back to cluster 3.
    volume[512 + 2 * 6] = 3;
    board.set_card(Some(card(GB, true, &volume)));
    board.refuses("fatload mmc 0 32000000 f", "chain loops");
    volume[3..11].copy_from_slice(b"EXFAT   ");
    board.set_card(Some(card(8 * GB, true, &volume)));
    board.refuses("fatls", "exFAT");
}

#[test]
fn u_boots_generic_and_raw_commands_work_as_typed_and_see_a_changed_card() {
    let (mut board, file) = (Board::ready(), kernels::noise(5000));
    let volume = volume(FatType::Fat16, &[("boot/f", &file)]);
    board.set_card(Some(card(GB, true, &volume)));
    assert!(
        board
            .command("mmc; mmc dev 0; mmc rescan; load mmc 0:1 $loadaddr /boot/f 100 1000")
            .contains("256 bytes")
    );
    assert_eq!(board.memory(LOAD_ADDRESS, 256), file[0x1000..0x1100]);
    assert!(board.command("setenv bootfile boot/f; load mmc 0").contains("5000 bytes at 32000000"));
    assert_eq!(board.command("ls mmc 0:auto boot"), "./\n../\nf  5000 bytes\n");
    assert_eq!(board.command("for p in boot boot/f g; do test -e mmc 0:1 $p; echo $?; done"), "0\n0\n1\n");
    assert_eq!(board.command("mmc part"), "mmc 0:1 from sector 001c0000, 8 MiB\n");
    for line in ["mmc read 31000000 1c0000 900", "mmc read 0 31000000 1c0000 900"] {
        board.put(0x3100_0000, &[0; 512]);
        board.command(line);
        assert!(board.memory(0x3100_0000, 0x900 * 512) == volume[..0x900 * 512]);
    }
    board.refuses("mmc read 31000000 1fffff 2", "past the end");
    board.refuses("load mmc 0 32000000 boot/f 0 2000", "only 5000 bytes");

    insert(&mut board, &[("g", &[0; 0x123])]);
    assert_eq!(board.command("size mmc 0 g; echo $filesize"), "123\n");
    board.refuses("install root", "download a file first");
}

#[test]
fn ctrl_c_or_a_pulled_card_leaves_nothing_to_install() {
    let mut board = Board::ready();
    insert(&mut board, &[("f", &kernels::raw_image(4 << 20))]);
    for (pulled, reason) in [(false, "Ctrl-C"), (true, "put it in again")] {
        board.type_line("fatload mmc 0 32000000 f");
        board.run_for(Duration::from_millis(150)).unwrap();
        if pulled {
            board.set_card(None)
        } else {
            board.send([3])
        }
        let log = board.wait_for_prompt();
        assert!(log.contains(reason), "{log}");
        board.refuses("install kernel", "download a file first");
    }
}

#[test]
fn from_nor_a_card_saved_by_notepad_installs_everything_unattended() {
    let (kernel, root) = (kernels::zimage(100_000), roots::jffs2(200 << 10));
    let text = "\u{feff}Loader = Stepstone.bin\r\nKernel = linux\\zImage\r\nRoot = root.img\r\nbootargs = from=card root=/dev/mtdblock3\r\n";
    let text: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut board = Setup::default().in_nor().start();
    insert(
        &mut board,
        &[
            ("STEPSTONE.INI", &text),
            ("stepstone.bin", loader()),
            ("Linux/zImage", &kernel),
            ("root.img", &root),
        ],
    );
    board.wait_for("Installed. Set switch S2 to NAND");
    assert_eq!((beeps(&mut board), board.leds()), (vec![100], [true; 4]));
    assert!(board.nand().data(0x56_0000, root.len()) == root);

    // The card stays in, and a boot from NAND does not look at it.
    board.take_flash_log();
    board.power_cycle_from(BootSwitch::Nand);
    let entry = board.entry();
    assert!(
        entry.runs(&kernel) && entry.command_line().starts_with("from=card") && !entry.log.contains("SD")
    );
    assert!(board.flash_log().is_empty());
}

#[test]
fn one_bad_file_or_line_stops_the_install_before_the_first_erase() {
    let kernel = kernels::zimage(10_000);
    for (text, reason) in [
        ("kernel = k\nroot = missing", "no such file"),
        ("kernel = k\nloader = k", "not a Stepstone image"),
        ("kernel = k\nrot = k", "line 2"),
    ] {
        let mut board = Setup::default().in_nor().start();
        insert(&mut board, &[("stepstone.ini", text.as_bytes()), ("k", &kernel)]);
        board.wait_for("Following");
        assert_eq!((beeps(&mut board), board.leds()), (vec![500; 3], [true, false, false, true]));
        assert!(board.transcript().contains(reason));
        assert!(board.flash_log().is_empty());
    }
}

#[test]
fn at_the_prompt_a_superboot_card_boots_or_installs_and_k1_keeps_it_from_starting() {
    let kernel = kernels::zimage(10_000);
    let text = b"Action = Install\r\nOS = Linux\r\nLinux-BootLoader = /s.bin\r\nLinux-Kernel = zImage\r\nLinux-CommandLine = a; reset\r\n";
    let mut board = Setup::default().in_nor().start();
    insert(&mut board, &[("images/FriendlyARM.ini", text), ("images/zImage", &kernel), ("s.bin", loader())]);
    board.stop_at_prompt();
    let entry = board.clone().boot("mmc boot");
    assert!(entry.runs(&kernel) && entry.command_line().starts_with("a; reset"));
    board.refuses("mmc install other.ini", "the card has no other.ini");
    board.answer("mmc install", "n");
    assert!(board.flash_log().is_empty() && !board.command("printenv bootargs").contains("reset"));
    board.confirm("mmc install");
    board.power_cycle_from(BootSwitch::Nand);
    assert!(board.entry().runs(&kernel));
}

#[test]
fn from_nor_a_card_can_run_its_kernel_and_one_without_a_file_changes_nothing() {
    let (on_card, in_nand) = (kernels::zimage(10_000), kernels::zimage(20_000));
    for (name, kernel) in [("stepstone.ini", &on_card), ("notes.txt", &in_nand)] {
        let mut board = Setup::default().in_nor().install("kernel", &in_nand).start();
        insert(&mut board, &[(name, b"action = run\nkernel = k"), ("k", &on_card)]);
        assert!(board.entry().runs(kernel) && board.flash_log().is_empty());
    }
}

#[test]
fn a_card_that_fails_to_boot_leaves_the_settings_and_the_lock_as_they_were() {
    let (kernel, text) = (kernels::zimage(10_000), b"kernel = k\nbootargs = from=card\nbootstopkey =");
    let setup = Setup::default().install("kernel", &kernel).set("bootstopkey", "sesame");
    let start = |bootcmd| {
        let mut board = setup.clone().set("bootcmd", bootcmd).start();
        insert(&mut board, &[("stepstone.ini", text), ("k", &kernels::noise(999))]);
        board
    };
    let entry = start("mmc boot; bootnand").entry();
    assert!(entry.runs(&kernel) && !entry.command_line().contains("from=card"));
    let (found, log) = start("mmc boot").wait_for_any(&["type the stop key", "stepstone> "]);
    assert_eq!(found, 0, "{log}");
}
