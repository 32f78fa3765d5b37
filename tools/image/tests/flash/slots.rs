//! The A/B logic on its own. The shipped binary is put through the same by the power-cut sweep.

use crate::common::*;
use stepstone_image::{Builder, CHIPS};
use stepstone_io::text::Shown;
use stepstone_nand::{self as nand, Chip, Geometry};
use stepstone_storage::install::Error;
use stepstone_storage::partitions::{Role, Table};
use stepstone_storage::slots::{self, Attempt, Fault, Half, Reason, Slot, Status};
use stepstone_storage::{bootargs, settings};

const LENGTH: usize = 700;
const LAYOUT: &str = "nand:128k@0x60000(kernel_a),128k(root_a),128k(kernel_b),128k(root_b)";

/// Version 1 in slot A, which is confirmed, and version 0 in B.
fn board(geometry: Geometry) -> TestChip {
    let mut builder = Builder::new(geometry);
    builder.two_slots().unwrap().set("mtdparts", LAYOUT).unwrap();
    for (slot, version) in [("a", 1), ("b", 0)] {
        builder.install(&format!("kernel_{slot}"), &zimage(version, LENGTH)).unwrap();
        builder.install(&format!("root_{slot}"), &noise(version, LENGTH)).unwrap();
    }
    TestChip::from(builder.finish().unwrap())
}

fn update(chip: &mut TestChip) -> Result<(), Error> {
    assert_eq!(chip.install("kernel", &zimage(2, LENGTH))?.missing, Some(Half::Root));
    assert_eq!(chip.install("root", &noise(2, LENGTH))?.missing, None);
    Ok(())
}

/// Boots as the loader does, and gives the version whose kernel and root it ends on.
fn boot(chip: &mut TestChip) -> Option<(Attempt, u64)> {
    let mut settings = chip.settings();
    let mut attempt = slots::choose(chip, &mut settings);
    loop {
        let table = Table::of(&settings, chip.geometry()).unwrap();
        let [kernel, root] =
            [Role::Kernel, Role::Root].map(|role| Some(table.of_slot(role, attempt.slot)?.1.range()));
        if let Ok((_, length)) = stepstone_storage::stored_kernel::check(chip, kernel.clone()?) {
            let kernel = chip.read(kernel?, length as usize).unwrap();
            let version = (0..3).find(|&version| kernel.ends_with(&zimage(version, LENGTH))).unwrap();
            assert_eq!(chip.read(root?, LENGTH), Ok(noise(version, LENGTH)), "kernel and root go together");
            return Some((attempt, version));
        }
        attempt = slots::fall_back(chip, &mut settings, attempt)?;
    }
}

fn version(chip: &mut TestChip) -> u64 {
    boot(chip).expect("a slot boots").1
}

fn confirm(chip: &mut TestChip) -> Result<Slot, slots::Error> {
    let mut settings = chip.settings();
    slots::confirm(chip, &mut settings)
}

fn erase(chip: &mut TestChip, name: &str) {
    let area = Table::of(&chip.settings(), chip.geometry()).unwrap().find(name).unwrap();
    nand::erase(chip, area.range(), &mut |_| true).unwrap();
}

#[test]
fn an_update_is_tried_then_confirmed_and_the_next_goes_to_the_other_slot() {
    let mut chip = board(Geometry::K9F1G08);
    update(&mut chip).unwrap();
    assert_eq!(confirm(&mut chip), Err(slots::Error::NeverTried(Slot::B)));
    assert_eq!(Shown(boot(&mut chip).unwrap().0).to_string(), "slot B, trial 1 of 3");
    assert_eq!(confirm(&mut chip), Ok(Slot::B));
    assert_eq!(boot(&mut chip).unwrap().0.reason, Reason::Confirmed);
    assert_eq!(chip.install("kernel_b", &zimage(1, LENGTH)), Err(Error::SlotInUse(Slot::B)));
    assert_eq!(chip.install("kernel", &zimage(1, LENGTH)).unwrap().slot, Some(Slot::A));
}

#[test]
fn a_step_of_an_update_does_not_save_other_changes() {
    let mut chip = board(Geometry::K9F1G08);
    let mut settings = chip.settings();
    settings.set("bootargs", "an experiment").unwrap();
    slots::try_idle(&mut chip, &mut settings).unwrap();
    assert_eq!(chip.settings().get("boot_slot"), Some("b"));
    assert_ne!(chip.settings().get("bootargs"), settings.get("bootargs"));
}

