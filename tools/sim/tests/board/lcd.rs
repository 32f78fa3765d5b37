//! The LCD controller: its pictures, its signals and its share of the bus.

use crate::program::*;
use crate::registers::*;
use std::time::Duration;
use stepstone_sim::{BoardModel, Machine, Rule};

const LCDCON1: u32 = 0x4D00_0000;
const LCDCON2: u32 = 0x4D00_0004;
const LCDCON3: u32 = 0x4D00_0008;
const LCDCON5: u32 = 0x4D00_0010;
const LCDSADDR1: u32 = 0x4D00_0014;
const LCDSADDR2: u32 = 0x4D00_0018;
const LCDSADDR3: u32 = 0x4D00_001C;
const TPAL: u32 = 0x4D00_0050;
const LCDINTPND: u32 = 0x4D00_0054;
const LCDSRCPND: u32 = 0x4D00_0058;
const LCDINTMSK: u32 = 0x4D00_005C;
const PALETTE: u32 = 0x4D00_0400;
const GPCCON: u32 = 0x5600_0020;
const GPDCON: u32 = 0x5600_0030;
const HWSWP: u32 = 1;
const BSWP: u32 = 2;
const FRM565: u32 = 1 << 11;
const BPP24BL: u32 = 1 << 12;
const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const BLACK: [u8; 3] = [0; 3];

/// A 320 by 240 panel at 10 MHz whose porches and pulses are one step long: a frame is 323 * 243 * 100 ns.
fn panel(depth: u32, con5: u32) -> Program {
    let mut program = Program::new(Start::Ram);
    program.set(GPCCON, 0xAAAA_AAAA).set(GPDCON, 0xAAAA_AAAA);
    program.set(LCDCON2, 239 << 14).set(LCDCON3, 319 << 8).set(LCDCON5, con5);
    program.set(LCDSADDR1, BUFFER >> 1).set(LCDSADDR2, 320 * 240 * depth / 16);
    program.set(LCDCON1, 4 << 8 | 3 << 5 | (8 + depth.ilog2()) << 1 | 1);
    program
}

fn run_a_frame(machine: &mut Machine) -> Result<(), Rule> {
    machine.run_for(Duration::from_millis(8)).map(drop).map_err(|violation| violation.rule)
}

#[test]
fn pixels_lie_in_memory_as_the_manuals_tables_show() {
    for (depth, con5, words, expected) in [
        (32, 0, [0xFF_0000, 0xAB00_FF00], [RED, GREEN]),
        (32, BPP24BL, [0xFF00_0000, 0xFFAB], [RED, BLUE]),
        (16, FRM565, [0xF800_07E0, 0], [RED, GREEN]),
        (16, FRM565 | HWSWP, [0xF800_001F, 0], [BLUE, RED]),
        (16, 0, [0x07C0_003F, 0], [[0, 251, 0], [4, 4, 255]]),
        (8, FRM565, [0x0102_0303, 0], [RED, GREEN]),
        (8, FRM565 | BSWP, [0x0101_0203, 0], [BLUE, GREEN]),
        (4, FRM565, [0x3100_0000, 0], [BLUE, RED]),
        (4, FRM565 | BSWP, [0x0000_0023, 0], [GREEN, BLUE]),
        (2, FRM565, [0xB000_0000, 0], [GREEN, BLUE]),
        (1, FRM565, [0x4000_0000, 0], [BLACK, RED]),
    ] {
        let mut program = panel(depth, con5);
        for (colour, index) in [0, 0xF800, 0x07E0, 0x001F].into_iter().zip(0..) {
            program.set(PALETTE + 4 * index, colour);
        }
        let screen = program.set(BUFFER, words[0]).set(BUFFER + 4, words[1]).finished().screen();
        assert_eq!((screen.width, screen.height, screen.dark), (320, 240, None));
        assert_eq!([screen.pixel(0, 0), screen.pixel(1, 0)], expected, "{depth} bits, LCDCON5 {con5:#x}");
    }
}

