//! Inputs that would make an image which cannot boot.

use crate::{Desk, noise};
use serde_json::json;
use std::fs;
use stepstone_board_tests::{fit, kernels, loaders, roots};
use stepstone_nand::{Block, Chip};

#[test]
fn a_large_program_is_taken_only_while_nothing_is_in_its_way() {
    let desk = Desk::new();
    desk.put("big", &noise(1_100_000));
    assert_eq!(
        desk.image("--loader big --force --root root.jffs2 --bad-blocks 1,2")["partitions"][2]["used_blocks"],
        46
    );
    desk.fails("image --loader big --kernel zImage -o other.img", "nothing can go to the kernel");
    desk.fails("image --loader big --set a=1 -o other.img", "nothing can go to the settings");
}

#[test]
fn a_slip_is_refused_with_its_reason_and_writes_no_file() {
    let desk = Desk::new();
    desk.put("empty", &[]);
    desk.put("short.jffs2", &roots::jffs2(3 << 12)[..2 << 12]);
    desk.put("small.yaffs", &roots::yaffs2(512, 399));
    desk.put("large.yaffs", &roots::yaffs2(4096, 9));
    desk.put("short.yaffs", &roots::yaffs2(2048, 9)[..5 * 2112]);
    for (name, length) in [("large", 60 << 20), ("huge", 3 << 30)] {
        fs::File::create(desk.path(name)).unwrap().set_len(length).unwrap();
    }
    desk.put("short", &fs::read(desk.path("zImage")).unwrap()[..1000]);
    desk.put("cut.bin", &loaders().small.flat[..200]);
    for (options, reason) in [
        ("--kernel root.jffs2", "not a kernel"),
        ("--kernel short", "cut short"),
        ("--kernel missing", "cannot read missing"),
        ("--kernel zImage --initrd empty", "empty"),
        ("--initrd initrd", "--kernel"),
        ("--root zImage", "is a zImage"),
        ("--loader zImage", "cannot start from"),
        ("--loader cut.bin", "cut short"),
        ("--bad-blocks 0", "block 0"),
        ("--bad-blocks 1024", "blocks 0 to 1023"),
        ("--bad-blocks 1,2 --set a=1", "every settings block is bad"),
        ("--set novalue", "NAME=VALUE"),
        ("--set machid=mini2440", "hexadecimal"),
        ("--set baudrate=1152000", "standard rate"),
        ("--set ipaddr=192.168.1", "four numbers"),
        ("--set bootargs='quiet'", "without quotes"),
        ("--kernel zImage --dtb initrd", "not a whole .dtb"),
        ("--kernel zImage --initrd Image", "initrd is a raw Image"),
        ("--kernel zImage --root initrd", "no known kind"),
        ("--root root.jffs2", "set nand_ecc"),
        ("--kernel zImage --root short.jffs2", "cut short"),
        ("--kernel zImage --root small.yaffs", "2048 + 64"),
        ("--kernel zImage --root large.yaffs", "2048 + 64"),
        ("--kernel zImage --root short.yaffs", "cut short"),
        ("--kernel zImage --root huge", "too big"),
        ("--kernel zImage --initrd huge", "too big"),
        ("--set mtdparts=nand:99m@1m(kernel) --kernel zImage --initrd large", "no room in RAM"),
        ("--set nand_ecc=bch", "soft or hard"),
        ("--set mtdparts=nand:128k(loader),-(root)", "starts below 0x60000"),
        ("--set mtdparts=nand:128k@1m(kernel) --kernel zImage", "too big"),
        ("--chip k9x", "k9f1208"),
    ] {
        desk.fails(&format!("image {options} -o nand.img"), reason);
        assert!(!desk.path("nand.img").exists());
    }
}

#[test]
fn a_loader_file_whose_second_half_is_damaged_is_refused() {
    let (desk, mut file) = (Desk::new(), loaders().file.clone());
    desk.put("whole.bin", &file);
    assert_eq!(desk.inspect("whole.bin")["full_loader_length"], loaders().full.flat.len());
    desk.put("cut.bin", &file[..file.len() - 1000]);
    *file.last_mut().unwrap() ^= 1;
    desk.put("changed.bin", &file);
    for (name, reason) in [("cut.bin", "cut short"), ("changed.bin", "checksum is wrong")] {
        desk.fails(&format!("inspect {name}"), reason);
        desk.fails(&format!("image --loader {name} -o nand.img"), reason);
    }
}

#[test]
fn an_image_with_a_key_takes_only_what_will_start_with_it() {
    let (desk, key) = (Desk::new(), format!("--set trusted_key={}", fit::KEY));
    desk.put("signed", &fit::signed(&[("kernel", &kernels::zimage(5000))]));
    desk.put("small.bin", &loaders().small.flat);
    for (options, reason) in [
        (format!("{key} --program initrd"), "signed"),
        (format!("{key} --kernel zImage --bare"), "leave out --bare"),
        (format!("{key} --loader small.bin"), "need the full loader"),
        ("--kernel signed --loader small.bin".into(), "need the full loader"),
        ("--kernel signed --set mtdparts=nand:2m@384k(kernel),-(root)".into(), "need the full loader"),
    ] {
        desk.fails(&format!("image {options} -o nand.img"), reason);
    }
    let report = desk.image(&format!("{key} --kernel signed"));
    assert_eq!((&report["sound"], &report["partitions"][4]["name"]), (&json!(true), &json!("loader_slots")));
    let slots = report["partitions"][4]["start"].as_u64().unwrap() as u32 >> 14;
    desk.wear(|image| (slots..4096).for_each(|block| image.erase(Block(block)).unwrap()));
    desk.fails("inspect nand.img", "need the full loader, which is missing");
}
