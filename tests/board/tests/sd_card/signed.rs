//! Cards, and a board that has a key.

use crate::{GB, card, insert, volume};
use fatfs::FatType;
use stepstone_board_tests::{Setup, fit, kernels, loader};
use stepstone_sim::{BootSwitch, NandPart, NorImage};

const UNSIGNED: &str = "only FIT images whose configuration is signed";

/// The smallest chip, with two slots, and the loader in NOR as well as in NAND.
fn rescuable() -> Setup {
    Setup::new(NandPart::K9F1208).two_slots().config(|config| config.nor = NorImage::Bytes(loader().to_vec()))
}

#[test]
fn a_card_cannot_boot_its_kernel_by_taking_the_key_away() {
    let kernel = kernels::zimage(9000);
    let mut board = Setup::default().two_slots().set("trusted_key", fit::KEY).prompt();
    for (text, reason) in
        [("kernel = k", UNSIGNED), ("kernel = k\n[settings]\ntrusted_key =", "trusted_key stays")]
    {
        insert(&mut board, &[("stepstone.ini", text.as_bytes()), ("k", &kernel)]);
        board.refuses("mmc boot", reason);
    }
    insert(&mut board, &[("stepstone.ini", b"kernel = k"), ("k", &fit::signed(&[("kernel", &kernel)]))]);
    assert!(board.boot("mmc boot").runs(&kernel));
}

#[test]
fn a_whole_image_must_have_its_kernels_signed_and_leaves_the_key_in_place() {
    let kernel = kernels::zimage(9000);
    let mut board = rescuable().set("trusted_key", fit::KEY).start();
    board.power_cycle_from(BootSwitch::Nor);
    board.stop_at_prompt();
    let card_with = |setup: Setup| {
        let mut image = Vec::new();
        setup.image().write_to(&mut image).unwrap();
        Some(card(
            GB,
            true,
            &volume(FatType::Fat32, &[("stepstone.ini", b"image = i\nforce = yes"), ("i", &image)]),
        ))
    };
    board.set_card(card_with(rescuable().install("kernel_a", &kernel)));
    board.refuses("mmc install", UNSIGNED);
    assert!(board.flash_log().is_empty());

    board.set_card(card_with(rescuable().install("kernel_a", &fit::signed(&[("kernel", &kernel)]))));
    board.confirm("mmc install");
    board.power_cycle_from(BootSwitch::Nand);
    board.stop_at_prompt();
    board.refuses("go 32000000", "is not allowed");
    assert!(board.boot("boot").runs(&kernel));
}

#[test]
fn a_card_gives_a_board_a_key_only_if_it_can_boot_with_it() {
    let (kernel, key) = (kernels::zimage(9000), format!("trusted_key = {}\n", fit::KEY));
    let [signed, new_loader] =
        [("kernel", &kernel[..]), ("firmware", loader())].map(|file| fit::signed(&[file]));
    let mut board = rescuable().install("kernel_a", &kernel).start();
    let mut follow = |lines: &str| {
        let text = key.clone() + lines;
        insert(&mut board, &[("stepstone.ini", text.as_bytes()), ("k", &signed), ("l", &new_loader)]);
        board.power_cycle_from(BootSwitch::Nor);
        (board.wait_for_prompt(), board.flash_log().is_empty())
    };
    for (lines, reason) in [("", UNSIGNED), ("kernel = k\nslots = 1", "needs a partition loader_slots")] {
        let (log, is_untouched) = follow(lines);
        assert!(log.contains(reason) && is_untouched, "{log}");
    }
    let (log, _) = follow("kernel = k\nloader = l");
    assert!(log.contains("Installed."), "{log}");
    board.power_cycle_from(BootSwitch::Nand);
    assert!(board.entry().runs(&kernel));
}
