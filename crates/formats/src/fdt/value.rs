//! A property's value in the notation of a source file: `<1 0x20>`, `[01 ab]` or `"one", "two"`.

use super::Error;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Passes to `put` the bytes that the words of a command stand for. Words without brackets are strings.
pub fn parse<'a>(words: impl Iterator<Item = &'a str>, put: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
    let mut words = words.map(str::as_bytes).peekable();
    let closer = match words.peek() {
        Some([b'<', ..]) => b'>',
        Some([b'[', ..]) => b']',
        _ => {
            words.for_each(|word| [word, &[0]].into_iter().for_each(&mut *put));
            return Ok(());
        }
    };
    let mut inside = words.next().map(|first| &first[1..]);
    while let Some(mut word) = inside {
        inside = words.next();
        if inside.is_none() {
            word = word.strip_suffix(&[closer]).ok_or(Error::BadValue)?;
        }
        for number in word.split(u8::is_ascii_whitespace).filter(|number| !number.is_empty()) {
            match (closer, number) {
                (b'>', [b'0', b'x' | b'X', digits @ ..]) => put(&value_of(digits, 16)?.to_be_bytes()),
                (b'>', [b'0', ..]) => put(&value_of(number, 8)?.to_be_bytes()),
                (b'>', _) => put(&value_of(number, 10)?.to_be_bytes()),
                (_, [b'0', b'x' | b'X', digits @ ..] | digits) => {
                    for pair in digits.rchunks(2).rev() {
                        put(&[value_of(pair, 16)? as u8]);
                    }
                }
            }
        }
    }
    Ok(())
}

fn value_of(digits: &[u8], radix: u32) -> Result<u32, Error> {
    stepstone_io::number::digits(digits, radix).ok_or(Error::BadValue)
}

/// The strings that a value holds, if it looks like text. A tree does not record what its values are.
pub fn strings(value: &[u8]) -> Option<impl Iterator<Item = &str>> {
    let text = value.strip_suffix(&[0])?;
    let pieces = || text.split(|&byte| byte == 0);
    let is_printable = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_text =
        text.is_empty() || pieces().all(|piece| !piece.is_empty() && piece.iter().all(is_printable));
    is_text.then(|| pieces().filter_map(|piece| str::from_utf8(piece).ok()))
}

/// Shows a value that is not empty.
pub struct Notation<'a>(pub &'a [u8]);

impl uDisplay for Notation<'_> {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let before = |index, first, others| if index == 0 { first } else { others };
        if let Some(strings) = strings(self.0) {
            for (index, string) in strings.enumerate() {
                uwrite!(f, "{}\"{}\"", before(index, "", ", "), string)?;
            }
            Ok(())
        } else if let (cells, []) = self.0.as_chunks() {
            for (index, cell) in cells.iter().enumerate() {
                uwrite!(f, "{}0x{:08x}", before(index, "<", " "), u32::from_be_bytes(*cell))?;
            }
            f.write_str(">")
        } else {
            for (index, byte) in self.0.iter().enumerate() {
                uwrite!(f, "{}{:02x}", before(index, "[", " "), u32::from(*byte))?;
            }
            f.write_str("]")
        }
    }
}
