//! FIT images from `mkimage`, taken through the host program and the loader.

use std::fs;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_board_tests::{Board, Setup};
use stepstone_interop::workshop::{Workshop, source};
use stepstone_interop::{stepstone, system};
use stepstone_manual::Page;
use stepstone_sim::{Config, Machine, NandImage};

/// Runs the manual's lines for `lz4`, `mkimage`, `mkdir`, `openssl` and `stepstone`, and boots what each block makes.
#[test]
fn the_manuals_image_boots_to_a_shell_both_unsigned_and_signed() {
    let (shop, page) = (Workshop::default(), Page::read("docs/signing.md".into()));
    fs::remove_dir_all(shop.path("keys")).unwrap();
    for name in ["Image", "root.cpio.gz"] {
        shop.put(name, &system::read(name));
    }
    let [its, unsigned, signed] = &page.blocks[..] else { panic!("the page has other blocks") };
    shop.put("system.its", its.text.as_bytes());
    let folder = stepstone_build::workspace().join("build");
    for block in [unsigned, signed] {
        shop.shell(&format!("PATH={}:$PATH\n{}", folder.display(), block.text));
        let nand = NandImage::File(shop.path("nand.img"));
        let mut board = Board::new(Machine::new(Config { nand, ..Config::default() }).unwrap());
        let log = system::wait_for_shell(&mut board);
        assert!(log.contains(system::UP) && !log.contains("ECC error"), "{log}");
        let has_key = system::try_command(&mut board, "fw_printenv trusted_key").1;
        assert_eq!(has_key, block.text.contains("--trust"));
    }
    for file in ["nand.img", "system.itb"] {
        assert!(shop.shell(&format!("{}/stepstone inspect {file}", folder.display())).contains("FIT image"));
    }
}

#[test]
fn every_layout_that_mkimage_writes_boots_with_its_initrd_and_device_tree() {
    let (shop, kernel, initrd) = (Workshop::default(), kernels::raw_image(200_000), noise(50_001));
    shop.put("kernel", &kernels::gzip(&kernel));
    shop.put("ramdisk", &initrd);
    shop.shell(r#"echo '/dts-v1/; / { model = "from the image"; };' | dtc -o fdt -O dtb"#);
    let its = source(&[("kernel", "kernel"), ("ramdisk", "ramdisk"), ("fdt", "flat_dt")])
        .replacen("none", "gzip", 1);
    let by_itself =
        "mkimage -f auto -A arm -O linux -C gzip -a 30008000 -e 30008000 -d kernel -i ramdisk -b fdt f";
    let key = shop.key();
    for (image, key) in [
        (shop.changed(&[], by_itself), ""),
        (shop.fit(&its.replacen(r#"type = "kernel""#, r#"type = "kernel_noload""#, 1), ""), ""),
        (shop.fit(&its, "-k keys"), &key),
        (shop.fit(&its, "-k keys -E"), &key),
        (shop.fit(&its, "-k keys -E -B 800"), &key),
        (shop.fit(&its, "-k keys -E -p 0x3000"), &key),
    ] {
        let mut board = Setup::default().two_slots().set("trusted_key", key).prompt();
        board.install("kernel", &image);
        board.power_cycle();
        let entry = board.entry();
        shop.put("given", &entry.device_tree().unwrap());
        assert_eq!(shop.shell("fdtget given / model"), "from the image\n");
        let start = shop.shell("fdtget -t u given /chosen linux,initrd-start").trim().parse().unwrap();
        assert!(entry.runs(&kernel) && entry.memory(start, initrd.len()) == initrd);
    }
}

#[test]
fn an_image_that_could_not_boot_is_refused_by_the_host_with_the_reason() {
    let shop = Workshop::default();
    shop.put("kernel", &kernels::zimage(5000));
    let its = source(&[("kernel", "kernel")]);
    let no_hash = its.replace(r#"hash { algo = "sha256"; };"#, "");
    let genuine = shop.fit(&its, "-k keys");
    for (image, options, reason) in [
        (shop.fit(&its, ""), "--trust keys/ours.crt", "whose configuration is signed"),
        (kernels::zimage(5000), "--trust keys/ours.crt", "whose configuration is signed"),
        (genuine.clone(), "--trust keys/theirs.crt", "signature is wrong"),
        (genuine.clone(), "--trust keys/ours.key", "private key"),
        (genuine.clone(), "--trust keys/ours.crt --initrd image.its", "FIT image"),
        (genuine[..genuine.len() - 2000].to_vec(), "", "cut short"),
        (shop.fit(&no_hash, ""), "", "needs a sha256 hash"),
        (shop.fit(&its.replace("0x3000", "0x8000"), ""), "", "outside free RAM"),
        (shop.fit(&its.replace(r#""arm""#, r#""arm64""#), ""), "", "arch"),
        (shop.fit(&its.replace("none", "lzma"), ""), "", "neither gzip nor lz4"),
    ] {
        shop.put("f", &image);
        let mut image = stepstone();
        image.args(["image", "--kernel", "f", "-o", "nand.img"]).args(options.split_whitespace());
        let done = image.current_dir(shop.path("")).output().unwrap();
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(!done.status.success() && said.contains(reason), "{reason}: {said}");
        assert!(!shop.path("nand.img").exists());
    }
}
