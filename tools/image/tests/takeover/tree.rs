//! The JZ2440's device tree, which lies where the second settings copy belongs.

use crate::common::{TestChip, noise, zimage};
use crate::old::*;
use crate::{examined, glanced, places};
use stepstone_image::NandImage;
use stepstone_nand::Geometry;
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::{self, Settings, Stored};
use stepstone_storage::takeover::tree;

const CHIP: Geometry = Geometry::K9F2G08;

fn device_tree() -> Vec<u8> {
    [&[0xD0, 0x0D, 0xFE, 0xED, 0, 0, 0x13, 0x88][..], &noise(1, 4991), &[0]].concat()
}

fn board(saved: bool) -> NandImage {
    let mut image = NandImage::new(CHIP);
    burn(&mut image, 0x2_0000, &noise(2, 0x1_8000));
    burn(&mut image, 0x4_0000, &device_tree());
    if saved {
        let list = [("mtdparts", JZ2440_WITH_TREE), ("bootargs", "root=/dev/mtdblock4"), ("mine", "1")];
        burn(&mut image, 0x6_0000, &environment(0x2_0000, None, &list));
    }
    burn(&mut image, 0x8_0000, &uimage(&zimage(3, 5000)));
    image
}

fn keep(chip: &mut TestChip, settings: &Settings) -> Result<(), settings::Error> {
    settings::save(chip, settings)?;
    tree::rescue(chip).map(drop)
}

/// The settings and the tree that a boot finds.
fn boot(chip: &mut TestChip) -> (Settings, Vec<u8>) {
    let mut settings = Settings::new();
    if settings::load(chip, &mut settings).current.is_none() {
        settings = glanced(&chip.image);
    }
    let home = Table::of(&settings, CHIP).unwrap().device_tree().unwrap();
    let (range, length) = tree::find(chip, home).unwrap();
    (settings, chip.read(range, length as usize).unwrap())
}

#[test]
fn the_layout_is_known_by_the_tree_even_if_nothing_was_saved() {
    let image = board(false);
    for settings in [examined(&image).0, glanced(&image)] {
        assert_eq!((places(&settings, &image), settings.board().name), ((0x8_0000, 0x48_0000, 4), "jz2440"));
        assert!(settings.get("bootargs").unwrap().contains("mtdblock4"));
    }
}

#[test]
fn the_tree_and_the_settings_survive_a_cut_anywhere_in_the_move() {
    let (mut chip, settings) = (TestChip::from(board(true)), examined(&board(true)).0);
    let check = |chip: &mut TestChip| {
        let (settings, tree) = boot(chip);
        assert!(settings.get("mine") == Some("1") && tree == device_tree());
    };
    chip.for_each_cut(
        |chip| _ = keep(chip, &settings),
        |mut chip| {
            check(&mut chip);
            keep(&mut chip, &settings).unwrap();
            check(&mut chip);
        },
    );
    keep(&mut chip, &settings).unwrap();
    let copies = settings::load(&mut chip, &mut Settings::new()).copies;
    assert!(matches!(copies, [Stored::Sound { .. }, Stored::Sound { .. }]));
    assert_eq!(chip.read(0x6_0000..0x8_0000, 5000).unwrap(), device_tree());
}
