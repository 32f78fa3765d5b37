//! The page of `stepstone run --view`, in a real browser. With `UPDATE_DOCS=1` this also takes the README's picture.

use super::browser::{Browser, Running};
use super::*;
use serde_json::json;
use std::io::{BufRead, BufReader};

/// WebDriver's codes for keys that type nothing.
const ENTER: char = '\u{E007}';
const LEFT: char = '\u{E012}';
const HOME: char = '\u{E011}';

/// The browser's layout can put the mouse a pixel off, so the pixels around the place count too.
fn has_colour(x: i32, y: i32, colour: &str) -> String {
    let pixels = format!("$('screen').getContext('2d').getImageData({}, {}, 3, 3).data", x - 1, y - 1);
    format!("[...Array(9).keys()].some((n) => {pixels}.slice(4 * n, 4 * n + 4).join() == '{colour},255')")
}

fn console_has(text: &str) -> String {
    format!("$('console').textContent.includes({})", json!(text))
}

fn view(lesson: &Lesson, arguments: &str) -> (Running, Browser) {
    let spawned =
        lesson.command(arguments).arg("--view").stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let (mut board, mut line) = (Running(spawned.unwrap()), String::new());
    BufReader::new(board.0.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    (board, Browser::open(line.split_whitespace().last().unwrap()))
}

#[test]
fn every_part_of_the_page_works_in_chromium() {
    let lesson = Lesson::in_c("paint.c");
    let (board, page) = view(&lesson, "lesson.elf");

    page.wait_for(&console_has("Paint with the pen."));
    page.wait_for(&format!("{} && $('LED3').title == 'LED3 is lit'", has_colour(319, 239, "255,255,0")));
    page.click("screen", (-100, -50));
    page.wait_for(&has_colour(62, 72, "0,0,255"));
    page.type_into("knob", &HOME.to_string());
    page.wait_for("$('LED1').title == 'LED1 is lit' && $('reading').textContent == '0'");
    page.drag("screen", (0, 0), (40, 20));
    page.wait_for(&format!("{} && {}", has_colour(162, 122, "255,0,0"), has_colour(202, 142, "255,0,0")));

    page.mouse("K1", &[((0, 0), "pointerDown")]);
    page.wait_for("$('buzzer').textContent == 'Buzzer 1000 Hz'");
    page.mouse("K1", &[((0, 0), "pointerUp")]);
    page.wait_for("$('buzzer').textContent == 'Buzzer off'");

    page.type_into("console", "<b>é</b>");
    page.wait_for(&format!("{} && !document.querySelector('b')", console_has("<b>é</b>")));
    page.click("reset", (0, 0));
    page.wait_for(&format!("{} && {}", console_has("</b>Paint with"), has_colour(62, 72, "255,255,255")));

    // NOR holds the loader, whose line editor moves the cursor.
    page.click("nor", (0, 0));
    page.wait_for(&format!("{} && $('dark').textContent.includes('off')", console_has("stepstone> ")));
    page.type_into("console", &format!("echo ac{LEFT}b{ENTER}"));
    page.wait_for(&console_has("stepstone> echo abc\nabc\n"));

    assert_eq!(page.post("/se/log", json!({ "type": "browser" })), json!([]), "the page has errors");
    drop(board);
    page.wait_for("$('state').textContent == 'The run is over.'");
}

#[test]
fn the_paint_example_is_started_from_the_pages_console_and_follows_the_mouse() {
    let lesson = Lesson(TempDir::new().unwrap());
    fs::write(lesson.path("paint.elf"), stepstone_board_tests::example("paint").elf).unwrap();
    let (_board, page) = view(&lesson, "--tftp . --press k1@0+0.3");
    page.wait_for(&console_has("stepstone> "));
    page.type_into("console", &format!("dhcp; tftp 32000000 paint.elf; bootelf{ENTER}"));
    page.wait_for(&format!("{} && {}", console_has("Touch the screen"), has_colour(0, 0, "255,255,255")));

    // A flight of steps, counted from the screen's middle.
    let corner = |index: i32| (-90 + 45 * ((index + 1) / 2), 110 - 45 * (index / 2));
    for (from, to) in (0..8).map(|index| (corner(index), corner(index + 1))) {
        page.drag("screen", from, to);
        page.wait_for(&has_colour(120 + (from.0 + to.0) / 2, 160 + (from.1 + to.1) / 2, "0,0,255"));
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(workspace().join("docs/view.png"), page.picture()).unwrap();
    }
}
