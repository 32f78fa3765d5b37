//! A quick sample of the ordeals of a board in the field, with small files.

use stepstone_sim::NandPart;
use stepstone_soak::{Field, Ordeal, Payload, age};

fn endure(part: NandPart, two_slots: bool, ordeal: Ordeal, cuts: usize) -> u64 {
    let field =
        Field { part, systems: &Payload::small(part), two_slots, is_full: true, loader: None, cuts, seed: 1 };
    field.endure(ordeal).unwrap_or_else(|why| panic!("{ordeal:?} on {part}: {why}"))
}

#[test]
fn a_worn_chip_boots_and_takes_an_install_without_losing_a_block() {
    endure(NandPart::K9F1208, false, Ordeal::WornBoot, 0);
    endure(NandPart::K9F1208, true, Ordeal::WornInstall, 0);
    endure(NandPart::K9F1G08, false, Ordeal::Marker, 0);
}

#[test]
fn a_flip_is_refreshed_away_wherever_the_power_fails() {
    assert!(endure(NandPart::K9F1208, false, Ordeal::Refresh, 3) >= 9);
}

#[test]
fn no_cut_in_an_install_lets_linux_start_on_part_of_a_root_that_fills_its_partition() {
    assert_eq!(endure(NandPart::K9F1208, false, Ordeal::Install, 8), 24);
}

#[test]
fn no_cut_in_a_restore_lets_linux_start_on_part_of_a_root() {
    assert_eq!(endure(NandPart::K9F1G08, false, Ordeal::Restore, 6), 18);
}

#[test]
fn a_board_keeps_booting_while_bits_keep_flipping() {
    let aged = age(NandPart::K9F1208, 30, 1).unwrap_or_else(|why| panic!("{why}"));
    assert!(aged.boots_that_wrote > 0);
}
