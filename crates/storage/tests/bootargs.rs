//! The command line that each slot gets.

use stepstone_nand::Geometry;
use stepstone_storage::bootargs;
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::Settings;
use stepstone_storage::slots::{self, Attempt, Slot};

/// What comes before `mtdparts=` for a slot, with these variables set.
fn line(variables: &[(&str, &str)], slot: Slot) -> String {
    let mut settings = Settings::new();
    slots::set_layout(&mut settings, Geometry::K9F1G08).unwrap();
    variables.iter().for_each(|(name, value)| settings.set(name, value).unwrap());
    let (table, mut line) =
        (Table::of(&settings, Geometry::K9F1G08).unwrap(), heapless::String::<512>::new());
    bootargs::write(&settings, &table, Some(Attempt::chosen_by_hand(slot)), &mut line).unwrap();
    line.split_once(" mtdparts=").unwrap().0.into()
}

#[test]
fn each_slot_gets_its_own_root_however_it_is_named() {
    for (given, for_b) in [
        ("root=/dev/mtdblock3", "root=/dev/mtdblock5"),
        ("root=/dev/mtdblock/3", "root=/dev/mtdblock/5"),
        ("root=\"/dev/mtdblock3\"", "root=/dev/mtdblock5"),
        ("ro\troot=mtd3", "ro root=mtd5"),
        ("root=mtd:root_a", "root=mtd5"),
        ("root=31:03", "root=31:5"),
        ("root=1f03", "root=31:5"),
        ("root=0x1F03", "root=31:5"),
        ("ubi.mtd=root_a,2048 root=ubi0:root", "ubi.mtd=5,2048 root=ubi0:root"),
        ("ubi.mtd=/dev/mtd3", "ubi.mtd=5"),
        ("root=/dev/mtdblock2", "root=/dev/mtdblock2"),
        ("root=b302", "root=b302"),
    ] {
        assert_eq!(line(&[("bootargs", given)], Slot::B), for_b);
    }
}

#[test]
fn a_slot_has_its_own_chosen_line_until_the_user_sets_one() {
    let chosen = [("bootargs", "one"), ("chosen_bootargs", "one"), ("chosen_bootargs_b", "other")];
    assert_eq!(Slot::BOTH.map(|slot| line(&chosen, slot)), ["one", "other"]);
    assert_eq!(line(&[&chosen[..], &[("bootargs", "mine")]].concat(), Slot::B), "mine");
}
