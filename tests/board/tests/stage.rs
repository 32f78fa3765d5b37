//! The stage: one image reaches its Rust main from every place, or says why it cannot.

use std::time::Duration;
use stepstone_board_tests::{Board, Setup, example, geometry, loaders, small_loader};
use stepstone_build::Firmware;
use stepstone_formats::program::Header;
use stepstone_nand::PageBuffer;
use stepstone_nand::ecc::{self, Order};
use stepstone_sim::{BootSwitch, Fault, NandPart, Rule};

const PARTS: [NandPart; 4] = [NandPart::K9F1208, NandPart::K9F1G08, NandPart::K9F2G08, NandPart::K9K8G08];
const PAGE_SIZES: [NandPart; 2] = [NandPart::K9F1208, NandPart::K9F1G08];
const DAMAGED: &str = "the image is damaged";
const COUNTS_UP: &str = "B, C, D, E, F, G";

#[track_caller]
fn assert_copy_is(board: &Board, flat: &[u8]) {
    assert!(board.memory(Header::read(flat).unwrap().run_address, flat.len()) == flat);
}

/// A board whose NAND holds `flat` as another tool would burn it: with this ECC, or none.
fn burned(part: NandPart, flat: &[u8], order: Option<Order>) -> Board {
    let (mut board, geometry) = (Setup::new(part).program(flat).start(), geometry(part));
    for (number, data) in (0..).zip(flat.chunks(geometry.page_size())) {
        let mut page = PageBuffer::erased();
        page.data_mut(geometry)[..data.len()].copy_from_slice(data);
        if let Some(order) = order {
            ecc::encode(&mut page, geometry, order);
        }
        board.nand_mut().set_page(number, &[page.data(geometry), page.spare(geometry)].concat());
    }
    board.power_cycle();
    board
}

fn flip(board: &mut Board, offset: u32, bit: u32) {
    let size = geometry(board.nand().part()).page_size() as u32;
    board.inject(Fault::BitFlip { page: offset / size, byte: offset % size, bit }).unwrap();
}

#[test]
fn nothing_beyond_the_first_4_kib_is_used_until_the_copy_is_whole() {
    let firmware = &loaders().small;
    // The simulator stops at any access beyond the stepping stone, and here at any read of unwritten SDRAM.
    let mut board = Setup::default().config(|config| config.enforced.push(Rule::UninitialisedRead)).start();
    board.run_to(firmware.symbol("stepstone_runtime_entry").unwrap());
    assert_copy_is(&board, &firmware.flat);
    board.relax(Rule::UninitialisedRead);
    board.stop_at_prompt();
}

#[test]
fn variables_start_right_from_noise_and_after_a_warm_reset() {
    for (seed, setup) in (1..).zip([Setup::default(), Setup::default().in_nor()]) {
        let setup = setup.config(|config| {
            config.seed = seed;
            config.enforced.push(Rule::NorStore);
        });
        let mut board = setup.prompt();
        let defaults = board.command("printenv");
        board.command("setenv colour red");
        assert!(board.command("printenv colour").contains("red"));
        board.reset();
        board.stop_at_prompt();
        assert_eq!(board.command("printenv"), defaults);
        board.restart();
        assert_eq!(board.command("printenv"), defaults);
    }
}

#[test]
fn a_relocated_global_counts_up_and_one_left_in_nor_does_not() {
    let boot = |name| Setup::default().program(&example(name).flat).in_nor().start();
    boot("relocate").wait_for(COUNTS_UP);
    boot("no-relocate").wait_for("A, A, A, A, A, A");
}

#[test]
fn no_program_has_an_instruction_or_alignment_that_armv4t_lacks() {
    for firmware in [loaders().small.clone(), loaders().full.clone(), example("crash"), example("eeprom")] {
        assert_eq!(stepstone_debug::newer_instructions(&firmware.elf).unwrap(), []);
        assert_eq!(stepstone_debug::misaligned_functions(&firmware.elf).unwrap(), [""; 0]);
    }
}

