//! What each option of `stepstone image` puts into the image.

use crate::{Desk, TREE, holds, noise};
use serde_json::json;
use std::fs;
use stepstone_board_tests::{fit, roots};
use stepstone_image::NandImage;

#[test]
fn an_image_holds_what_was_asked_for_where_the_factory_has_it() {
    let desk = Desk::new();
    desk.succeeds("image --kernel Image --initrd initrd --root root.jffs2 --set a=b=c --set nand_ecc=hard --bad-blocks 3,900 -o nand.img");
    let report = desk.inspect("nand.img");
    assert_eq!(fs::metadata(desk.path("nand.img")).unwrap().len(), 1024 * 64 * 2112);
    assert_eq!(
        (&report["sound"], &report["bad_blocks"], &report["settings"]["a"]),
        (&json!(true), &json!([3, 900]), &json!("b=c"))
    );
    let partitions = report["partitions"].as_array().unwrap();
    assert_eq!(
        partitions.iter().map(|it| &it["start"]).collect::<Vec<_>>(),
        [0, 0x2_0000, 0x6_0000, 0x56_0000]
    );
    assert_eq!((&partitions[2]["ecc"], &holds(&report, 0)["kind"]), (&json!("hard"), &json!("flat_image")));
    let kernel = holds(&report, 2);
    assert_eq!(
        (&kernel["unpacked_size"], &kernel["uimage"]["compression"]),
        (&json!(299_704), &json!("lz4"))
    );
    assert_eq!(
        (&kernel["uimage"]["parts"][1], &holds(&report, 3)["format"]),
        (&json!(5000), &json!("JFFS2"))
    );
    assert!(desk.succeeds("inspect nand.img").contains("/dev/mtd1 0x20000 0x4000 0x20000 1"));
}

#[test]
fn a_zimage_gets_a_checksum_unless_it_is_to_be_bare_or_the_loader_is_anothers() {
    let desk = Desk::new();
    for (options, format) in [("", "uImage"), (" --bare", "zImage"), (" --loader initrd", "zImage")] {
        assert_eq!(holds(&desk.image(&format!("--kernel zImage{options}")), 2)["format"], format);
    }
}

#[test]
fn two_slots_start_out_alike_with_a_confirmed() {
    let report = Desk::new().image("--ab --kernel zImage --root root.jffs2");
    assert_eq!(report["slots"], json!({"A": "is confirmed", "B": "is on standby"}));
    assert_eq!((holds(&report, 2), holds(&report, 3)), (holds(&report, 4), holds(&report, 5)));
    assert_eq!(report["partitions"][3]["size"], report["partitions"][5]["size"]);
}

#[test]
fn the_command_line_follows_from_the_root_unless_it_is_given() {
    let desk = Desk::new();
    let bootargs = |options| {
        desk.image(&format!("--kernel zImage --root root.jffs2{options}"))["settings"]["bootargs"].clone()
    };
    assert_eq!(
        bootargs(""),
        "noinitrd root=/dev/mtdblock3 rootfstype=jffs2 rw init=/linuxrc console=ttySAC0"
    );
    assert_eq!(bootargs(" --set bootargs=quiet"), "quiet");

    desk.put("root.yaffs", &[roots::yaffs2(2048, 9), vec![0x1A; 100]].concat());
    desk.succeeds("image --kernel zImage --root root.yaffs -o nand.img");
    assert_eq!(
        desk.inspect("nand.img")["settings_saved"],
        false,
        "the factory's root needs the factory's line"
    );
    assert_eq!(desk.inspect("root.yaffs")["chips"][0], "k9f1g08");
}

#[test]
fn a_device_tree_joins_the_kernel_with_or_without_an_initrd() {
    let desk = Desk::new();
    desk.put("board.dtb", TREE.map(u32::to_be_bytes).as_flattened());
    for (options, initrd) in [("", 4), (" --initrd initrd", 5000)] {
        let report = desk.image(&format!("--kernel zImage --dtb board.dtb{options}"));
        assert_eq!(
            (&holds(&report, 2)["uimage"]["parts"], &report["sound"]),
            (&json!([200_000, initrd, 72]), &json!(true))
        );
    }
}

#[test]
fn a_certificate_gives_its_key_however_an_editor_has_saved_it() {
    /// It holds [`fit::KEY`].
    const CERTIFICATE: &str = include_str!("test-key.crt");
    let desk = Desk::new();
    desk.put("saved.crt", format!("\u{FEFF}\n{}\n", CERTIFICATE.replace('\n', " \r\n  ")).as_bytes());
    assert_eq!(desk.image("--trust saved.crt")["settings"]["trusted_key"], fit::KEY);
    desk.put("two.crt", CERTIFICATE.repeat(2).as_bytes());
    desk.fails("image --trust two.crt -o other.img", "not one X.509 certificate");
}

#[test]
fn a_splash_needs_a_panel_that_it_fits_and_moves_neither_kernel_nor_root() {
    const HEADER: &[u8] = b"BM\0\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x40\x01\xf0\0\x01\0\x18\0";
    let desk = Desk::new();
    desk.put("logo.bmp", &[HEADER, &noise(320 * 240 * 3)].concat());
    let build = |options: &str| {
        format!("image --chip k9f1208 --kernel zImage --root root.jffs2 -f -o nand.img{options}")
    };
    desk.fails(&build(" --splash logo.bmp"), "first set panel to the LCD's name, one of: n35 t35");
    desk.fails(&build(" --splash logo.bmp --set panel=t36"), "panel must be one of: n35 t35");
    desk.fails(
        &build(" --splash logo.bmp --set panel=t35"),
        "is 320x240, and the panel t35 is 240x320; turn it",
    );
    desk.fails(&build(" --splash initrd --set panel=w35"), "not a BMP file");
    let [plain, with_splash] = ["", " --splash logo.bmp --set panel=W35"].map(|options| {
        desk.succeeds(&build(options));
        NandImage::open(&desk.path("nand.img")).unwrap()
    });
    let mut system = plain.pages().filter(|(page, _)| page.0 >= 0x6_0000 / 512);
    assert!(system.all(|(page, bytes)| with_splash.page(page) == bytes));
    assert!(with_splash.pages().count() > plain.pages().count() + 300);
    desk.succeeds(&build(" --ab --splash logo.bmp --set panel=w35"));
}
