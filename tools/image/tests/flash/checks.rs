//! The checks of an install, against what is in flash already.

use crate::common::*;
use stepstone_checks::{Delivery, Remark, Review, kernel, stored};
use stepstone_formats::image::uimage::Header;
use stepstone_formats::image::{FileSystem, file_system::JFFS2_MAGIC};
use stepstone_image::with_workspace;
use stepstone_nand::{self as nand, Chip, Geometry};
use stepstone_storage::partitions::Table;
use stepstone_storage::{settings, slots, stored_kernel};

const GEOMETRY: Geometry = Geometry::K9F1G08;
const MINI2440: u32 = 1999;
const SMDK2440: u32 = 362;

/// As much of a raw Image as the checks read: a Linux for one board, with a NAND driver and no file system.
fn linux(machine: u32) -> Vec<u8> {
    const BASE: u32 = 0xC000_8000;
    const BOARD: usize = 2048;
    const TEXTS: usize = 3000;
    // It reads the processor's ID, subtracts its offset in RAM, and loads the address to go on at.
    let start = [0xEE10_9F10, 0xE248_8902, 0xE59F_D000, 0, BASE + 32];
    // A board's number, its name, and where its ATAGs are.
    let board = [machine, BASE + TEXTS as u32, 0x100];
    let texts = b"A 2440 board\0Linux version 6.1.0\n\0s3c2440-nand\0mtdparts=\0cmdlinepart\0";
    let mut image = vec![0; 4096];
    for (at, bytes) in [
        (0, start.map(u32::to_le_bytes).as_flattened()),
        (BOARD, board.map(u32::to_le_bytes).as_flattened()),
        (TEXTS, texts),
    ] {
        image[at..][..bytes.len()].copy_from_slice(bytes);
    }
    image
}

fn two_slots() -> TestChip {
    let mut chip = TestChip::new(GEOMETRY);
    let mut settings = chip.settings();
    slots::set_layout(&mut settings, GEOMETRY).unwrap();
    settings::save(&mut chip, &settings).unwrap();
    chip
}

/// Installs a system in the idle slot, boots it and confirms it.
fn update(chip: &mut TestChip) {
    chip.install("root", JFFS2_MAGIC).unwrap();
    chip.install("kernel", &linux(MINI2440)).unwrap();
    let settings = &mut chip.settings();
    slots::choose(chip, settings);
    slots::confirm(chip, settings).unwrap();
}

fn review_kernel(chip: &mut TestChip, file: &[u8]) -> Review {
    let (settings, mut delivery) = (chip.settings(), Delivery::default());
    let review = with_workspace(|workspace| {
        delivery.add(chip, &settings, "kernel", (file, file.len() as u32), workspace)?;
        delivery.review(chip, &settings, workspace)
    });
    review.unwrap()
}

#[test]
fn a_kernel_for_another_board_does_not_take_the_machine_number_from_the_slot_to_fall_back_on() {
    let mut chip = two_slots();
    assert!(review_kernel(&mut chip, &linux(SMDK2440)).changes().any(|change| change == ("machid", "0x16a")));

    update(&mut chip);
    let review = review_kernel(&mut chip, &linux(SMDK2440));
    assert_eq!(review.changes().next(), None);
    assert_eq!(Vec::from_iter(review.doubts()), [&Remark::WhichMachine(vec![SMDK2440])]);
}

#[test]
fn a_kernel_that_completes_an_update_must_suit_its_root() {
    let mut chip = two_slots();
    (0..2).for_each(|_| update(&mut chip));
    assert_eq!(review_kernel(&mut chip, &linux(MINI2440)).remarks, [], "the old root is to be replaced");

    chip.install("root", JFFS2_MAGIC).unwrap();
    assert_eq!(review_kernel(&mut chip, &linux(MINI2440)).remarks, [Remark::CannotMount(FileSystem::Jffs2)]);
}

#[test]
fn a_stored_kernel_is_examined_wherever_a_refresh_was_cut() {
    let mut chip = TestChip::new(GEOMETRY);
    chip.install("kernel", &zimage(1, 5000)).unwrap();
    let area = Table::of(&chip.settings(), GEOMETRY).unwrap().find("kernel").unwrap();
    chip.image.flip_bit(area.start + 1000, 2);
    let refresh = |chip: &mut TestChip| {
        let reading = stored_kernel::examine(chip, area.range()).1;
        nand::refresh(chip, &reading, area.end);
    };
    let mut erased_homes = 0;
    chip.for_each_cut(refresh, |mut chip| {
        let first = chip.geometry().page_at(area.start);
        erased_homes += u32::from(nand::is_erased(&mut chip, first).unwrap());
        let found = with_workspace(|workspace| stored::examine(&mut chip, area, "", workspace));
        assert_eq!(found.map(|kernel| kernel.length), Ok(64 + 5000));
    });
    assert!(erased_homes > 0);
}

#[test]
fn padding_behind_a_zimage_is_not_taken_for_a_device_tree() {
    for (tail, is_tree) in [([0; 8], false), ([0xD0, 0x0D, 0xFE, 0xED, 0, 0, 0, 8], true)] {
        let payload = [&zimage(1, 5000)[..], &tail].concat();
        let file = [&Header::for_kernel("Linux", &payload).to_bytes()[..], &payload].concat();
        let found = with_workspace(|workspace| kernel::examine(&file, "", workspace));
        assert_eq!(found.map(|kernel| kernel.has_tree), Ok(is_tree));
    }
}