#[test]
fn a_planted_clz_is_found_in_the_file_and_is_undefined_on_the_board() {
    const CLZ: u32 = 0xE16F_0F10;
    let Firmware { mut elf, flat } = example("hello");
    let code = &flat[0x34..0x54];
    let at = elf.windows(code.len()).position(|window| window == code).unwrap();
    elf[at + 8..][..4].copy_from_slice(&CLZ.to_le_bytes());
    let found = stepstone_debug::newer_instructions(&elf).unwrap();
    assert_eq!(found.iter().map(|instruction| instruction.code).collect::<Vec<_>>(), [CLZ]);
    let mut board = Setup::default().program(&stepstone_build::flatten(&elf).unwrap()).start();
    assert!(matches!(board.run_for(Duration::from_millis(1)).unwrap_err().rule, Rule::Cpu(_)));
}

#[test]
fn an_image_starts_from_any_address_in_ram_overlapping_its_own_or_not() {
    let relocate = example("relocate").flat;
    for flat in [small_loader(), &relocate] {
        let (own, length) = (Header::read(flat).unwrap().run_address, flat.len() as u32);
        let ram = own & !0xF_FFFF;
        let near = [own, own + 4, own - 4, own + length - 4, own + length, own - 0x2000, ram, ram + 0x8000];
        let far = [
            0x3000_0000,
            0x3200_0004,
            0x33F8_0000,
            0x3400_0000 - length,
            (ram - length + 4).max(0x3000_0000),
        ];
        for address in near.into_iter().chain(far) {
            let mut board = Setup::default().program(flat).in_ram(address).start();
            board.wait_for(if flat == relocate { COUNTS_UP } else { "RAM" });
            assert_copy_is(&board, flat);
        }
    }
}

#[test]
fn started_with_clocks_caches_and_interrupts_on_the_loader_installs_itself() {
    let ticking = example("interrupts").flat;
    for address in [0x3100_0000, 0x33F0_8000, Header::read(small_loader()).unwrap().run_address, 0x33F8_0000]
    {
        let mut board = Setup::default().program(&ticking).in_ram(0x3000_0000).start();
        board.wait_for("K2");
        board.put(address, small_loader());
        let arm_with_interrupts = board.cpu().cpsr() & !0xE0;
        board.cpu_mut().set_cpsr(arm_with_interrupts);
        board.cpu_mut().set_register(15, address);
        assert!(board.stop_at_prompt().contains("RAM"));
        board.confirm("install loader");
        board.power_cycle_from(BootSwitch::Nand);
        assert!(board.stop_at_prompt().contains("NAND"));
        assert_copy_is(&board, small_loader());
    }
}

#[test]
fn the_loader_starts_a_program_as_a_flat_image_and_as_an_elf_file() {
    let (prompt, relocate) = (Setup::default().prompt(), example("relocate"));
    for (file, command) in [(&relocate.flat, "go 32000000"), (&relocate.elf, "bootelf 32000000")] {
        let mut board = prompt.clone();
        board.download(file);
        board.type_line(command);
        assert!(board.wait_for(COUNTS_UP).contains("Booted from RAM"));
    }
}

#[test]
fn bad_blocks_inside_the_loader_are_skipped() {
    for marked in [Fault::BadBlock, Fault::BadBlockSecondPage] {
        for blocks in [&[1][..], &[1, 2], &[2]] {
            let setup =
                blocks.iter().fold(Setup::new(NandPart::K9F1208), |setup, &block| setup.fault(marked(block)));
            let mut board = setup.in_nor().prompt();
            board.confirm("install loader");
            board.enforce(Rule::NandBadData);
            board.power_cycle_from(BootSwitch::Nand);
            board.stop_at_prompt();
            assert_copy_is(&board, small_loader());
        }
    }
}

