//! Line editing with history and completion.
//!
//! The screen is updated with nothing but backspaces and spaces, which every terminal understands.

use super::history::History;
use super::{Error, TEXT_LIMIT};
use heapless::Vec;

/// Where the editor shows its work.
pub trait Terminal {
    /// Shows bytes. A line feed starts a new line.
    fn show(&mut self, bytes: &[u8]);
}

/// Offers each word that may follow the given start of a line, by calling its second argument.
pub type Completions<'a> = &'a dyn Fn(&[u8], &mut dyn FnMut(&str));

/// A finished line, or why it cannot be used. Ctrl-C finishes with an empty one.
pub type Line<'a> = Result<&'a str, Error>;

const fn control(letter: u8) -> u8 {
    letter & 0x1F
}

const HOME: u8 = control(b'A');
const LEFT: u8 = control(b'B');
const CANCEL: u8 = control(b'C');
const DELETE: u8 = control(b'D');
const END: u8 = control(b'E');
const RIGHT: u8 = control(b'F');
const BACKSPACE: u8 = control(b'H');
const ERASE_TO_END: u8 = control(b'K');
const NEWER: u8 = control(b'N');
const OLDER: u8 = control(b'P');
const ERASE_LINE: u8 = control(b'U');
const ERASE_WORD: u8 = control(b'W');
const ESCAPE: u8 = 0x1B;
const RUBOUT: u8 = 0x7F;

/// How much of a key's escape sequence has arrived.
#[derive(Clone, Copy, Default)]
enum Sequence {
    #[default]
    None,
    Escape,
    /// `ESC [` or `ESC O`, and the number since.
    Number(u8),
}

/// Collects keys into lines.
#[derive(Default)]
pub struct Editor {
    prompt: &'static str,
    line: Vec<u8, TEXT_LIMIT>,
    cursor: usize,
    /// Keys were dropped, so the line is not what was meant and must not run.
    overflowed: bool,
    sequence: Sequence,
    history: History,
    /// Which line of the history is shown; 0 is a new one.
    age: usize,
}

impl Editor {
    /// Shows `prompt` and starts an empty line.
    #[inline(always)]
    pub fn begin(&mut self, prompt: &'static str, terminal: &mut dyn Terminal) {
        self.line.clear();
        (self.prompt, self.cursor, self.overflowed, self.age) = (prompt, 0, false, 0);
        terminal.show(prompt.as_bytes());
    }

