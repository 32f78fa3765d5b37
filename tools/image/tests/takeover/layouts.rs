//! Where the kernel and the root are, with an old table and without.

use crate::common::{TestChip, noise, zimage};
use crate::old::*;
use crate::{examined, glanced, places};
use stepstone_image::NandImage;
use stepstone_nand::{Chip, Geometry};
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::Settings;
use stepstone_storage::takeover::{self, Hazard, MTDPARTS_GUESS, layout_is_a_guess};

const LARGE: Geometry = Geometry::K9F2G08;

fn system(geometry: Geometry, kernel_at: u32, kernel: &[u8], root_at: u32) -> NandImage {
    let mut image = NandImage::new(geometry);
    burn(&mut image, kernel_at, kernel);
    burn_yaffs(&mut image, root_at);
    image
}

fn hazard_of_erasing(name: &str, settings: &Settings, image: &NandImage) -> Option<Hazard> {
    let area = Table::of(settings, image.geometry()).unwrap().find(name).unwrap();
    takeover::hazard(&mut image.clone(), settings, area, area.size())
}

#[test]
fn each_layout_that_boards_are_sold_with_is_known_without_a_table() {
    let (bare, wrapped) = (zimage(1, 5000), uimage(&zimage(1, 5000)));
    for (geometry, kernel, (kernel_at, root_at, number), board, machine) in [
        (LARGE, &bare, (0x6_0000, 0x26_0000, 2), "mini2440", 1999),
        (Geometry::K9F1208, &bare, (0x6_0000, 0x26_0000, 2), "mini2440", 1999),
        (Geometry::K9F1208, &bare, (0x5_0000, 0x25_0000, 2), "mini2440", 782),
        (LARGE, &bare, (0x6_0000, 0x1E_0000, 3), "mini2440", 1999),
        (LARGE, &wrapped, (0x6_0000, 0x26_0000, 3), "jz2440", 362),
        (LARGE, &bare, (0x20_0000, 0x50_0000, 2), "tq2440", 168),
    ] {
        let image = system(geometry, kernel_at, kernel, root_at);
        let settings = examined(&image).0;
        assert_eq!(places(&settings, &image), (kernel_at, root_at, number));
        assert_eq!(hazard_of_erasing("kernel", &settings, &image), None);
        for settings in [settings, glanced(&image)] {
            assert_eq!(places(&settings, &image).0, kernel_at);
            assert_eq!((settings.board().name, settings.hex("machid")), (board, Some(machine)));
            assert!(settings.get("bootargs").unwrap().contains(&format!("mtdblock{number} ")));
        }
    }
}

#[test]
fn a_root_whose_first_block_uboot_left_empty_starts_there_all_the_same() {
    for root_at in [0x26_0000, 0x56_0000] {
        let mut image = system(LARGE, 0x6_0000, &uimage(&zimage(1, 5000)), root_at + LARGE.block_size());
        assert_eq!(places(&glanced(&image), &image).1, root_at);
        burn(&mut image, 0x4_0000, &environment(0x2_0000, None, &[("bootargs", "quiet")]));
        let settings = examined(&image).0;
        assert_eq!((places(&settings, &image).1, layout_is_a_guess(&settings)), (root_at, false));
    }
}

#[test]
fn bad_blocks_at_the_start_of_a_partition_do_not_move_it() {
    let mut chip = TestChip::new(LARGE);
    [0x6_0000, 0x26_0000, 0x28_0000].into_iter().for_each(|offset| chip.mark(offset));
    burn(&mut chip.image, 0x6_0000, &zimage(1, 5000));
    burn_yaffs(&mut chip.image, 0x2A_0000);
    for settings in [examined(&chip.image).0, glanced(&chip.image)] {
        assert_eq!(
            (places(&settings, &chip.image), layout_is_a_guess(&settings)),
            ((0x6_0000, 0x26_0000, 2), false)
        );
    }
}

#[test]
fn a_root_is_safe_even_when_the_kernel_has_been_erased() {
    let mut image = NandImage::new(LARGE);
    burn(&mut image, 0x26_0000, b"\x85\x19\x01\xe0");
    assert_eq!(places(&examined(&image).0, &image).1, 0x26_0000);
}