#[test]
fn a_view_port_skips_the_rest_of_each_line_and_tpal_covers_everything() {
    let mut program = panel(16, FRM565);
    let mut machine = program.set(LCDSADDR3, 80 << 11 | 320).set(BUFFER + 2 * 400, 0xF800_0000).finished();
    assert_eq!(machine.screen().pixel(0, 1), RED);
    machine.write_register(TPAL, 1 << 24 | 0x12_3456);
    assert!(machine.screen().rgb.chunks(3).all(|pixel| pixel == [0x12, 0x34, 0x56]));
}

#[test]
fn a_dark_panel_says_what_is_missing() {
    for (board, register, value, reason) in [
        (BoardModel::Mini2440, LCDCON1, 0, "ENVID"),
        (BoardModel::Mini2440, CLKCON, 0xFF_FFD0, "CLKCON"),
        (BoardModel::Mini2440, GPCCON, 0xAAAA_0000, "GPC1-4"),
        (BoardModel::Mini2440, GPGCON, 1 << 8, "GPG4"),
        (BoardModel::Mini2440, GPGCON, 3 << 8, "LCD_PWREN"),
        (BoardModel::Jz2440, GPBCON, 1, "backlight"),
    ] {
        let mut program = panel(16, FRM565);
        program.config.board = board;
        let screen = program.set(register, value).finished().screen();
        assert!(
            screen.dark.unwrap().contains(reason) && screen.rgb.iter().all(|&byte| byte == 0),
            "{reason}"
        );
    }
    let without_red = panel(32, 0).set(BUFFER, 0xFF_FFFF).set(GPDCON, 0xAAAA).finished();
    assert_eq!(without_red.screen().pixel(0, 0), [0, 255, 255]);
}

#[test]
fn the_line_counter_and_the_frame_interrupt_follow_the_timing() {
    let mut machine = panel(16, FRM565).set(LCDINTMSK, 1).finished();
    let on = machine.screen_on_since().unwrap();
    let mut at = |microseconds| {
        machine.run_for(on + Duration::from_micros(microseconds) - machine.now()).unwrap();
        let [con1, con5, pending] =
            [LCDCON1, LCDCON5, SRCPND].map(|register| machine.read_register(register));
        (con1 >> 18, con5 >> 15, pending >> 16 & 1)
    };
    // A line takes 32.3 us, and two come before the first active one.
    assert_eq!([at(40), at(3300), at(7840), at(7860)], [(239, 1, 0), (139, 2, 0), (0, 3, 0), (239, 0, 1)]);
    for (register, bit) in [(LCDSRCPND, 2), (LCDINTPND, 2), (SRCPND, 1 << 16)] {
        machine.write_register(register, bit);
    }
    assert_eq!(machine.read_register(SRCPND), 0);
    run_a_frame(&mut machine).unwrap();
    assert_eq!(machine.read_register(SRCPND), 1 << 16);
}

#[test]
fn a_frame_buffer_must_end_where_it_says_and_stay_in_its_bank_of_sdram() {
    assert_eq!(run_a_frame(&mut panel(16, FRM565).finished()), Ok(()));
    let crossing = BUFFER + (4 << 20) - 1024;
    for (start, end) in [(BUFFER, 0), (0, 320 * 240), (crossing, 320 * 240 - 512)] {
        let mut machine = panel(16, FRM565).set(LCDSADDR1, start >> 1).set(LCDSADDR2, end).finished();
        assert_eq!(run_a_frame(&mut machine), Err(Rule::LcdSetUp), "{start:#x}");
    }
}

#[test]
fn the_picture_takes_its_share_of_the_bus() {
    // Without caches every instruction comes from SDRAM, so the loop gets just what the LCD leaves.
    let time = |depth, on: bool| {
        let mut program = panel(depth, 0);
        if !on {
            program.set(LCDCON1, 0);
        }
        program.spin(20_000).finished().now().as_secs_f64() - 300e-6
    };
    let [half, whole] = [16, 32].map(|depth| 1.0 - time(depth, false) / time(depth, true));
    // At 16 bits, 1.22 million bursts a second each take 9 cycles of 10 ns, and a few more for a new row.
    assert!((0.10..0.13).contains(&half) && (1.9..2.1).contains(&(whole / half)), "{half} and {whole}");
}
