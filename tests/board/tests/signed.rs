//! FIT images, and a board that has a key: every way in, tried with what the key has not signed.

use std::fs;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, fit, loader, small_loader};
use stepstone_sim::net::Server;
use stepstone_sim::{BootSwitch, Fault, Key, NandPart, NorImage};

const UNSIGNED: &str = "only FIT images whose configuration is signed";

fn signed(kernel: &[u8]) -> Vec<u8> {
    fit::signed(&[("kernel", kernel)])
}

/// Two slots, a key, and in slot A a signed kernel of 9000 bytes.
fn trusting() -> Setup {
    Setup::default()
        .two_slots()
        .set("trusted_key", fit::KEY)
        .install("kernel_a", &signed(&kernels::zimage(9000)))
}

/// `image` with one byte of its kernel changed.
fn tampered(mut image: Vec<u8>) -> Vec<u8> {
    image[1000] ^= 1;
    image
}

#[test]
fn a_fit_image_boots_from_flash_and_from_ram_with_its_initrd() {
    let (kernel, initrd) = (kernels::raw_image(300_000), noise(70_001));
    let image = fit::unsigned(&[("kernel", &kernels::lz4(&kernel)), ("ramdisk", &initrd)]);
    for part in [NandPart::K9F1208, NandPart::K9F1G08] {
        let mut board = Setup::new(part).prompt();
        board.install("kernel", &image);
        assert!(board.command("nand health kernel").contains("FIT image"));
        let mut entries = vec![board.clone().boot("nboot; bootm")];
        // Where the kernel goes, and where its initrd would.
        for address in [0x3000_8000, LOAD_ADDRESS, 0x33D0_0000] {
            board.put(address, &image);
            entries.push(board.clone().boot(&format!("bootm {address:x}#only")));
        }
        assert!(board.command("iminfo 33d00000").contains("only (default): kernel, ramdisk; hashes OK"));
        board.refuses("bootm 33d00000#other", "lacks that configuration");
        board.power_cycle();
        entries.push(board.entry());
        assert!(entries.iter().all(|entry| entry.runs(&kernel) && entry.initrd().unwrap().1 == initrd));
    }
}

#[test]
fn without_a_key_a_fit_image_takes_one_try_a_boot_and_can_be_fallen_back_on() {
    let (old, new) = (kernels::zimage(9000), kernels::zimage(9004));
    let mut board = Setup::default().two_slots().install("kernel_a", &old).prompt();
    board.download(&tampered(signed(&new)));
    board.refuses("install kernel", "does not match its hash");
    board.install("kernel", &signed(&new));
    for number in 1..=3 {
        board.power_cycle();
        let entry = board.entry();
        assert!(entry.runs(&new) && entry.log.contains(&format!("trial {number} of 3")), "{}", entry.log);
    }
    board.power_cycle();
    assert!(board.entry().runs(&old));

    let setup = Setup::default().two_slots().write("kernel_a", &noise(999));
    assert!(setup.install("kernel_b", &signed(&new)).start().entry().runs(&new));
}

#[test]
fn a_slot_that_is_not_signed_gives_way_to_one_that_is() {
    let (good, evil) = (kernels::zimage(9000), kernels::zimage(9004));
    for (image, reason) in [
        (kernels::uimage(&evil), UNSIGNED),
        (fit::unsigned(&[("kernel", &evil)]), UNSIGNED),
        (tampered(signed(&evil)), "does not match its hash"),
    ] {
        for bootcmd in ["bootnand", "nboot kernel && bootm"] {
            let setup = trusting().set("bootcmd", bootcmd).set("boot_slot", "b");
            let entry = setup.write("kernel_b", &image).start().entry();
            assert!(entry.runs(&good) && entry.log.contains(reason), "{}", entry.log);
        }
    }
}

#[test]
fn only_a_signed_kernel_is_started_or_installed_however_it_came() {
    let (kernel, folder) = (kernels::zimage(9004), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("plain"), &kernel).unwrap();
    fs::write(folder.path().join("signed"), signed(&kernel)).unwrap();
    let mut board = trusting().write("kernel_b", &kernel).prompt();
    board.plug_network(Server::new(folder.path()).unwrap());
    board.command("tftp plain");
    for line in ["bootm", "bootz", "install kernel", "install -f kernel", "bootnand kernel_b"] {
        board.refuses(line, UNSIGNED);
    }
    assert!(board.flash_log().is_empty());

    board.command("tftp signed");
    board.refuses("bootm 32000000 31000000:100", "only from the signed image");
    assert!(board.clone().boot("bootm").runs(&kernel));
    board.command("install kernel");
    board.power_cycle();
    assert!(board.entry().runs(&kernel));
}

#[test]
fn a_device_tree_left_in_ram_is_not_taken_for_one_appended_to_a_signed_zimage() {
    let kernel = kernels::zimage(9000);
    let mut board = trusting().prompt();
    let end = board.clone().boot("bootnand").address + kernel.len() as u32;
    board.put(end, &0xD00D_FEED_u32.to_be_bytes());
    assert_eq!(board.boot("bootnand").memory(end, 4), [0; 4]);
}

#[test]
fn commands_that_could_get_round_the_key_are_refused() {
    let mut board = trusting().prompt();
    board.download(&kernels::zimage(9004));
    for line in [
        "go 32000000",
        "bootelf",
        "mw 33f00000 0",
        "cp 32000000 33f00000 10",
        "mm 33f00000",
        "crc32 32000000 4 33f00000",
        "nand erase settings",
        "nand e settings",
        "nand write.e 32000000 0 800",
        "nand markbad 20000",
        "nor erase",
        "mmc install",
        "slot layout",
        "menu",
    ] {
        board.refuses(line, "is not allowed");
    }
    for line in ["install loader_slots", "install settings", "nand read 33f00000 kernel 800"] {
        board.refuses(line, "");
    }
    assert!(board.flash_log().is_empty());
}

