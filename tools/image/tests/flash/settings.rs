//! The settings in memory and in flash.

use crate::common::*;
use std::collections::BTreeMap;
use stepstone_fast::crc::crc32;
use stepstone_image::CHIPS;
use stepstone_nand::{Chip, Geometry, Writer};
use stepstone_storage::partitions::settings_areas;
use stepstone_storage::settings::{self, CAPACITY, Error, SIZE, Settings, Stored};

/// Settings that differ in their first and last page, `length` bytes apart.
fn generation(geometry: Geometry, number: u32, length: usize) -> Settings {
    let mut settings = Settings::new();
    settings.reset(geometry);
    settings.set_decimal("a", number).unwrap();
    settings.set("middle", &"x".repeat(length)).unwrap();
    settings.set_decimal("z", number).unwrap();
    settings
}

fn saved(geometry: Geometry, length: usize) -> TestChip {
    let mut chip = TestChip::new(geometry);
    settings::save(&mut chip, &generation(geometry, 0, length)).unwrap();
    settings::save(&mut chip, &generation(geometry, 1, length)).unwrap();
    chip
}

fn lose_copy(chip: &mut TestChip, copy: usize) {
    let geometry = chip.geometry();
    settings_areas(geometry)[copy]
        .clone()
        .step_by(geometry.block_size() as usize)
        .for_each(|at| chip.mark(at));
}

/// Writes a copy as U-Boot and its tools do.
fn write_foreign(chip: &mut TestChip, copy: usize, serial: u8, variables: &[u8], padding: u8) {
    let mut data = [variables, &[0]].concat();
    data.resize(SIZE - 5, padding);
    let record = [&crc32(&data).to_le_bytes()[..], &[serial], &data].concat();
    let area = settings_areas(chip.geometry())[copy].clone();
    Writer::new(chip, area, SIZE as u32, ERASING).unwrap().write(chip, &record, &mut |_| true).unwrap();
}

#[test]
fn a_blank_chip_gives_the_factorys_command_line_and_machine() {
    let settings = TestChip::new(Geometry::K9F1G08).settings();
    assert_eq!(settings.get("bootargs"), Some("noinitrd root=/dev/mtdblock3 init=/linuxrc console=ttySAC0"));
    assert_eq!((settings.hex("machid"), settings.decimal("bootdelay")), (Some(1999), Some(0)));
}

#[test]
fn random_changes_give_what_a_sorted_map_gives() {
    let (mut random, mut settings, mut model) =
        (fastrand::Rng::with_seed(1), Settings::new(), BTreeMap::new());
    for _ in 0..3000 {
        let name: String =
            (0..random.usize(1..3)).map(|_| random.choice(['a', 'b', '1', '_', 'é']).unwrap()).collect();
        let length = random.choice([0, 3, 40, 2500]).unwrap();
        let value: String = (0..length).map(|_| random.choice(['=', ' ', 'v', '\n']).unwrap()).collect();
        let mut changed = model.clone();
        changed.insert(name.clone(), value.clone());
        changed.retain(|_, value: &mut String| !value.is_empty());
        let fits =
            changed.iter().map(|(name, value)| name.len() + value.len() + 2).sum::<usize>() <= CAPACITY;
        assert_eq!(settings.set(&name, &value), if fits { Ok(()) } else { Err(Error::Full) });
        if fits {
            model = changed;
        }
        assert_eq!(settings.get(&name), model.get(&name).map(String::as_str));
    }
    assert_eq!(variables(&settings), Vec::from_iter(model));
}

#[test]
fn names_and_values_that_would_break_the_format_are_refused() {
    let mut settings = Settings::new();
    for name in ["", "a=b", "a b", "a\0"] {
        assert_eq!(settings.set(name, "1"), Err(Error::BadName));
    }
    assert_eq!(settings.set("a", "1\0b=2"), Err(Error::BadValue));
}

#[test]
fn every_length_comes_back_in_both_ecc_orders_even_with_a_flipped_bit() {
    for (geometry, order) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, "soft"), (g, "hard")]) {
        let mut chip = TestChip::new(geometry);
        for used in (20..40).chain(495..520).chain(2030..2055).chain(CAPACITY - 3..=CAPACITY) {
            let mut settings = Settings::new();
            settings.set("nand_ecc", order).unwrap();
            settings.set("v", &"x".repeat(used - settings.used() - 3)).unwrap();
            settings::save(&mut chip, &settings).unwrap();
            settings_areas(geometry).into_iter().for_each(|area| chip.image.flip_bit(area.start + 9, 2));
            assert_eq!(variables(&chip.settings()), variables(&settings), "{used} bytes");
        }
    }
}