    /// Takes one byte from the keyboard, with line ends as line feeds. Returns the line once it is finished.
    pub fn key(&mut self, byte: u8, terminal: &mut dyn Terminal) -> Option<Line<'_>> {
        let (cursor, end) = (self.cursor, self.line.len());
        match self.decode(byte)? {
            b'\n' => return Some(self.finish(terminal)),
            CANCEL => {
                self.move_to(end, terminal);
                terminal.show(b"^C\n");
                return Some(Ok(""));
            }
            HOME => self.move_to(0, terminal),
            END => self.move_to(end, terminal),
            LEFT => self.move_to(self.previous(), terminal),
            RIGHT => self.move_to(self.following(), terminal),
            BACKSPACE | RUBOUT => self.erase(self.previous(), cursor, terminal),
            DELETE => self.erase(cursor, self.following(), terminal),
            ERASE_TO_END => self.erase(cursor, end, terminal),
            ERASE_LINE => self.erase(0, end, terminal),
            ERASE_WORD => self.erase(word_start(self.before().trim_ascii_end()), cursor, terminal),
            OLDER => self.recall(self.age + 1, terminal),
            NEWER => self.recall(self.age.wrapping_sub(1), terminal),
            b'\t' => self.insert(b" ", terminal),
            byte @ b' '.. => self.insert(&[byte], terminal),
            _ => {}
        }
        None
    }

    /// Completes the word before the cursor as far as it is certain, or lists what it could become.
    /// With `only_whole`, it does nothing and returns false unless exactly one word fits.
    pub fn complete(
        &mut self,
        completions: Completions,
        only_whole: bool,
        terminal: &mut dyn Terminal,
    ) -> bool {
        let (context, word) = self.before().split_at(word_start(self.before()));
        let each_match = |visit: &mut dyn FnMut(&[u8])| {
            completions(context, &mut |name| {
                if name.as_bytes().starts_with(word) {
                    visit(name.as_bytes());
                }
            });
        };
        // What all matches go on with, if each is followed by a space.
        let mut common: Vec<u8, 64> = Vec::new();
        let mut matches = 0;
        each_match(&mut |name| {
            let tail = name.iter().skip(word.len()).chain(b" ").copied();
            if matches == 0 {
                common.extend(tail.take(common.capacity()));
            } else {
                common.truncate(tail.zip(&common).take_while(|(a, b)| a == *b).count());
            }
            matches += 1;
        });
        if only_whole && matches != 1 {
            return false;
        }
        if matches > 1 && common.is_empty() {
            terminal.show(b"\n");
            each_match(&mut |name| {
                terminal.show(name);
                terminal.show(b"  ");
            });
            terminal.show(b"\n");
            terminal.show(self.prompt.as_bytes());
            terminal.show(self.before());
            self.show_rest(0, terminal);
        } else {
            self.insert(&common, terminal);
        }
        true
    }

    /// Turns the escape sequences of cursor keys into the control keys that do the same.
    fn decode(&mut self, byte: u8) -> Option<u8> {
        self.sequence = match (core::mem::take(&mut self.sequence), byte) {
            (_, ESCAPE) => Sequence::Escape,
            (Sequence::Escape, b'[' | b'O') => Sequence::Number(0),
            (Sequence::Number(number), b'0'..=b';') => {
                Sequence::Number(number.saturating_mul(10).saturating_add(byte - b'0'))
            }
            (Sequence::Number(number), b'<'..) => {
                return match (byte, number) {
                    (b'A', _) => Some(OLDER),
                    (b'B', _) => Some(NEWER),
                    (b'C', _) => Some(RIGHT),
                    (b'D', _) => Some(LEFT),
                    (b'H', _) | (b'~', 1 | 7) => Some(HOME),
                    (b'F', _) | (b'~', 4 | 8) => Some(END),
                    (b'~', 3) => Some(DELETE),
                    _ => None,
                };
            }
            _ => return Some(byte),
        };
        None
    }

    fn finish(&mut self, terminal: &mut dyn Terminal) -> Line<'_> {
        terminal.show(b"\n");
        if self.overflowed {
            return Err(Error::TooLong);
        }
        self.history.add(self.line.trim_ascii());
        str::from_utf8(&self.line).map_err(|_| Error::NotText)
    }

    fn before(&self) -> &[u8] {
        self.line.get(..self.cursor).unwrap_or_default()
    }

    fn after(&self) -> &[u8] {
        self.line.get(self.cursor..).unwrap_or_default()
    }

    /// Where the character before the cursor starts.
    fn previous(&self) -> usize {
        self.before().iter().rposition(starts_character).unwrap_or(0)
    }

    /// Where the character under the cursor ends.
    fn following(&self) -> usize {
        let length = self.after().iter().skip(1).position(starts_character);
        length.map_or(self.line.len(), |length| self.cursor + 1 + length)
    }

    fn move_to(&mut self, place: usize, terminal: &mut dyn Terminal) {
        terminal.show(self.line.get(self.cursor..place).unwrap_or_default());
        repeat(BACKSPACE, columns(self.line.get(place..self.cursor).unwrap_or_default()), terminal);
        self.cursor = place;
    }

    /// Draws the line from the cursor on, blanks `stale` more columns, and returns to the cursor.
    fn show_rest(&self, stale: usize, terminal: &mut dyn Terminal) {
        terminal.show(self.after());
        repeat(b' ', stale, terminal);
        repeat(BACKSPACE, columns(self.after()) + stale, terminal);
    }

    fn insert(&mut self, bytes: &[u8], terminal: &mut dyn Terminal) {
        for &byte in bytes {
            if self.line.insert(self.cursor, byte).is_err() {
                self.overflowed = true;
                return;
            }
            self.cursor += 1;
            terminal.show(&[byte]);
        }
        self.show_rest(0, terminal);
    }

    fn erase(&mut self, start: usize, end: usize, terminal: &mut dyn Terminal) {
        self.move_to(start, terminal);
        let stale = (start..end).filter(|_| starts_character(&self.line.remove(start))).count();
        self.overflowed &= !self.line.is_empty();
        self.show_rest(stale, terminal);
    }

    fn recall(&mut self, age: usize, terminal: &mut dyn Terminal) {
        if self.history.get(age).is_some() {
            self.erase(0, self.line.len(), terminal);
            self.line.extend(self.history.get(age).unwrap_or_default().iter().copied());
            self.move_to(self.line.len(), terminal);
            self.age = age;
        }
    }
}

/// False for the later bytes of a UTF-8 sequence.
fn starts_character(byte: &u8) -> bool {
    byte & 0xC0 != 0x80
}

fn columns(text: &[u8]) -> usize {
    text.iter().filter(|byte| starts_character(byte)).count()
}

fn word_start(text: &[u8]) -> usize {
    text.iter().rposition(|byte| matches!(byte, b' ' | b';')).map_or(0, |gap| gap + 1)
}

fn repeat(byte: u8, count: usize, terminal: &mut dyn Terminal) {
    (0..count).for_each(|_| terminal.show(&[byte]));
}