#[test]
fn the_key_and_the_layout_cannot_be_changed_until_the_board_starts_from_nor() {
    let mut board = trusting().config(|config| config.nor = NorImage::Bytes(loader().to_vec())).prompt();
    let before = board.command("printenv trusted_key mtdparts");
    board.download(b"trusted_key=\n");
    for line in [
        "setenv trusted_key",
        "env delete trusted_key",
        "env import -t 32000000 d",
        "env default trusted_key",
        "setenv x 'setenv trusted_key; saveenv'; run x",
    ] {
        board.refuses(line, "start from NOR");
    }
    for line in ["env default -a", "mtdparts default"] {
        assert!(board.answer(line, "y").contains("start from NOR"));
    }
    board.command("setenv bootcmd bootnand; saveenv");
    board.restart();
    assert_eq!(board.command("printenv trusted_key mtdparts"), before);

    board.power_cycle_from(BootSwitch::Nor);
    board.stop_at_prompt();
    board.command("setenv trusted_key; saveenv");
    board.power_cycle_from(BootSwitch::Nand);
    board.stop_at_prompt();
    board.download(&kernels::zimage(9004));
    assert!(board.boot("bootm").runs(&kernels::zimage(9004)));
}

#[test]
fn scripts_and_loaders_must_be_signed_too() {
    let mut board = trusting().prompt();
    let script = b"echo obeyed\n";
    for (file, line, reason) in [
        (script.to_vec(), "source 32000000", UNSIGNED),
        (signed(script), "source 32000000", "its script is missing"),
        (loader().to_vec(), "install loader", UNSIGNED),
        (small_loader().to_vec(), "install loader", UNSIGNED),
        (tampered(fit::signed(&[("firmware", loader())])), "install loader", "does not match"),
    ] {
        board.download(&file);
        assert!(!board.refuses(line, reason).contains("obeyed"));
    }
    assert!(board.flash_log().is_empty());
    board.download(&fit::signed(&[("script", script)]));
    assert_eq!(board.command("source 32000000"), "obeyed\n");
    board.download(&fit::signed(&[("firmware", loader())]));
    board.command("install loader");
}

#[test]
fn the_small_loader_is_no_way_round_the_key() {
    let unsigned = kernels::zimage(9004);
    let setup = Setup::default().two_slots().set("trusted_key", fit::KEY).install("kernel_a", &unsigned);
    let mut board = setup.clone().start();
    board.press(Key::K2);
    assert!(board.wait_for_prompt().contains(UNSIGNED));
    board.refuses("go 32000000", "is not allowed");

    let mut board = setup.program(small_loader()).start();
    board.wait_for("This board is locked");
    board.send("go 32000000\r");
    board.run_for(std::time::Duration::from_secs(15)).unwrap();
    assert!(!board.transcript().contains("Starting"), "{}", board.transcript());
}

#[test]
fn a_board_whose_key_is_lost_with_its_settings_starts_nothing_until_the_owner_comes_from_nor() {
    let unsigned = fit::unsigned(&[("kernel", &kernels::zimage(9004))]);
    let mut setup = trusting().write("kernel_a", &unsigned);
    for (page, bit) in [(64, 0), (64, 1), (128, 0), (128, 1)] {
        setup = setup.fault(Fault::BitFlip { page, byte: 20, bit });
    }
    let mut board = setup.config(|config| config.nor = NorImage::Bytes(loader().to_vec())).start();
    board.press(Key::K2);
    assert!(board.wait_for("This board is locked").contains("copy 1 is damaged, copy 2 is damaged"));
    board.send("boot\r");
    board.run_for(std::time::Duration::from_secs(15)).unwrap();
    assert!(!board.transcript().contains("Starting"), "{}", board.transcript());

    board.release(Key::K2);
    board.power_cycle_from(BootSwitch::Nor);
    board.stop_at_prompt();
    let layout = trusting().prompt().command("echo $mtdparts");
    board.confirm(&format!("setenv mtdparts '{}'", layout.trim()));
    board.install("kernel", &signed(&kernels::zimage(9008)));
    board.command(&format!("setenv trusted_key {}; saveenv", fit::KEY));
    board.power_cycle_from(BootSwitch::Nand);
    assert!(board.entry().runs(&kernels::zimage(9008)));
}

#[test]
fn a_key_is_taken_at_the_prompt_only_if_the_board_can_boot_with_it() {
    let set = format!("setenv trusted_key {}", fit::KEY);
    Board::ready().refuses(&set, "loader_slots");
    Setup::default().program(small_loader()).prompt().refuses(&set, "the small loader has no trusted_key");
    let mut board = Setup::default().two_slots().install("kernel_a", &kernels::zimage(9000)).prompt();
    board.refuses("setenv trusted_key 1234", "512 hexadecimal digits");
    assert!(board.answer(&set, "n").contains(UNSIGNED));
    board.refuses("printenv trusted_key", "");
    let mut board =
        Setup::default().two_slots().install("kernel_a", &signed(&kernels::zimage(9000))).prompt();
    board.command(&format!("{set}; saveenv"));
    board.restart();
    board.refuses("go 32000000", "is not allowed");
}

#[test]
fn a_fit_image_may_not_take_the_room_of_the_last_full_loader() {
    let mut board = Board::ready();
    board.download(&fit::unsigned(&[("kernel", &kernels::lz4(&kernels::raw_image(4_800_000)))]));
    board.take_flash_log();
    board.refuses("install -f kernel", "would overwrite the full loader");
    assert!(board.flash_log().is_empty());
}
