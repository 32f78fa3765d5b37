//! From reset to a kernel's or a program's first instruction.

use std::time::Duration;
use stepstone_board_tests::kernels::{self, noise, words};
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, loader, small_loader};
use stepstone_formats::image::uimage::Contents;
use stepstone_sim::{Fault, Key, NandPart, Rule, Stop, Until};

const LINUX: u32 = 0x3000_8000;
const MIB: usize = 1 << 20;

#[test]
fn the_log_says_where_the_loader_came_from_and_why_nothing_boots() {
    let log = Setup::default().start().wait_for_prompt();
    for fact in
        ["from NAND", "400/100/50 MHz", "RAM 64 MiB", "NAND 128 MiB", ".data\tloaded from", "is blank"]
    {
        assert!(log.contains(fact), "no `{fact}` in:\n{log}");
    }
}

#[test]
fn variables_are_the_same_from_nor_and_nand_cold_and_warm() {
    let defaults = Board::ready().command("printenv");
    for (seed, setup) in (1..).zip([Setup::default(), Setup::default().in_nor()]) {
        let mut board = setup.config(|config| config.seed = seed).prompt();
        let nor = board.nor();
        for _ in ["cold", "warm"] {
            assert_eq!(board.command("printenv"), defaults);
            assert_eq!(board.command("setenv bootdelay 7; printenv bootdelay"), "bootdelay=7\n");
            board.reset();
            board.stop_at_prompt();
        }
        assert!(board.nor() == nor && board.flash_log().is_empty());
    }
}

#[test]
fn started_by_another_loader_it_says_so_and_installs_itself() {
    for address in [0x3000_0000, 0x3000_8000, 0x3200_0000, 0x33E4_0000, 0x33F0_0000] {
        let mut board = Setup::default().in_ram(address).start();
        assert!(board.wait_for_prompt().contains("from RAM"));
        board.confirm("install loader");
        assert!(board.nand().data(0, small_loader().len()) == small_loader());
        assert!(board.restart().contains("from NAND"));
    }
}

#[test]
fn go_starts_another_copy_of_the_loader() {
    let mut board = Board::ready();
    board.download(loader());
    assert!(board.try_command("go 32000000").contains("from RAM"));
    assert_eq!(board.command("echo alive"), "alive\n");
}

#[test]
fn linux_gets_its_machine_number_tags_and_processor_state() {
    let kernel = kernels::zimage(50_000);
    let mut board = Setup::default().write("kernel", &kernel).start();
    let entry = board.entry();
    assert_eq!(entry.registers, [0, 1999, 0x3000_0100]);
    assert_eq!(entry.status & 0xFF, 0xD3, "supervisor mode, ARM state, both interrupts masked");
    assert_eq!(entry.control & 0x2005, 0, "MMU, data cache and high vectors off");
    assert_eq!(entry.ram(), Some(0x3000_0000..0x3400_0000));
    assert!(entry.runs(&kernel) && entry.log.contains("machine 1999"));
    let factory = "noinitrd root=/dev/mtdblock3 init=/linuxrc console=ttySAC0 mtdparts=nand:";
    assert!(entry.command_line().starts_with(factory));
    assert!(board.flash_log().is_empty());

    board.restart();
    board.command("setenv machid 16a; saveenv");
    board.power_cycle();
    let entry = board.entry();
    assert!(entry.registers[1] == 362 && entry.log.contains("machine 362"));
}

#[test]
fn every_chip_boots_a_kernel_across_a_bad_block_and_from_nor_too() {
    let kernel = kernels::zimage(300_001);
    for part in NandPart::ALL {
        let second_block = 0x6_0000 / (part.pages_per_block() * part.page_size() as u32) + 1;
        let setup = Setup::new(part).fault(Fault::BadBlock(second_block)).install("kernel", &kernel);
        for setup in [setup.clone(), setup.in_nor()] {
            assert!(setup.start().entry().runs(&kernel), "{part:?}");
        }
    }
}

#[test]
fn a_kernel_boots_with_one_flip_in_a_step_and_is_refused_with_two() {
    let kernel = kernels::zimage(50_000);
    let flip = |byte| Fault::BitFlip { page: 0x6_0000 / 2048 + 5, byte, bit: 3 };
    let raw = kernels::raw_image(50_000);
    let packed = stepstone_image::pack_kernel(&raw).unwrap();
    for (file, kernel) in [(&kernel, &kernel), (&kernels::uimage(&kernel), &kernel), (&packed, &raw)] {
        let setup = Setup::default().write("kernel", file).fault(flip(300));
        let entry = setup.clone().start().entry();
        assert!(entry.runs(kernel) && entry.log.contains("Repaired 1 "));
        assert!(
            setup.fault(flip(301)).start().wait_for_prompt().contains("uncorrectable ECC error at 0x62800")
        );
    }
}

