//! What `stepstone inspect` says of programs, kernels and other single files.

use crate::{Desk, TREE};
use serde_json::json;
use std::fs;
use stepstone_board_tests::{fit, kernels, loaders};
use stepstone_formats::image::uimage::Contents;

#[test]
fn a_script_a_tree_or_a_loader_update_is_sound_by_itself_but_is_no_kernel() {
    let desk = Desk::new();
    desk.put("board.dtb", TREE.map(u32::to_be_bytes).as_flattened());
    let script = b"\0\0\0\x04\0\0\0\0boot";
    desk.put("boot.scr", &kernels::uimage_with(script, |header| header.contents = Contents::SCRIPT));
    desk.put("script.itb", &fit::signed(&[("script", b"boot")]));
    desk.put("loader.itb", &fit::signed(&[("firmware", &loaders().file)]));
    for name in ["board.dtb", "boot.scr", "script.itb", "loader.itb"] {
        desk.succeeds(&format!("inspect {name}"));
        desk.image(&format!("--bare --kernel {name}"));
        desk.fails("inspect nand.img", "kernel: it holds no kernel that can be booted");
    }
    assert_eq!(desk.inspect("board.dtb")["format"], "device tree");
}

#[test]
fn the_loaders_elf_file_is_drawn_and_gives_the_same_image_as_its_flat_file() {
    let (desk, loader) = (Desk::new(), &loaders().small);
    desk.put("loader.elf", &loader.elf);
    desk.put("loader.bin", &loader.flat);
    let report = desk.inspect("loader.elf");
    let section = |name| report["sections"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    for name in [".stage", ".text", ".rodata"] {
        let symbol = |end| json!(loader.symbol(&format!("__{}_{end}", &name[1..])).unwrap());
        assert_eq!(
            (&section(name)["load_address"], &section(name)["run_address"]),
            (&symbol("load"), &symbol("start"))
        );
    }
    assert_eq!(
        (&report["sound"], &report["runtime"]["image_bytes"]),
        (&json!(true), &json!(loader.flat.len()))
    );
    assert!(desk.succeeds("inspect loader.elf").contains("----->"));
    assert_eq!(desk.inspect("loader.bin")["length"], loader.flat.len());
    assert_eq!(desk.image("--loader loader.elf"), desk.image("--loader loader.bin"));
}

#[test]
fn an_instruction_that_the_core_lacks_and_an_overridden_hook_are_shown() {
    const BLX_R0: [u8; 2] = 0x4780_u16.to_le_bytes();
    let (desk, loader) = (Desk::new(), &loaders().small);
    let main = loader.symbol("stepstone_main").unwrap() & !1;
    let code = &loader.flat[(main - loader.symbol("__image_start").unwrap()) as usize..][..64];
    let mut elf = loader.elf.clone();
    let at = elf.windows(code.len()).position(|bytes| bytes == code).unwrap();
    elf[at..][..2].copy_from_slice(&BLX_R0);
    desk.put("newer.elf", &elf);
    let report = desk.inspect("newer.elf");
    assert_eq!(report["newer_than_armv4t"][0]["address"], main);
    assert!(report["runtime"]["overridden"].as_array().unwrap().contains(&json!("TIMER0")));
    desk.fails("inspect newer.elf", &format!("4780 at {main:#x} <stepstone_main>"));
}

#[test]
fn no_damaged_file_makes_inspect_crash() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(4));
    let program = stepstone_build::example("hello").unwrap();
    let packed =
        stepstone_image::pack_kernel_with(&fs::read(desk.path("Image")).unwrap(), Some(b"initrd")).unwrap();
    for sample in [program.elf, program.flat, packed, fs::read(desk.path("zImage")).unwrap()] {
        for round in 0..20 {
            let mut file =
                sample[..if round % 4 == 0 { random.usize(1..200) } else { sample.len() }].to_vec();
            for _ in 0..4 {
                let near_an_end = random.usize(..file.len().min(600));
                let at = if random.bool() { near_an_end } else { file.len() - 1 - near_an_end };
                file[at] = random.choice([0, 0x7F, 0xFF]).unwrap();
            }
            desk.put("damaged", &file);
            let output = desk.run("inspect damaged");
            assert!(
                matches!(output.status.code(), Some(0 | 1)),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}

#[test]
fn a_bare_program_is_taken_for_what_it_is() {
    let desk = Desk::new();
    desk.put("loop.bin", &0xEAFF_FFFE_u32.to_le_bytes());
    desk.put(
        "led.bin",
        &[0xE59F_0008_u32, 0xE3A0_1B01, 0xE580_1000, 0xEAFF_FFFE, 0x5600_0010].map(u32::to_le_bytes).concat(),
    );
    for name in ["loop.bin", "led.bin"] {
        assert!(desk.succeeds(&format!("inspect {name}")).starts_with("bare ARM code"));
    }
    desk.put("far.bin", &0xEA00_1000_u32.to_le_bytes());
    desk.fails("inspect far.bin", "not sound");
}