#[test]
fn one_image_reaches_main_promptly_from_every_chip_and_from_nor() {
    let main = loaders().small.symbol("stepstone_main").unwrap();
    for setup in PARTS.map(Setup::new).into_iter().chain([Setup::default().in_nor()]) {
        let mut board = setup.start();
        board.run_to(main);
        // The 64 MiB chip is slower: its bus and busy time alone are 12 ms for 128 KiB.
        let limit = if board.nand().part() == NandPart::K9F1208 { 17 } else { 15 };
        assert!(board.now() < Duration::from_millis(limit), "{:?}", board.now());
        assert_eq!(board.clocks(), [400_000_000, 100_000_000, 50_000_000]);
        assert_copy_is(&board, small_loader());
        board.stop_at_prompt();
    }
}

#[test]
fn a_flipped_bit_in_every_step_is_repaired_in_either_order() {
    let mut random = fastrand::Rng::with_seed(9);
    for part in PAGE_SIZES {
        for order in [Order::Soft, Order::Hard] {
            let mut board = burned(part, small_loader(), Some(order));
            for step in (4096..small_loader().len() as u32 - 512).step_by(512) {
                flip(&mut board, step + random.u32(..512), random.u32(..8));
            }
            board.stop_at_prompt();
            assert_copy_is(&board, small_loader());
        }
    }
}

#[test]
fn a_flipped_bit_in_the_first_4_kib_is_repaired_if_the_stage_survives_it() {
    let flat = example("relocate").flat;
    let message = flat.windows(DAMAGED.len()).position(|text| text == DAMAGED.as_bytes()).unwrap();
    let mut board = burned(NandPart::K9F1G08, &flat, Some(Order::Soft));
    flip(&mut board, message as u32, 0);
    board.power_cycle();
    board.wait_for(COUNTS_UP);
    assert_copy_is(&board, &flat);
}

#[test]
fn an_image_burned_without_ecc_boots() {
    for part in PAGE_SIZES {
        burned(part, small_loader(), None).stop_at_prompt();
    }
}

#[test]
fn a_damaged_image_is_never_run_and_the_console_and_leds_say_so() {
    let flat = example("relocate").flat;
    let mut wrong = flat.clone();
    *wrong.last_mut().unwrap() ^= 0x80;
    let mut two_flips = burned(NandPart::K9F1G08, &flat, Some(Order::Soft));
    flip(&mut two_flips, 5000, 1);
    flip(&mut two_flips, 5001, 2);
    let mut no_ecc = burned(NandPart::K9F1208, &flat, None);
    flip(&mut no_ecc, 5000, 1);
    flip(&mut no_ecc, 7000, 1);
    let mut cut_short = burned(NandPart::K9F1G08, &flat, Some(Order::Hard));
    cut_short.nand_mut().set_page(3, &[]);
    let elsewhere = [Setup::in_nor, |setup| Setup::in_ram(setup, 0x3100_0000)]
        .map(|place| place(Setup::default().program(&wrong)).start());
    for mut board in [two_flips, no_ecc, cut_short].into_iter().chain(elsewhere) {
        board.wait_for(DAMAGED);
        board.run_for(Duration::from_millis(10)).unwrap();
        assert_eq!(board.leds(), [true, false, false, true]);
        assert!(!board.transcript().contains("Booted"));
    }
}

#[test]
fn a_damaged_nor_image_falls_back_on_the_same_build_in_nand_and_on_no_other() {
    let (relocate, hello) = (example("relocate").flat, example("hello").flat);
    for (in_nand, expected) in [(&relocate, "Booted from NAND"), (&hello, DAMAGED)] {
        let mut board = Setup::default().program(&relocate[..4096]).in_nor().start();
        board.nand_mut().set_data(0, in_nand);
        board.wait_for(expected);
    }
}

#[test]
fn a_program_of_over_1_mb_boots_from_nand_across_bad_blocks() {
    let flat = example("large").flat;
    assert!(flat.len() > 1 << 20);
    for part in PAGE_SIZES {
        let faults = [Fault::BadBlock(1), Fault::BadBlockSecondPage(2), Fault::BadBlock(7)];
        let mut board = faults.into_iter().fold(Setup::new(part), Setup::fault).program(&flat).start();
        board.wait_for("300000 of 300000 words are right");
    }
}
