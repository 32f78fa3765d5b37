//! Each driver of the HAL against its model.

use std::time::Duration;
use stepstone_board_tests::{Board, Setup, example, test_program};
use stepstone_sim::{Buzzer, Key};

fn boot(name: &str) -> Board {
    Setup::default().program(&example(name).flat).start()
}

/// The test program, told which driver to exercise.
fn exercise(letter: &str) -> Board {
    let firmware = test_program(if "asl".contains(letter) { "panel" } else { "peripherals" });
    let mut board = Setup::default().program(&firmware.flat).config(|config| config.baud = None).start();
    board.wait_for("after power-on, ready\r\n");
    board.send(letter);
    board
}

#[test]
fn the_leds_blink_in_turn() {
    let mut board = boot("blink");
    board.run_for(Duration::from_millis(125)).unwrap();
    for round in 0..6 {
        assert_eq!(board.leds(), [0, 1, 2, 3].map(|led| led == round % 4));
        assert_eq!(board.buzzer(), Buzzer::Silent);
        board.run_for(Duration::from_millis(250)).unwrap();
    }
}

#[test]
fn pins_read_keys_and_drive_leds() {
    let mut board = exercise("g");
    let mut pressed = board.clone();
    pressed.press(Key::K5);
    assert_eq!(board.wait_for("done"), "pressed false, lit true\ndone");
    assert_eq!(pressed.wait_for("done"), "pressed true, lit true\ndone");
    assert_eq!(board.leds(), [false, false, true, false]);
}

#[test]
fn a_new_output_keeps_its_level_while_a_handler_drives_the_same_port() {
    let mut board = exercise("o");
    assert_eq!(board.wait_for("done"), "0 wrong\ndone");
    assert_eq!(board.leds(), [true, true, false, false]);
}

#[test]
fn the_clock_is_smooth_across_wraps_and_delays_and_timers_keep_time() {
    let mut board = exercise("t");
    assert_eq!(board.wait_for("done"), "<tt>\ndone");
    let since_start = |text| (board.time_of(text).unwrap() - board.time_of("<").unwrap()).as_micros();
    for (text, us) in [("<t", 400_000), ("<tt", 800_000), (">", 1_000_000)] {
        assert!(since_start(text).abs_diff(us) < 50, "{text} after {} us", since_start(text));
    }
}

#[test]
fn pwm_gives_the_duty_cycle_from_none_to_all() {
    let tone = |duty_percent| Buzzer::Tone { hertz: 1000, duty_percent };
    let mut board = exercise("p");
    for expected in [tone(25), Buzzer::Sounding, tone(60), Buzzer::Silent] {
        board.wait_for("%");
        assert_eq!(board.buzzer(), expected);
        board.send(" ");
    }
}

#[test]
fn the_uart_moves_more_than_a_fifo_each_way_on_both_of_its_clocks() {
    let mut board = exercise("u");
    let text: String = ('!'..='~').cycle().take(100).collect();
    for rate in [921_600, 9600, 115_200] {
        board.wait_for(&format!("at {rate}\r\n"));
        let start = board.now();
        board.send(&text);
        board.wait_for(&text.chars().rev().collect::<String>());
        let measured = 2000.0 / (board.now() - start).as_secs_f64();
        assert!((0.9..1.1).contains(&(measured / f64::from(rate))), "{measured} baud for {rate}");
    }
}

#[test]
fn i2c_reports_a_missing_device_and_joins_operations() {
    assert_eq!(exercise("i").wait_for("\n"), "done\n");
}

#[test]
fn a_driver_from_crates_io_keeps_a_count_in_the_eeprom() {
    let mut board = boot("eeprom");
    for count in 1..=3 {
        board.wait_for(&format!("Boot number {count}\r\n"));
        board.power_cycle();
    }
}

#[test]
fn the_rtc_carries_into_a_leap_day_and_raises_its_alarm_and_tick() {
    assert_eq!(exercise("r").wait_for("done"), "alarm 2028-02-29 00:00:01\nrrrrdone");
}

#[test]
fn dma_copies_through_the_caches_at_any_alignment_and_interrupts() {
    assert_eq!(exercise("d").wait_for("\n"), "copied done\n");
}

#[test]
fn the_watchdog_waits_while_fed_then_resets_and_is_named_as_the_cause() {
    let mut board = exercise("w");
    board.wait_for("done");
    let starved = board.now();
    board.wait_for("after watchdog, ready");
    assert!((99..=102).contains(&(board.resets()[1].1 - starved).as_millis()));
}

#[test]
fn the_adc_reads_each_pin_afresh_and_follows_the_pen() {
    let mut board = exercise("a");
    board.set_analog(0, 100);
    board.set_analog(3, 1023);
    assert_eq!(board.wait_for("\n"), "100 1023 untouched\n");
    for (touch, expected) in [(Some([10, 900]), "7 1023 touched at 10 900\n"), (None, "7 1023 untouched\n")] {
        board.set_analog(0, 7);
        board.touch(touch);
        board.send(" ");
        assert_eq!(board.wait_for("\n"), expected);
    }
}

#[test]
fn spi_pads_the_shorter_side_and_keeps_to_its_mode_and_rate() {
    let mut board = exercise("s");
    board.spi(0).replies.extend([10, 11, 12, 13, 14]);
    board.spi(1).loopback = true;
    assert_eq!(board.wait_for("done"), "[10, 11, 12] [13]\ndone");
    let mut heard =
        |unit| -> Vec<_> { board.spi(unit).heard.iter().map(|it| (it.byte, it.mode, it.hertz)).collect() };
    assert_eq!(heard(0), [1, 0xFF, 0xFF, 2, 3].map(|byte| (byte, 0, 100_000)));
    assert_eq!(heard(1), b"looped".map(|byte| (byte, 3, 12_500_000)));
}

#[test]
fn every_panel_shows_its_frame_the_right_way_up() {
    let (mut board, mut panels) = (exercise("l"), 0);
    while let [name, width, height] = board.wait_for("\n").split_whitespace().collect::<Vec<_>>()[..] {
        let screen = board.screen();
        assert_eq!(
            (screen.dark, [screen.width, screen.height].map(|n| n.to_string())),
            (None, [width, height].map(String::from))
        );
        let (right, bottom) = (screen.width - 1, screen.height - 1);
        let corners = [(0, 0), (right, 0), (right, bottom), (1, 0)]
            .map(|(x, y)| screen.pixel(x, y).map(|level| level >> 4));
        assert_eq!(corners, [[15, 0, 0], [0, 15, 0], [0, 0, 15], [8, 8, 8]], "{name}");
        board.send(" ");
        panels += 1;
    }
    assert!(panels == 17 && board.screen().dark.is_some());
}

#[test]
fn embedded_graphics_draws_a_line_that_follows_the_pen_until_k1_wipes_it() {
    const WHITE: [u8; 3] = [15; 3];
    let mut board = boot("paint");
    board.wait_for("Touch the screen");
    for touch in [Some([0, 512]), Some([1023, 512]), None, Some([512, 1023]), None] {
        board.touch(touch);
        board.run_for(Duration::from_millis(60)).unwrap();
    }
    let colour = |board: &Board, x, y| board.screen().pixel(x, y).map(|level| level >> 4);
    assert_eq!([colour(&board, 120, 159), colour(&board, 180, 239)], [[0, 0, 15], WHITE]);
    let caption = board.screen();
    assert!((8..100).any(|x| caption.pixel(x, 14) == [0; 3]));
    board.press(Key::K1);
    board.run_for(Duration::from_millis(60)).unwrap();
    assert_eq!(colour(&board, 120, 159), WHITE);
}
