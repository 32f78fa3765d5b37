//! The settings of supervivi, vivi, Superboot and U-Boot.

use crate::common::{BOTH_PAGE_SIZES, TestChip, noise, zimage};
use crate::old::*;
use crate::{examined, glanced, places};
use stepstone_image::NandImage;
use stepstone_nand::Geometry;
use stepstone_storage::settings::Settings;

const LARGE: Geometry = Geometry::K9F1G08;

fn with_environment(list: &[(&str, &str)]) -> NandImage {
    let mut image = NandImage::new(LARGE);
    burn(&mut image, 0x4_0000, &environment(0x2_0000, None, list));
    burn(&mut image, 0x6_0000, &uimage(&zimage(1, 5000)));
    image
}

#[test]
fn supervivis_command_line_machine_and_table_are_kept() {
    // Longer than a small page.
    let line = format!("root=/dev/mtdblock2 console=ttySAC0 note={}", "x".repeat(600));
    for geometry in BOTH_PAGE_SIZES {
        let mut image = NandImage::new(geometry);
        burn_bare(&mut image, 0x4_0000, &parameters(SUPERVIVI_NAMES, &SUPERVIVI_128M, 362, &line));
        burn_bare(&mut image, 0x6_0000, &zimage(1, 5000));
        let (settings, report) = examined(&image);
        assert_eq!(
            report,
            "taken over from supervivi: mini2440, machine 362, kernel at 0x60000, root at 0x260000"
        );
        assert_eq!(places(&settings, &image), (0x6_0000, 0x26_0000, 2));
        for settings in [settings, glanced(&image)] {
            assert_eq!((settings.get("bootargs"), settings.hex("machid")), (Some(&*line), Some(362)));
        }
    }
}

#[test]
fn vivis_longer_names_and_its_kernel_at_0x50000_are_understood() {
    let table = [
        ("vivi", 0, 0x2_0000),
        ("eboot", 0x2_0000, 0x2_0000),
        ("param", 0x4_0000, 0x1_0000),
        ("kernel", 0x5_0000, 0x20_0000),
        ("root", 0x25_0000, 0x3DA_C000),
    ];
    let mut image = NandImage::new(Geometry::K9F1208);
    burn_bare(&mut image, 0x4_0000, &parameters([32, 32], &table, 782, "root=/dev/mtdblock2"));
    burn(&mut image, 0x5_0000, &zimage(1, 5000));
    burn_yaffs(&mut image, 0x25_0000);
    let (examined, glanced) = (examined(&image).0, glanced(&image));
    assert_eq!((examined.hex("machid"), places(&examined, &image)), (Some(782), (0x5_0000, 0x25_0000, 2)));
    assert_eq!((glanced.hex("machid"), places(&glanced, &image).0), (Some(782), 0x5_0000));
}

#[test]
fn vboots_command_line_is_found_without_the_rest_of_the_block() {
    let mut image = NandImage::new(LARGE);
    burn_bare(&mut image, 0x4_8000, b"VIVICMDLconsole=ttySAC0 quiet\0");
    let settings = glanced(&image);
    assert_eq!(
        (settings.get("bootargs"), settings.hex("machid")),
        (Some("console=ttySAC0 quiet"), Some(1999))
    );
}

#[test]
fn uboots_environment_is_found_in_its_usual_sizes_and_places() {
    let list = [("bootargs", "quiet"), ("machid", "16a"), ("ipaddr", "10.0.0.5"), ("mine", "a b")];
    for (geometry, place, size, serial) in [
        (LARGE, 0x4_0000, 0x2_0000, None),
        (LARGE, 0x4_0000, 0x1_0000, Some(b'a')),
        (LARGE, 0x6_0000, 0x2_0000, None),
        (LARGE, 0x8_0000, 0x4000, None),
        (Geometry::K9F1208, 0x3_0000, 0x1_0000, None),
        (Geometry::K9F1208, 0x4_0000, 0xC000, None),
        (Geometry::K9F1208, 0x4_0000, 0x2_0000, Some(1)),
    ] {
        let mut image = NandImage::new(geometry);
        burn(&mut image, place, &environment(size, serial, &list));
        burn(&mut image, 0x10_0000, &uimage(&zimage(1, 5000)));
        image.flip_bit(place + 40, 1);
        for settings in [examined(&image).0, glanced(&image)] {
            let kept = list.map(|(name, value)| settings.get(name) == Some(value));
            assert_eq!(kept, [true; 4], "{place:#x}, {size:#x}");
            assert_eq!(places(&settings, &image).0, 0x10_0000);
        }
    }
}

#[test]
fn an_environment_with_a_wrong_crc_is_not_believed() {
    let (mut image, mut bytes) =
        (NandImage::new(LARGE), environment(0x2_0000, None, &[("bootargs", "quiet")]));
    bytes[14] ^= 3;
    burn(&mut image, 0x4_0000, &bytes);
    assert_eq!(examined(&image).1, "");
}

