//! Saving settings where another loader has left something.

use crate::common::*;
use stepstone_nand::{Chip, Geometry, Writer};
use stepstone_storage::partitions::settings_areas;
use stepstone_storage::settings::{self, Settings};

const OLD_SETTINGS: u32 = 0x4_0000;

fn put(chip: &mut TestChip, start: u32, bytes: &[u8]) {
    let mut writer = Writer::new(chip, start..start + 0x2_0000, bytes.len() as u32, ERASING).unwrap();
    writer.write(chip, bytes, &mut |_| true).unwrap();
}

fn numbered(geometry: Geometry, number: u32) -> Settings {
    let mut settings = Settings::new();
    settings.reset(geometry);
    settings.set_decimal("number", number).unwrap();
    settings
}

#[test]
fn an_old_loaders_settings_stay_until_ours_are_whole() {
    for geometry in BOTH_PAGE_SIZES {
        let (mut chip, old) = (TestChip::new(geometry), noise(1, 4096));
        put(&mut chip, OLD_SETTINGS, &old);
        chip.for_each_cut(
            |chip| _ = settings::save(chip, &numbered(geometry, 1)),
            |mut chip| {
                let has_old = chip.read(OLD_SETTINGS..u32::MAX, old.len()).is_ok_and(|read| read == old);
                assert!(has_old || chip.settings().decimal("number") == Some(1));
            },
        );
    }
}

#[test]
fn no_save_erases_a_device_tree_or_a_kernel_in_the_second_copys_place() {
    let tree = [&[0xD0, 0x0D, 0xFE, 0xED, 0, 0, 0x10, 0][..], &noise(2, 4088)].concat();
    for (geometry, file) in [(Geometry::K9F1G08, tree), (Geometry::K9F1208, zimage(3, 4096))] {
        let mut chip = TestChip::new(geometry);
        let [_, second] = settings_areas(chip.geometry());
        put(&mut chip, second.start, &file);
        // More than one block has room for.
        for number in 0..70 {
            settings::save_in_place(&mut chip, &numbered(geometry, number)).unwrap();
            assert_eq!(chip.settings().decimal("number"), Some(number));
        }
        assert!(!settings::load(&mut chip, &mut Settings::new()).needs_refresh());
        assert_eq!(chip.read(second, file.len()).unwrap(), file);
    }
}

#[test]
fn the_first_save_of_one_variable_keeps_all_that_was_taken_over() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    let mut settings = numbered(Geometry::K9F1G08, 1);
    settings.set(Settings::OLD_LOADER, "U-Boot").unwrap();
    settings::save_only(&mut chip, &settings, &["bootargs"]).unwrap();
    settings.set_decimal("number", 2).unwrap();
    settings::save_only(&mut chip, &settings, &["bootargs"]).unwrap();
    assert_eq!(chip.settings().decimal("number"), Some(1));
}
