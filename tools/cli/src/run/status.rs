//! The terminal's last line, which shows the LEDs and the buzzer while the console scrolls above it.

use super::indicators::Look;
use crossterm::cursor::{MoveTo, MoveUp, RestorePosition, SavePosition};
use crossterm::style::Stylize;
use crossterm::terminal::{self, Clear, ClearType};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};
use stepstone_sim::{BoardModel, Key};

/// The line is drawn again this often, in case the board has cleared the screen or the window has been resized.
const REFRESH: Duration = Duration::from_millis(250);
/// What terminals send for F1 to F6, and for Alt with 1 to 6.
const KEY_SEQUENCES: [&[&[u8]]; 6] = [
    &[b"\x1b1", b"\x1bOP", b"\x1b[11~", b"\x1b[[A"],
    &[b"\x1b2", b"\x1bOQ", b"\x1b[12~", b"\x1b[[B"],
    &[b"\x1b3", b"\x1bOR", b"\x1b[13~", b"\x1b[[C"],
    &[b"\x1b4", b"\x1bOS", b"\x1b[14~", b"\x1b[[D"],
    &[b"\x1b5", b"\x1b[15~", b"\x1b[[E"],
    &[b"\x1b6", b"\x1b[17~"],
];
/// Moves down a line, scrolling if need be, and stays in its column.
const INDEX: &str = "\x1bD";
const SCROLL_EVERYTHING: &str = "\x1b[r";

pub struct StatusLine {
    board: BoardModel,
    /// The terminal's height when its last line was set aside.
    rows: u16,
    drawn: Option<(Look, Instant)>,
}

impl StatusLine {
    /// A status line, if there is a terminal that can hold one.
    pub fn open(board: BoardModel) -> Option<Self> {
        let is_able =
            io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let is_large_enough = is_able && terminal::size().is_ok_and(|(_, rows)| rows > 2);
        is_large_enough.then(|| Self { board, rows: 0, drawn: None })
    }

    pub fn show(&mut self, look: Look) {
        if self.drawn.is_some_and(|(drawn, time)| drawn == look && time.elapsed() < REFRESH) {
            return;
        }
        self.drawn = Some((look, Instant::now()));
        let Ok((columns, rows @ 3..)) = terminal::size() else { return };
        // Whatever is below the cursor may be an old status line, and the cursor must be within what will scroll.
        let mut drawing = match std::mem::replace(&mut self.rows, rows) == rows {
            true => String::new(),
            false => format!("{}{INDEX}{}", Clear(ClearType::FromCursorDown), MoveUp(1)),
        };
        let (width, last) = (usize::from(columns.saturating_sub(1)), rows - 1);
        let text = format!("{:width$.width$}", self.text(look)).reverse();
        drawing += &format!("{SavePosition}\x1b[1;{last}r{}{text}{RestorePosition}", MoveTo(0, last));
        draw(&drawing);
    }

    fn text(&self, look: Look) -> String {
        let (board, keys) = (self.board, self.board.keys());
        let leds = look.row(board.leds(), ["○ ", "● ", "◐ "]);
        let buzzer = if board.has_buzzer() { format!(" buzzer {}  ", look.sound()) } else { " ".into() };
        format!(" LEDs {leds}{buzzer}K1-K{keys}: F1-F{keys} or Alt-1 to Alt-{keys}  Ctrl-] quits")
    }

    /// Takes the keystrokes that stand for the board's keys out of what was typed.
    pub fn take_keys(&self, typed: &mut Vec<u8>) -> Vec<Key> {
        let mut keys = Vec::new();
        for (key, sequences) in Key::ALL.into_iter().zip(KEY_SEQUENCES).take(self.board.keys()) {
            for sequence in sequences {
                while let Some(at) = typed.windows(sequence.len()).position(|window| window == *sequence) {
                    typed.drain(at..at + sequence.len());
                    keys.push(key);
                }
            }
        }
        keys
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if let Some(last) = self.rows.checked_sub(1) {
            let erase = Clear(ClearType::CurrentLine);
            draw(&format!("{SavePosition}{SCROLL_EVERYTHING}{}{erase}{RestorePosition}", MoveTo(0, last)));
        }
    }
}

fn draw(text: &str) {
    // Nothing more can be done for a terminal that has gone away.
    _ = io::stderr().write_all(text.as_bytes());
}