#[test]
fn kernels_of_any_size_arrive_whole_with_no_change_of_settings() {
    let mut board = Board::ready();
    for length in [19 * MIB / 10, 22 * MIB / 5] {
        let (zimage, raw) = (kernels::zimage(length), kernels::raw_image(length + 4));
        for (file, kernel) in [(&zimage, &zimage), (&kernels::uimage(&raw), &raw)] {
            board.install("kernel", file);
            board.power_cycle();
            assert!(board.entry().runs(kernel));
            board.restart();
        }
    }
}

#[test]
fn a_damaged_or_foreign_kernel_is_refused_with_the_reason() {
    let whole = kernels::uimage(&kernels::raw_image(20_000));
    let changed = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let other_board =
        kernels::uimage_with(&kernels::zimage(1000), |h| (h.load, h.entry) = (0x8000_8000, 0x8000_8000));
    for (file, reason) in [
        (whole[..15_000].to_vec(), "CRC is"),
        (changed(9000), "CRC is"),
        (changed(20), "header is damaged"),
        (kernels::zimage(20_000)[..15_000].to_vec(), "cut short"),
        (noise(5000), "no known format"),
        (other_board, "80008000-800083e8 is outside free RAM"),
        (kernels::uimage_with(&noise(99), |header| header.contents = Contents::RAMDISK), "ramdisk"),
    ] {
        let mut board = Setup::default().write("kernel", &file).start();
        assert!(board.wait_for_prompt().contains(reason), "{}", board.transcript());
        board.refuses("nand read 32000000 kernel 8000; bootm", reason);
    }
}

#[test]
fn a_packed_kernel_is_unpacked_to_its_place_with_its_initrd() {
    let kernel = [kernels::raw_image(1000), noise(300).repeat(1000)].concat();
    let initrd = noise(70_001);
    let file = stepstone_image::pack_kernel_with(&kernel, Some(&initrd)).unwrap();
    assert!(file.len() < kernel.len() / 2);
    let entry = Setup::default().install("kernel", &file).start().entry();
    assert!(entry.address == LINUX && entry.runs(&kernel));
    assert!(entry.initrd().unwrap().1 == initrd);
}

#[test]
fn only_the_kernels_own_pages_are_read() {
    let pages = |length| {
        let mut board = Setup::default().install("kernel", &kernels::zimage(length)).start();
        board.entry();
        board.nand_traffic().bytes_read / 2112
    };
    assert_eq!(pages(300 * 2048) - pages(100 * 2048), 200);
}

#[test]
fn a_uimage_boots_wherever_it_was_downloaded() {
    let payload = kernels::raw_image(40_000);
    let at_prompt = Board::ready();
    for entry in [LINUX, LINUX + 64] {
        for address in [LINUX, LINUX - 64, LINUX - 0x2000, LINUX + 0x2000, LOAD_ADDRESS] {
            let mut board = at_prompt.clone();
            board.put(address, &kernels::uimage_with(&payload, |header| header.entry = entry));
            let started = board.boot(&format!("bootm {address:x}"));
            assert!(started.address == entry && started.runs(&payload), "{entry:x} from {address:x}");
        }
    }
}

#[test]
fn a_kernel_for_the_loaders_own_ram_is_refused_with_the_ranges() {
    let mut board = Board::ready();
    let at = 0x33DF_F000;
    board.download(&kernels::uimage_with(&kernels::raw_image(0x2000), |h| (h.load, h.entry) = (at, at)));
    board.refuses("bootm", "33dff000-33e01000 is outside free RAM 30000000-33e00000");
}

#[test]
fn a_kernel_that_unpacks_16_mib_harms_neither_initrd_nor_tags() {
    let (kernel, initrd) = (kernels::unpacking_zimage(10_000, 16 << 20), noise(123_457));
    let mut board = Setup::default().install("kernel", &kernels::multi(&[&kernel, &initrd])).prompt();
    let by_default = board.clone().boot("boot");
    board.put(LINUX, &kernel);
    board.put(0x3080_0000, &initrd);
    for entry in [by_default, board.boot("bootz 30008000 30800000:1e241")] {
        assert!(entry.runs(&kernel) && entry.initrd().unwrap().1 == initrd);
        assert!(entry.command_line().contains("console=ttySAC0"));
    }
}