#[test]
fn the_later_serial_number_counts_by_u_boots_rule() {
    for (serials, winner) in [([1, 2], "2"), ([2, 1], "1"), ([5, 5], "1"), ([255, 0], "2"), ([0, 255], "1")] {
        for padding in [0, 0xFF, 0x55] {
            let mut chip = TestChip::new(Geometry::K9F1G08);
            write_foreign(&mut chip, 0, serials[0], b"copy=1\0", padding);
            write_foreign(&mut chip, 1, serials[1], b"copy=2\0", padding);
            assert_eq!(chip.settings().get("copy"), Some(winner));
        }
    }
    let mut chip = TestChip::new(Geometry::K9F1208);
    for number in 0..300 {
        settings::save(&mut chip, &generation(Geometry::K9F1208, number, 0)).unwrap();
        assert_eq!(chip.settings().decimal("z"), Some(number));
    }
}

#[test]
fn any_bytes_with_a_right_crc_can_be_loaded_changed_and_saved() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let length = random.choice([0, 30, 3000, CAPACITY, CAPACITY + 1]).unwrap();
        let mut junk: Vec<u8> = (0..length).map(|_| random.choice(*b"aab=\0\xFF\xC3").unwrap()).collect();
        if random.bool() {
            (1..length).for_each(|at| junk[at] |= u8::from(junk[at - 1] == 0));
        }
        let mut chip = TestChip::new(Geometry::K9F1208);
        write_foreign(&mut chip, 0, 1, &junk, random.u8(..));
        let mut settings = chip.settings();
        settings.remove("a");
        assert_eq!(settings.get("a"), None);
        assert!(matches!(settings.set("b", "new"), Err(Error::Full)) || settings.get("b") == Some("new"));
        settings::save(&mut chip, &settings).unwrap();
        assert_eq!(variables(&chip.settings()), variables(&settings));
    }
}

#[test]
fn settings_are_kept_with_their_first_block_bad() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = saved(geometry, 0);
        chip.mark(settings_areas(geometry)[0].start);
        assert_eq!(chip.settings().decimal("z"), Some(1));
        for number in 2..20 {
            settings::save(&mut chip, &generation(geometry, number, 0)).unwrap();
            assert_eq!(chip.settings().decimal("z"), Some(number));
        }
    }
}

#[test]
fn a_block_that_fails_during_a_save_is_retired() {
    for (geometry, copy) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, 0), (g, 1)]) {
        let mut chip = saved(geometry, 0);
        let block = geometry.block_at(settings_areas(geometry)[copy].start);
        chip.failing_erases.insert(block);
        settings::save(&mut chip, &generation(geometry, 2, 0)).unwrap();
        assert_eq!((chip.settings().decimal("z"), chip.bad_blocks()), (Some(2), vec![block.0]));
    }
}

#[test]
fn without_a_good_block_saving_fails_plainly_and_the_defaults_load() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = TestChip::new(geometry);
        (0..2).for_each(|copy| lose_copy(&mut chip, copy));
        assert_eq!(settings::save(&mut chip, &generation(geometry, 1, 0)), Err(Error::NoGoodBlock));
        assert_eq!(chip.settings().get("bootdelay"), Some("0"));
    }
}

#[test]
fn the_last_good_block_is_erased_only_on_demand() {
    for (geometry, length) in
        BOTH_PAGE_SIZES.into_iter().flat_map(|g| (230..260).map(move |length| (g, length)))
    {
        let mut chip = TestChip::new(geometry);
        lose_copy(&mut chip, 1);
        let mut number = 100;
        while settings::save(&mut chip, &generation(geometry, number + 1, length)).is_ok() {
            number += 1;
            assert_eq!(chip.settings().decimal("z"), Some(number));
        }
        let next = generation(geometry, 0, length);
        assert_eq!(settings::save(&mut chip, &next), Err(Error::LastBlockFull));
        assert!(number >= 116 && chip.settings().decimal("z") == Some(number));
        settings::save_in_place(&mut chip, &next).unwrap();
        assert_eq!(chip.settings().decimal("z"), Some(0));
    }
}

#[test]
fn a_cut_anywhere_in_a_save_leaves_the_old_settings_or_the_new() {
    let damages: [fn(&mut TestChip, usize); 3] = [
        |_, _| {},
        |chip, copy| {
            (0..2).for_each(|bit| chip.image.flip_bit(settings_areas(chip.geometry())[copy].start + 20, bit))
        },
        lose_copy,
    ];
    for (geometry, copy) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, 0), (g, 1)]) {
        for (damage, length) in damages.into_iter().flat_map(|damage| [(damage, 0), (damage, 2100)]) {
            let mut before = saved(geometry, length);
            damage(&mut before, copy);
            let [old, new, next] = [1, 2, 3].map(|number| generation(geometry, number, length));
            let mut seen = Vec::new();
            before.for_each_cut(
                |chip| _ = settings::save(chip, &new),
                |mut chip| {
                    let found = variables(&chip.settings());
                    assert!(found == variables(&old) || found == variables(&new));
                    seen.push(found == variables(&new));
                    settings::save(&mut chip, &next).unwrap();
                    assert_eq!(variables(&chip.settings()), variables(&next));
                },
            );
            assert!(seen.contains(&true) && seen.contains(&false));
        }
    }
}

