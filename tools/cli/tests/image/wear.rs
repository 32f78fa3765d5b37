//! What `stepstone inspect` says of a worn or damaged chip.

use crate::{Desk, holds};
use serde_json::json;
use stepstone_nand::Page;

#[test]
fn wear_is_counted_and_damage_is_named() {
    let desk = Desk::new();
    desk.image("--kernel zImage --set a=1");
    let flip = |offsets: &[u32]| desk.wear(|image| offsets.iter().for_each(|&at| image.flip_bit(at, 0)));
    let worn = flip(&[0x4_0020, 0x6_1000, 0x7_0000]);
    assert_eq!((&worn["sound"], &worn["partitions"][2]["repaired_bits"]), (&json!(true), &json!(2)));
    assert_eq!(holds(&worn, 1)["copies"], json!(["worn (1 bits repaired)", "sound"]));
    assert_eq!(flip(&[0x7_0001])["partitions"][2]["unreadable_pages"], 1);
    desk.fails("inspect nand.img", "kernel: the page at 0x70000 is beyond repair");
    assert_eq!(
        flip(&[0x7_1000, 0x7_1001])["problems"][0],
        "kernel: 2 pages are beyond repair, the first at 0x70000"
    );
}

#[test]
fn a_flipped_marker_makes_a_block_doubtful_and_its_kernel_is_still_read() {
    const SECOND_KERNEL_BLOCK: u32 = 25;
    let desk = Desk::new();
    let fresh = desk.image("--kernel zImage --bad-blocks 900");
    let worn = desk.wear(|image| image.page_mut(Page(SECOND_KERNEL_BLOCK * 32))[512 + 5] ^= 1);
    assert_eq!(
        (&worn["doubtful_blocks"], &worn["bad_blocks"]),
        (&json!([SECOND_KERNEL_BLOCK]), &json!([900]))
    );
    assert_eq!((holds(&worn, 2), &worn["sound"]), (holds(&fresh, 2), &json!(true)));
    assert!(desk.succeeds("inspect nand.img").contains("which Linux takes for bad: 25\n"));
}

#[test]
fn a_flip_in_the_loader_is_a_problem_only_where_the_soc_reads_without_ecc() {
    let desk = Desk::new();
    desk.image("--set a=1");
    let worn = desk.wear(|image| image.flip_bit(0x1000, 3));
    assert_eq!((&worn["sound"], &worn["partitions"][0]["repaired_bits"]), (&json!(true), &json!(1)));
    desk.wear(|image| image.flip_bit(0xFFF, 3));
    desk.fails("inspect nand.img", "loader: a bit has flipped at 0xfff, in the first 4 KiB");
}

#[test]
fn a_loader_burned_without_ecc_survives_one_flip_and_not_two() {
    let desk = Desk::new();
    desk.image("--set a=1");
    let worn = desk.wear(|image| {
        (0..0x4_0000 / 512).for_each(|page| image.page_mut(Page(page))[512..].fill(0xFF));
        image.flip_bit(0x3000, 1);
    });
    assert_eq!((&worn["sound"], &worn["partitions"][0]["ecc"]), (&json!(true), &json!("none")));
    assert_eq!(desk.wear(|image| image.flip_bit(0x5004, 6))["sound"], false);
}

#[test]
fn a_lost_loader_slot_and_lost_settings_are_named() {
    let desk = Desk::new();
    desk.image("--kernel zImage --set a=1");
    let ruin = |offset| desk.wear(|image| (0..2).for_each(|bit| image.flip_bit(offset, bit)));
    assert_eq!(ruin(0x4E_1000)["loader_slots"], json!(["loader slot 2 at 0x4e0000: damaged"]));
    desk.fails("inspect nand.img", "loader slot 2 at 0x4e0000 is damaged; install the loader again");
    let one_copy = ruin(0x4_0010);
    assert_eq!(
        (&holds(&one_copy, 1)["copies"][1], &one_copy["settings"]["a"]),
        (&json!("sound"), &json!("1"))
    );
    assert_eq!(ruin(0x5_0010)["settings_saved"], false);
    desk.fails("inspect nand.img", "settings: neither copy is sound");
}