#[test]
fn a_raw_image_boots_from_ram_once_its_length_is_known() {
    let kernel = kernels::raw_image(30_000);
    let mut board = Board::ready();
    board.put(LOAD_ADDRESS, &kernel);
    board.refuses("bootm", "length is unknown");
    board.download(&kernel);
    let entry = board.boot("bootm");
    assert!(entry.address == LINUX && entry.runs(&kernel));
}

#[test]
fn a_command_line_that_linux_would_cut_is_refused() {
    let setup = Setup::default().set("bootargs", &"x".repeat(1000)).install("kernel", &kernels::zimage(1000));
    assert!(setup.start().wait_for_prompt().contains("1023 bytes"));
}

#[test]
fn a_held_key_or_k1_gets_the_prompt_whatever_bootcmd_is() {
    for command in ["bootnand", "nboot kernel; bootm", "reset"] {
        let setup = Setup::default().set("bootcmd", command).install("kernel", &kernels::zimage(1000));
        assert!(setup.clone().start().stop_at_prompt().contains("stopped"));
        let mut board = setup.start();
        board.hold(Some(b'x'));
        board.wait_for("stopped");
        board.hold(None);
        board.wait_for_prompt();
        assert_eq!(board.command("echo clean"), "clean\n");
    }
}

#[test]
fn a_break_or_a_glitch_on_the_line_is_not_a_key() {
    let kernel = kernels::zimage(1000);
    let mut board = Setup::default().install("kernel", &kernel).start();
    board.run_for(Duration::from_millis(20)).unwrap();
    // What a low pulse of one to nine bit times reads as.
    board.send([0xFF, 0xFE, 0xFC, 0xF8, 0xF0, 0xE0, 0xC0, 0x80, 0]);
    let mut typed_at = board.clone();
    assert!(board.entry().runs(&kernel));
    typed_at.send("echo heard\r");
    assert!(typed_at.wait_for_prompt().contains("stopped"));
    assert!(typed_at.wait_for_prompt().ends_with("\nheard\n"));
}

#[test]
fn the_two_timers_are_served_without_trusting_intoffset() {
    let mut board = Setup::default().config(|config| config.enforced.push(Rule::InterruptOffset)).prompt();
    board.run_for(Duration::from_millis(200)).unwrap();
    assert_eq!(board.command("echo alive"), "alive\n");
}

#[test]
fn linux_finds_the_pins_of_the_uarts_and_the_lcd_connected() {
    let mut board = Setup::default().install("kernel", &kernels::zimage(1000)).start();
    board.entry();
    let [gpccon, gpdcon, gphcon] = [0x20, 0x30, 0x70].map(|port| board.read_register(0x5600_0000 + port));
    assert_eq!([gpccon, gpdcon, gphcon], [0xAAAA_A6AA, 0xAAAA_AAAA, 0xAAAA], "GPC5 stays an output");
}

#[test]
fn buttons_that_all_read_low_do_not_stop_the_boot() {
    let mut board = Setup::default().install("kernel", &kernels::zimage(1000)).start();
    board.press(Key::K1);
    board.press(Key::K2);
    assert!(board.entry().runs(&kernels::zimage(1000)));
}

#[test]
fn the_console_is_watched_for_50_ms_and_until_the_jump() {
    for (length, delay_ms) in [(1000, 50), (2 * MIB, 100)] {
        let mut board = Setup::default().install("kernel", &kernels::zimage(length)).start();
        board.run_for(Duration::from_millis(delay_ms)).unwrap();
        board.send("echo typed ahead\r");
        assert!(board.wait_for_prompt().contains("stopped"));
        assert!(board.wait_for_prompt().ends_with("\ntyped ahead\n"));
    }
}

#[test]
fn bootdelay_counts_seconds_and_minus_one_never_boots() {
    let setup = Setup::default().install("kernel", &kernels::zimage(1000));
    let mut board = setup.clone().set("bootdelay", "2").start();
    assert!(board.entry().log.contains("autoboot: 2 1\n"));
    assert!((2000..2200).contains(&board.now().as_millis()));
    assert!(!setup.set("bootdelay", "-1").start().wait_for_prompt().contains("kernel"));
}