#[test]
fn a_flipped_marker_bit_loses_no_save_and_its_copy_never_comes_back() {
    for (geometry, copy) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, 0), (g, 1)]) {
        // `fw_setenv` writes only one copy.
        let mut chip = TestChip::new(geometry);
        write_foreign(&mut chip, 1 - copy, 6, b"z=0\0", 0);
        write_foreign(&mut chip, copy, 7, b"z=1\0", 0);
        let page = geometry.page_at(settings_areas(geometry)[copy].start);
        chip.image.page_mut(page)[geometry.page_size() + geometry.marker_offset()] ^= 0x10;
        let doubtful = chip.image.page(page).to_vec();
        assert_eq!(chip.settings().decimal("z"), Some(1));
        chip.for_each_cut(
            |chip| _ = settings::save(chip, &generation(geometry, 2, 0)),
            |mut chip| assert!(matches!(chip.settings().decimal("z"), Some(1 | 2))),
        );
        for number in 2..270 {
            settings::save_in_place(&mut chip, &generation(geometry, number, 0)).unwrap();
            assert_eq!(chip.settings().decimal("z"), Some(number));
        }
        assert_eq!(chip.image.page(page), doubtful);
    }
}

#[test]
fn a_worn_copy_is_rewritten_once_and_safely() {
    for (geometry, copy) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, 0), (g, 1)]) {
        let mut chip = saved(geometry, 0);
        let load = |chip: &mut TestChip| settings::load(chip, &mut Settings::new());
        assert!(!load(&mut chip).needs_refresh());
        chip.image.flip_bit(settings_areas(geometry)[copy].start + 30, 0);
        assert!(matches!(load(&mut chip).copies[copy], Stored::Sound { repaired: 1, .. }));
        assert!(load(&mut chip).needs_refresh());
        chip.for_each_cut(
            |chip| _ = settings::refresh(chip),
            |mut chip| assert_eq!(chip.settings().decimal("z"), Some(1)),
        );

        chip.stuck.push((settings_areas(geometry)[copy].start + 30, 0x80));
        settings::refresh(&mut chip).unwrap();
        assert!(!load(&mut chip).needs_refresh(), "a stuck bit must not cause a write at every boot");
    }
}

#[test]
fn a_save_changes_nothing_but_the_settings_blocks() {
    for (_, geometry) in CHIPS {
        let mut chip = saved(geometry, 5000);
        let [first, second] = settings_areas(geometry);
        assert_eq!(
            (chip.outside(first.start..second.end), chip.operations - chip.programmed.len() * 2),
            (vec![], 4)
        );
        assert_eq!(
            [first.start, second.start],
            if geometry.has_large_pages() { [0x2_0000, 0x4_0000] } else { [0x4_0000, 0x5_0000] }
        );

        let mut overlapping = generation(geometry, 2, 0);
        overlapping.set("mtdparts", "nand:256k(loader),1m(data)").unwrap();
        assert!(matches!(settings::save(&mut chip, &overlapping), Err(Error::Partitions(_))));
    }
}

#[test]
fn settings_that_hold_a_kernels_magic_number_are_still_settings() {
    for padding in 0..40 {
        let (mut chip, mut saved, mut found) =
            (TestChip::new(Geometry::K9F1G08), Settings::new(), Settings::new());
        saved.set("a", &format!("{}\x18(o\x01", "x".repeat(padding))).unwrap();
        settings::save(&mut chip, &saved).unwrap();
        assert!(settings::load(&mut chip, &mut found).current.is_some());
        assert_eq!(found.get("a"), saved.get("a"));
    }
}

#[test]
fn a_save_does_not_rely_on_a_copy_that_an_earlier_cut_left_only_just_readable() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = saved(geometry, 0);
        let current = settings::load(&mut chip, &mut Settings::new()).current.unwrap();
        chip.unsettled.push((settings_areas(geometry)[current].start + 20, 0x0F));
        for _ in 0..20 {
            // Each read draws the cells anew.
            chip.settings();
            let save = |chip: &mut TestChip| _ = settings::save(chip, &generation(geometry, 2, 0));
            chip.for_each_cut(save, |mut chip| {
                (0..10).for_each(|_| assert!(matches!(chip.settings().decimal("z"), Some(1 | 2))));
            });
        }
    }
}

#[test]
fn a_save_to_the_last_block_steps_over_a_page_that_only_sometimes_seems_erased() {
    let geometry = Geometry::K9F1G08;
    let mut chip = TestChip::new(geometry);
    lose_copy(&mut chip, 1);
    settings::save(&mut chip, &generation(geometry, 1, 0)).unwrap();
    let next_page = settings_areas(geometry)[0].start + geometry.page_size() as u32;
    chip.unsettled.push((next_page + 1000, 0x03));
    for _ in 0..40 {
        // Each read draws the cells anew.
        chip.settings();
        assert_eq!(settings::save(&mut chip.clone(), &generation(geometry, 2, 0)), Ok(()));
    }
}