#[test]
fn superboots_command_line_is_kept_and_the_boot_does_not_wait() {
    let list =
        [("bootargs", "quiet"), ("bootcmd", "nand read.i 0x30008000 60000 500000;bootm"), ("bootdelay", "1")];
    let mut image = NandImage::new(LARGE);
    burn(&mut image, 0x4_0000, &environment(0x2000, None, &list));
    let (settings, report) = examined(&image);
    assert!(report.starts_with("taken over from Superboot") && !report.contains("bootcmd"), "{report}");
    assert_eq!(list.map(|(name, _)| settings.get(name).unwrap()), ["quiet", "bootnand", "0"]);
}

#[test]
fn a_uboot_that_never_saved_gives_its_built_in_variables() {
    let list = [("bootargs", "quiet"), ("bootdelay", "2"), ("baudrate", "115200"), ("serverip", "10.0.0.1")];
    let mut image = NandImage::new(LARGE);
    burn(&mut image, 0, &[noise(1, 0x3_77FC), variables(&list), noise(2, 999)].concat());
    let (settings, report) = examined(&image);
    assert!(report.starts_with("taken over from U-Boot"), "{report}");
    assert!(list.iter().all(|&(name, value)| settings.get(name) == Some(value)));
}

#[test]
fn bootcmd_is_kept_if_the_shell_can_run_it() {
    const READ: &str = "nand read.jffs2 0x30007FC0 kernel; bootm 0x30007FC0";
    let default = "nand:256k(u-boot),128k(env),5m(kernel),-(root)";
    for (bootcmd, mtdparts, kept, set_aside) in [
        (READ, default, true, false),
        ("if test -n $a; then run net; else x=1; nboot kernel; fi && bootm", default, true, false),
        ("run net usb", default, false, true),
        ("run again", default, false, true),
        ("usb start; bootm", default, false, true),
        // The plain boot does the same, and needs no full loader.
        (READ, JZ2440, false, false),
        ("boot_zImage", default, false, false),
    ] {
        let scripts = [("net", "tftp uImage; bootm"), ("usb", "usbboot 0:1"), ("again", "run again")];
        let image =
            with_environment(&[&[("bootcmd", bootcmd), ("mtdparts", mtdparts)], &scripts[..]].concat());
        let (settings, report) = examined(&image);
        assert_eq!(settings.get("bootcmd"), Some(if kept { bootcmd } else { "bootnand" }));
        assert_eq!(settings.get("old_bootcmd"), set_aside.then_some(bootcmd));
        assert_eq!(report.contains("old_bootcmd"), set_aside, "{report}");
    }
}

#[test]
fn the_makers_uboot_tells_the_board_and_with_it_the_machine_number() {
    let makers = ("mtdids", "nand0=nandflash0");
    for (list, kernel_at, board, machine) in [
        (&[makers, ("mtdparts", JZ2440)][..], 0x6_0000, "jz2440", 362),
        (&[makers, ("mtdparts", JZ2440), ("machid", "7cf")], 0x6_0000, "jz2440", 1999),
        (&[makers, ("mtdparts", TQ2440)], 0x20_0000, "tq2440", 168),
        (&[("board", "smdk2410"), ("mtdparts", JZ2440)], 0x6_0000, "mini2440", 1999),
    ] {
        let mut image = NandImage::new(LARGE);
        burn(&mut image, 0x4_0000, &environment(0x2_0000, None, list));
        burn(&mut image, kernel_at, &uimage(&zimage(1, 5000)));
        for settings in [examined(&image).0, glanced(&image)] {
            assert_eq!((settings.board().name, settings.hex("machid")), (board, Some(machine)));
            settings.check(LARGE).unwrap();
        }
    }
}

#[test]
fn a_board_of_ours_that_never_saved_keeps_the_defaults() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = TestChip::new(geometry);
        let mut defaults = Settings::new();
        defaults.reset(geometry);
        for step in 0..3 {
            let (settings, report) = examined(&chip.image);
            assert_eq!(report, "");
            for settings in [settings, glanced(&chip.image)] {
                assert_eq!(crate::common::variables(&settings), crate::common::variables(&defaults));
            }
            match step {
                0 => _ = chip.install("kernel", &zimage(1, 300_000)).unwrap(),
                _ => burn_yaffs(&mut chip.image, 0x56_0000),
            }
        }
    }
}

#[test]
fn no_bytes_in_an_old_loaders_places_give_settings_that_cannot_be_saved() {
    let mut random = fastrand::Rng::with_seed(16);
    let block = parameters(SUPERVIVI_NAMES, &SUPERVIVI_128M, 362, "root=/dev/mtdblock2");
    let list =
        [("mtdparts", TQ2440), ("bootargs", "root=/dev/mtdblock2"), ("bootcmd", "run a"), ("a", "bootm")];
    for round in 0..200 {
        let mut image = NandImage::new(LARGE);
        if round % 2 == 0 {
            let mut block = block.clone();
            (0..3).for_each(|_| block[random.usize(8..130)] = random.u8(..));
            burn_bare(&mut image, 0x4_0000, &block);
        } else {
            let list = list
                .map(|(name, value)| (name, value.replace(&value[random.usize(..value.len())..][..1], "0")));
            let list = list.each_ref().map(|(name, value)| (*name, &**value));
            burn(&mut image, 0x4_0000, &environment(0x4000, None, &list));
        }
        examined(&image).0.check(LARGE).unwrap();
        glanced(&image).check(LARGE).unwrap();
    }
}