/// Returns the first letter of its last argument, after wrecking the timers and the NAND controller.
const LAST_ARGUMENT: [u32; 9] = [
    0xE081_1100, // add  r1, r1, r0, lsl #2
    0xE511_0004, // ldr  r0, [r1, #-4]
    0xE5D0_0000, // ldrb r0, [r0]
    0xE3A0_2000, // mov  r2, #0
    0xE3A0_144E, // mov  r1, #NAND
    0xE581_2004, // str  r2, [r1, #NFCONT]
    0xE3A0_1451, // mov  r1, #TIMERS
    0xE581_2008, // str  r2, [r1, #TCON]
    0xE12F_FF1E, // bx   lr
];

#[test]
fn go_passes_arguments_prints_the_result_and_comes_back() {
    let mut board = Board::ready();
    board.put(LINUX, &words(&LAST_ARGUMENT));
    assert!(board.command("go 30008000 one Two").ends_with("returned 0x54\n"));
    // movs r0, #0; bx lr, in Thumb.
    board.put(LINUX, &words(&[0x4770_2000]));
    assert!(board.command("go 30008001 && echo zero").ends_with("returned 0x0\nzero\n"));
    board.command("sleep 0.1; nand read 32000000 0 1000");
    assert_eq!(board.memory(LOAD_ADDRESS, 0x1000), loader()[..0x1000]);
    for (address, reason) in
        [("33f80000", "outside free RAM"), ("0", "outside free RAM"), ("30008002", "no instruction")]
    {
        board.refuses(&format!("go {address}"), reason);
    }
}

#[test]
fn bootelf_runs_a_program_built_on_the_runtime_and_refuses_one_that_would_replace_the_loader() {
    let mut board = Board::ready();
    board.download(&stepstone_board_tests::loaders().full.elf);
    board.refuses("bootelf", "outside free RAM");
    board.download(&stepstone_build::example("hello").unwrap().elf);
    board.type_line("bootelf");
    assert!(board.wait_for("Hello").contains("Loaded to 300"));
}

#[test]
fn a_standalone_uimage_is_called_and_may_return() {
    let mut board = Board::ready();
    // mov r0, #42; bx lr
    let code = words(&[0xE3A0_002A, 0xE12F_FF1E]);
    board.download(&kernels::uimage_with(&code, |header| header.contents = Contents::STANDALONE));
    assert!(board.command("bootm").ends_with("returned 0x2a\n"));
}

#[test]
fn iminfo_describes_and_checks() {
    let mut board = Board::ready();
    board.download(&kernels::uimage(&kernels::zimage(1234)));
    let output = board.command("iminfo");
    assert!(
        ["name: probe", "size: 1234", "load: 30008000", "checksum: OK"]
            .iter()
            .all(|fact| output.contains(fact))
    );
    board.put(LOAD_ADDRESS + 500, b"damage");
    board.refuses("iminfo", "CRC is");
}

#[test]
fn a_sleeping_system_resumes_with_its_ram_untouched() {
    const RESUME: u32 = 0x3010_0000;
    let setup = Setup::default().install("kernel", &kernels::zimage(1000));
    for setup in [setup.clone(), setup.in_nor()] {
        let mut board = setup.start();
        board.entry();
        board.put(RESUME, &kernels::raw_image(1000));
        let loaders_ram = board.physical_memory(0x33E0_0000, 2 * MIB);
        // What Linux does to suspend.
        for (register, bits) in [
            (0x5600_00B8, RESUME),  // GSTATUS3: where to resume
            (0x5600_0060, 2),       // GPGCON: K1 is EINT8
            (0x4800_0024, 1 << 22), // REFRESH: self-refresh
            (0x5600_0080, 7 << 17), // MISCCR: hold the SDRAM's signals
        ] {
            let kept = if bits == RESUME { 0 } else { board.read_register(register) };
            board.write_register(register, kept | bits);
        }
        board.write_register(0x5600_00A4, !(1 << 8)); // EINTMASK
        board.write_register(0x4A00_0008, !(1 << 5)); // INTMSK
        board.write_register(0x4C00_000C, 0xFF_FFF8); // CLKCON: sleep
        assert_eq!(board.run_for(Duration::from_millis(1)), Ok(Stop::Asleep));
        board.run_for(Duration::from_secs(1)).unwrap();
        board.press(Key::K1);
        assert_eq!(board.run(&Until::after(Duration::from_millis(50)).pc(RESUME)), Ok(Stop::Pc(RESUME)));
        assert_eq!(board.clocks(), [400_000_000, 100_000_000, 50_000_000]);
        assert!(board.physical_memory(0x33E0_0000, 2 * MIB) == loaders_ram);
    }
}