#[test]
fn a_table_that_the_flash_contradicts_is_not_believed() {
    // supervivi's says 2 MiB, but the kernel is longer and has its own table.
    let mut image = system(LARGE, 0x6_0000, &zimage(1, 2_329_980), 0x56_0000);
    burn_bare(
        &mut image,
        0x4_0000,
        &parameters(SUPERVIVI_NAMES, &SUPERVIVI_128M, 1999, "root=/dev/mtdblock3"),
    );
    assert_eq!(places(&examined(&image).0, &image), (0x6_0000, 0x56_0000, 3));

    let mut image = system(LARGE, 0x6_0000, &zimage(1, 5000), 0x26_0000);
    let too_large = "nand:256k(u-boot),128k(env),5m(kernel),-(root)";
    burn(&mut image, 0x4_0000, &environment(0x2_0000, None, &[("mtdparts", too_large)]));
    let settings = examined(&image).0;
    assert_eq!((places(&settings, &image).1, settings.get("old_mtdparts")), (0x26_0000, Some(too_large)));
}

#[test]
fn the_root_keeps_the_number_that_linux_knows_it_by_and_every_partition_its_name() {
    let mut image = system(LARGE, 0x20_0000, &zimage(1, 5000), 0x50_0000);
    burn(
        &mut image,
        0x4_0000,
        &environment(0x2_0000, None, &[("mtdparts", TQ2440), ("bootargs", "root=/dev/mtdblock2")]),
    );
    let settings = examined(&image).0;
    assert_eq!(places(&settings, &image), (0x20_0000, 0x50_0000, 2));
    assert_eq!(Table::of(&settings, LARGE).unwrap().find("logo").unwrap().range(), 0x10_0000..0x20_0000);
}

#[test]
fn the_table_in_bootargs_counts_first_since_linux_goes_by_it() {
    let bootargs = "root=/dev/mtdblock3 mtdparts=NAND:256k(u-boot),128k(env),3m(kernel),-(root)";
    let mut image = system(LARGE, 0x6_0000, &zimage(1, 5000), 0x36_0000);
    burn(&mut image, 0x4_0000, &environment(0x2_0000, None, &[("mtdparts", JZ2440), ("bootargs", bootargs)]));
    let settings = examined(&image).0;
    assert_eq!((places(&settings, &image), layout_is_a_guess(&settings)), ((0x6_0000, 0x36_0000, 3), false));
}

#[test]
fn an_unusual_layout_is_a_guess_until_someone_confirms_or_corrects_it() {
    let mut unknown_root = NandImage::new(LARGE);
    burn(&mut unknown_root, 0x6_0000, &zimage(1, 5000));
    burn(&mut unknown_root, 0x26_0000, &noise(2, 5000));
    for image in [system(LARGE, 0x6_0000, &zimage(1, 5000), 0x2A_0000), unknown_root] {
        let (settings, report) = examined(&image);
        assert!(report.ends_with("(a guess)"), "{report}");
        for name in ["kernel", "root"] {
            assert_eq!(hazard_of_erasing(name, &settings, &image), Some(Hazard::Guess));
        }
        for (name, value) in [(MTDPARTS_GUESS, ""), ("mtdparts", JZ2440)] {
            let mut settings = settings.clone();
            settings.set(name, value).unwrap();
            assert_eq!(hazard_of_erasing("root", &settings, &image), None);
        }
    }
}

#[test]
fn a_saved_layout_whose_kernel_partition_covers_the_root_is_noticed() {
    let (image, mut settings) = (system(LARGE, 0x6_0000, &zimage(1, 5000), 0x26_0000), Settings::new());
    settings.reset(LARGE);
    assert_eq!(hazard_of_erasing("kernel", &settings, &image), Some(Hazard::FileSystem(0x26_0000)));
}

#[test]
fn a_system_that_stepstone_installed_over_an_older_layout_goes_on_booting() {
    let mut chip = TestChip::from(system(LARGE, 0x6_0000, &zimage(1, 5000), 0x26_0000));
    chip.install("kernel", &zimage(2, 5000)).unwrap();
    burn_yaffs(&mut chip.image, 0x56_0000);
    for settings in [examined(&chip.image).0, glanced(&chip.image)] {
        assert_eq!(
            (places(&settings, &chip.image), settings.hex("machid")),
            ((0x6_0000, 0x56_0000, 3), Some(1999))
        );
    }
}

#[test]
fn choosing_a_board_changes_only_what_was_still_a_default() {
    let mut settings = Settings::new();
    settings.reset(LARGE);
    settings.set("bootargs", "mine").unwrap();
    settings.set_board("tq2440", LARGE).unwrap();
    assert_eq!((settings.get("bootargs"), settings.hex("machid")), (Some("mine"), Some(168)));
    assert_eq!(places(&settings, &NandImage::new(LARGE)), (0x20_0000, 0x50_0000, 2));
}