#[test]
fn a_cut_anywhere_in_an_update_and_again_in_the_next_boot_ends_on_a_whole_system() {
    for geometry in BOTH_PAGE_SIZES {
        board(geometry).for_each_cut(
            |chip| _ = update(chip),
            |mut chip| {
                if Status::of(&chip.settings(), Slot::B) == Status::Standby {
                    let mut without_a = chip.clone();
                    erase(&mut without_a, "kernel_a");
                    assert_eq!(version(&mut without_a), 0, "a slot on standby is whole");
                }
                chip.for_each_cut(|chip| _ = boot(chip), |mut chip| assert!(version(&mut chip) > 0));
                assert!(version(&mut chip) > 0);
            },
        );
    }
}

#[test]
fn a_rollback_is_never_forgotten() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = board(geometry);
        update(&mut chip).unwrap();
        assert_eq!([(); 3].map(|()| version(&mut chip)), [2; 3]);
        chip.for_each_cut(
            |chip| _ = boot(chip),
            |mut chip| assert_eq!([(); 2].map(|()| version(&mut chip)), [1; 2]),
        );
    }
}

#[test]
fn a_confirmed_slot_boots_any_number_of_times_without_a_write() {
    for b_is_empty in [false, true] {
        let mut chip = board(Geometry::K9F1G08);
        if b_is_empty {
            erase(&mut chip, "kernel_b");
        }
        let operations = chip.operations;
        assert_eq!(([(); 20].map(|()| version(&mut chip)), chip.operations), ([1; 20], operations));
    }
}

#[test]
fn with_no_tries_left_the_one_intact_image_boots_and_says_why() {
    let mut chip = board(Geometry::K9F1G08);
    update(&mut chip).unwrap();
    erase(&mut chip, "kernel_a");
    assert_eq!([(); 5].map(|()| version(&mut chip)), [2; 5]);
    let operations = chip.operations;
    assert_eq!((boot(&mut chip).unwrap().0.reason, chip.operations), (Reason::LastResort, operations));
    assert_eq!(Slot::idle(&chip.settings()), Slot::A, "the next update spares the only system");

    erase(&mut chip, "kernel_b");
    let operations = chip.operations;
    assert_eq!((boot(&mut chip), chip.operations), (None, operations));
}

#[test]
fn a_damaged_or_unconfirmed_slot_gives_way_and_the_reason_is_kept() {
    for (fault, boots) in [(Fault::Damaged, 0), (Fault::Unconfirmed, 3)] {
        let mut chip = board(Geometry::K9F1208);
        update(&mut chip).unwrap();
        if fault == Fault::Damaged {
            erase(&mut chip, "kernel_b");
        }
        (0..boots).for_each(|_| assert_eq!(version(&mut chip), 2));
        for _ in 0..2 {
            let (attempt, version) = boot(&mut chip).unwrap();
            assert_eq!((attempt.slot, attempt.reason, version), (Slot::A, Reason::OtherDropped(fault), 1));
        }
    }
}

#[test]
fn whatever_linux_leaves_in_the_settings_the_slot_that_is_shown_boots_and_is_not_partly_written() {
    for case in 0..2 * 2 * 3 * 3 * 3 {
        let mut chip = board(Geometry::K9F1G08);
        let (mut settings, mut rest) = (chip.settings(), case);
        let mut pick = |name, values: &[&str]| {
            settings.set(name, values[rest % values.len()]).unwrap();
            rest /= values.len();
        };
        pick("boot_slot", &["a", "b"]);
        pick("upgrade_available", &["0", "1"]);
        pick("bootcount", &["0", "2", "3"]);
        pick("slot_b_root", &["", "partial", "new"]);
        pick("slot_a_dropped", &["", "unconfirmed", "damaged"]);
        settings::save(&mut chip, &settings).unwrap();

        let shown = slots::upcoming(&settings);
        assert_ne!(Status::of(&settings, shown.slot), Status::Partial, "case {case}");
        assert_eq!(boot(&mut chip).unwrap().0, shown, "case {case}");
    }
}

