//! From the install file as an editor saved it to names and values.

use super::{Error, Fault, MAX_LEN};
use alloc::string::String;
use alloc::vec::Vec;

/// The quotes that a word processor makes of `"` and of `'`.
const DOUBLE_QUOTES: [char; 4] = ['"', '\u{201c}', '\u{201d}', '\u{201e}'];
const SINGLE_QUOTES: [char; 4] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}'];
/// Text copied from a web page has these.
const NO_BREAK_SPACE: [u8; 2] = [0xc2, 0xa0];

/// A line with a name and a value.
pub struct Line<'a> {
    /// From 1.
    pub number: u32,
    /// Whether it is under `[settings]`.
    pub is_setting: bool,
    pub name: &'a [u8],
    /// Everything after the `=`. It is decoded only if it counts, since the factory writes a Chinese code page.
    rest: &'a [u8],
}

/// The file as UTF-8, from any encoding that Notepad offers.
pub fn decode(file: &[u8]) -> Result<Vec<u8>, Error> {
    let utf16 = |pairs: &[u8], unit: fn([u8; 2]) -> u16| {
        crate::from_utf16(&mut pairs.as_chunks().0.iter().copied().map(unit)).into_bytes()
    };
    let mut text = match file {
        _ if file.len() > MAX_LEN => return Err(Error::TooLong),
        [0xff, 0xfe, pairs @ ..] => utf16(pairs, u16::from_le_bytes),
        [0xfe, 0xff, pairs @ ..] => utf16(pairs, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, bytes @ ..] | bytes => bytes.to_vec(),
    };
    while let Some(at) = text.windows(2).position(|pair| pair == NO_BREAK_SPACE) {
        text.remove(at);
        text[at] = b' ';
    }
    Ok(text)
}

/// The lines that are neither blank, comments nor headings.
pub fn split(mut text: &[u8]) -> Result<Vec<Line<'_>>, Error> {
    let (mut lines, mut number, mut is_setting) = (Vec::new(), 0, false);
    while !text.is_empty() {
        let (line, end) =
            text.split_at(text.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(text.len()));
        text = match end {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest => rest,
        };
        number += 1;
        let line = line.trim_ascii();
        let split_at = |mark| {
            line.iter().position(|&byte| byte == mark).map(|at| (line[..at].trim_ascii(), &line[at + 1..]))
        };
        match (line, split_at(b']'), split_at(b'=')) {
            ([] | [b'#' | b';', ..], ..) => {}
            (_, Some(([b'[', heading @ ..], _)), _) => {
                is_setting = heading.trim_ascii().eq_ignore_ascii_case(b"settings")
            }
            // Anything else in front would make `// kernel = old` count as a key.
            ([first, ..], _, Some((name, rest))) if first.is_ascii_alphabetic() => {
                lines.push(Line { number, is_setting, name, rest });
            }
            _ => return Err(Error::Line(number, Fault::Key)),
        }
    }
    Ok(lines)
}

impl Line<'_> {
    /// The name in small letters and without punctuation.
    pub fn key(&self) -> Vec<u8> {
        self.name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
    }

    /// The value, without the quotes around it and the comment after it. A comment starts with a blank and `#` or
    /// `;`. In a value that `may_be_a_script`, the `;` could as well part two commands, so it needs quotes there.
    pub fn value(&self, may_be_a_script: bool) -> Result<&str, Fault> {
        // A comment need not be UTF-8, so the text is taken as far as it is.
        let valid = self.rest.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let first = valid.trim_ascii_start().chars().next().unwrap_or_default();
        let around = [&DOUBLE_QUOTES, &SINGLE_QUOTES].into_iter().find(|quotes| quotes.contains(&first));
        let quotes = around.unwrap_or(&DOUBLE_QUOTES);

        let (mut quoted, mut after_blank) = (false, false);
        let comment = valid.char_indices().find(|&(_, letter)| {
            quoted ^= quotes.contains(&letter);
            core::mem::replace(&mut after_blank, matches!(letter, ' ' | '\t'))
                && !quoted
                && matches!(letter, '#' | ';')
        });
        let value = match comment {
            Some((_, ';')) if may_be_a_script && around.is_none() => return Err(Fault::Semicolon),
            Some((at, _)) => valid[..at].trim_ascii(),
            None if valid.len() == self.rest.len() => valid.trim_ascii(),
            None => return Err(Fault::Encoding),
        };
        if value.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(Fault::Encoding);
        }
        let mut letters = value.chars();
        match around.map(|_| (letters.next(), letters.next_back())) {
            None => Ok(value),
            Some((_, Some(last))) if quotes.contains(&last) => Ok(letters.as_str()),
            Some(_) => Err(Fault::Quote),
        }
    }
}

/// `value` with straight quotes for curly ones, which neither Linux nor a script would take for quotes.
pub fn straightened(value: &str) -> String {
    let straight = |letter| {
        [DOUBLE_QUOTES, SINGLE_QUOTES].iter().find(|all| all.contains(&letter)).map_or(letter, |all| all[0])
    };
    value.chars().map(straight).collect()
}