#[test]
fn starting_a_trial_vouches_for_a_slot_but_only_naming_it_does_not() {
    let mut settings = board(Geometry::K9F1G08).settings();
    settings.set("slot_b_root", "partial").unwrap();
    settings.set("boot_slot", "b").unwrap();
    assert_eq!((slots::upcoming(&settings).slot, Slot::idle(&settings)), (Slot::A, Slot::B));
    settings.set("upgrade_available", "1").unwrap();
    assert_eq!(slots::upcoming(&settings).slot, Slot::B);
    assert_eq!(Status::of(&settings, Slot::B), Status::OnTrial { tries: 0, limit: 3 });
}

#[test]
fn a_trial_that_cannot_be_counted_is_not_started() {
    let mut chip = board(Geometry::K9F1G08);
    update(&mut chip).unwrap();
    chip.mark(0x2_0000);
    let unchanged = chip.settings();
    while settings::save(&mut chip, &unchanged).is_ok() {}
    let (attempt, version) = boot(&mut chip).unwrap();
    assert_eq!((attempt.reason, version), (Reason::CannotCount, 1));
}

#[test]
fn a_running_board_keeps_its_system_as_slot_a() {
    for (_, geometry) in CHIPS {
        let mut chip = TestChip::new(geometry);
        chip.install("kernel", &zimage(1, LENGTH)).unwrap();
        chip.install("root", &noise(1, LENGTH)).unwrap();
        let mut settings = chip.settings();
        slots::lay_out(&mut chip, &mut settings, true).unwrap();
        assert_eq!(version(&mut chip), 1);
        assert_eq!(slots::try_idle(&mut chip, &mut settings), Err(slots::Error::Partial(Slot::B)));
        update(&mut chip).unwrap();
        assert_eq!(version(&mut chip), 2);
    }
}

#[test]
fn linux_is_told_its_partitions_slot_root_and_watchdog() {
    let mut chip = board(Geometry::K9F1G08);
    update(&mut chip).unwrap();
    let mut settings = chip.settings();
    let trial = slots::choose(&mut chip, &mut settings);
    let added = format!("mtdparts={LAYOUT} rauc.slot=B s3c2410_wdt.tmr_atboot=1 watchdog.open_timeout=60");
    for (bootargs, attempt, wanted) in [
        ("root=/dev/mtdblock1 rw", Some(trial), format!("root=/dev/mtdblock3 rw {added}")),
        ("ubi.mtd=root,2048 root=ubi0:root", Some(trial), format!("ubi.mtd=3,2048 root=ubi0:root {added}")),
        ("root=mtd:root_a -- single", Some(trial), format!("root=mtd3 {added} -- single")),
        ("root=/dev/mmcblk0p2 ubi.mtd=0", Some(trial), format!("root=/dev/mmcblk0p2 ubi.mtd=0 {added}")),
        ("root=/dev/mtdblock1", None, format!("root=/dev/mtdblock1 mtdparts={LAYOUT}")),
        ("mtdparts=nand:-(all) quiet", None, "mtdparts=nand:-(all) quiet ".to_owned()),
    ] {
        settings.set("bootargs", bootargs).unwrap();
        let mut line = heapless::String::<1024>::new();
        bootargs::write(&settings, &Table::of(&settings, chip.geometry()).unwrap(), attempt, &mut line)
            .unwrap();
        assert_eq!(line.as_str(), wanted);
    }
}

#[test]
fn with_one_settings_block_left_an_update_is_finished_or_refused_before_it_starts() {
    // Each further save beforehand has the block fill at another step.
    for saves in 0..6 {
        let mut chip = board(Geometry::K9F1G08);
        chip.mark(0x4_0000);
        let saved = chip.settings();
        (0..saves).for_each(|_| settings::save(&mut chip, &saved).unwrap());
        let refusal = loop {
            let operations = chip.operations;
            if let Err(refusal) = update(&mut chip) {
                assert_eq!(chip.operations, operations, "something was written");
                break refusal;
            }
            assert!(boot(&mut chip).unwrap().0.is_trial());
            let mut saved = chip.settings();
            slots::confirm(&mut chip, &mut saved).unwrap();
        };
        assert!(Shown(refusal).to_string().contains("saveenv -f"));
        let saved = chip.settings();
        settings::save_in_place(&mut chip, &saved).unwrap();
        update(&mut chip).unwrap();
    }
}
