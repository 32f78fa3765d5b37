//! Words, quotes and variables.
//!
//! A variable's value is split into words unless it is in double quotes, but it is never read as syntax: a `;`,
//! a quote or an `if` inside a value stays text.

use crate::{Error, Words};

/// Looks up a variable by name.
pub type Variables<'a, 'v> = &'a dyn Fn(&str) -> Option<&'v str>;

/// The words that are syntax where a command would begin.
const KEYWORDS: [&str; 10] = ["if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done"];

/// The text that is still to be read. A copy marks a place to come back to.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Skips `text`, if that is what comes next.
    pub fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    /// Skips what separates words, and a comment.
    pub fn skip_blanks(&mut self) {
        while self.skip_blank() {}
        if self.take("#") {
            self.take_while(|byte| !is_line_end(byte));
        }
    }

    /// Skips blanks and line ends.
    pub fn skip_lines(&mut self) {
        self.skip_blanks();
        while !self.take_while(is_line_end).is_empty() {
            self.skip_blanks();
        }
    }

    /// Skips all that separates commands that do not depend on one another.
    pub fn skip_separators(&mut self) {
        self.skip_lines();
        while self.take(";") {
            self.skip_lines();
        }
    }

    fn skip_blank(&mut self) -> bool {
        match self.rest {
            // The last two come with pasted text: a byte-order mark and a no-break space.
            [b' ' | b'\t', rest @ ..] | [0xEF, 0xBB, 0xBF, rest @ ..] | [0xC2, 0xA0, rest @ ..] => {
                self.rest = rest
            }
            _ => return false,
        }
        true
    }

    /// Skips a backslash that ends a line, which joins that line to the next.
    fn skip_join(&mut self) -> bool {
        match self.rest {
            [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', b'\r' | b'\n', rest @ ..] => self.rest = rest,
            _ => return false,
        }
        true
    }

    /// Whether the command has no more words.
    pub fn at_command_end(&self) -> bool {
        matches!(self.rest, [] | [b';' | b'\r' | b'\n', ..] | [b'&', b'&', ..] | [b'|', b'|', ..])
    }

    fn at_word_end(mut self) -> bool {
        self.at_command_end() || self.skip_blank()
    }

    /// Skips `word` if it comes next, whole and without quotes.
    pub fn take_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.take(word) && ahead.at_word_end();
        if found {
            *self = ahead;
        }
        found
    }

    /// Skips a keyword, if one comes next.
    pub fn take_keyword(&mut self) -> Option<&'static str> {
        KEYWORDS.into_iter().find(|keyword| self.take_word(keyword))
    }

    /// Skips the name of a variable, which is empty if none comes next.
    pub fn take_name(&mut self) -> &'a str {
        str::from_utf8(self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')).unwrap_or("")
    }

    #[inline(never)]
    fn take_while(&mut self, keep: fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| keep(byte)).count());
        taken
    }

    /// Reads the rest of a command.
    pub fn read_words(&mut self, variables: Variables, words: &mut Words) -> Result<(), Error> {
        loop {
            self.skip_blanks();
            if self.at_command_end() {
                return Ok(());
            }
            if !self.skip_join() {
                let before = words.count();
                self.read_word(variables, true, words)?;
                words.lacks_one |= words.count() == before;
            }
        }
    }

    /// Reads what is written as one word. With `split`, a variable outside quotes can make several of it.
    pub fn read_word(&mut self, variables: Variables, split: bool, words: &mut Words) -> Result<(), Error> {
        let mut quote = None;
        while quote.is_some() || !self.at_word_end() {
            if quote != Some(b'\'') && self.skip_join() {
                continue;
            }
            self.rest = match (self.rest, quote) {
                ([], Some(b'"')) => return Err(Error::Unfinished("a closing \"")),
                ([], _) => return Err(Error::Unfinished("a closing '")),
                ([b'\\'], None) => return Err(Error::Unfinished("the line after \\")),
                ([mark @ (b'\'' | b'"'), rest @ ..], None) => {
                    words.begin_word();
                    quote = Some(*mark);
                    rest
                }
                ([byte, rest @ ..], Some(mark)) if *byte == mark => {
                    quote = None;
                    rest
                }
                ([b'$', rest @ ..], None | Some(b'"')) => {
                    self.rest = rest;
                    for &byte in self.read_variable(variables)? {
                        let is_gap = byte.is_ascii_whitespace() && split && quote.is_none();
                        if is_gap { words.end_word()? } else { words.push(byte)? }
                    }
                    self.rest
                }
                // A line end in quotes is the same however the file was saved.
                ([b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..], _) => words.push(b'\n').map(|()| rest)?,
                ([b'\\', byte, rest @ ..], None)
                | ([b'\\', byte @ (b'$' | b'"' | b'\'' | b';' | b'\\'), rest @ ..], Some(b'"'))
                | ([byte, rest @ ..], _) => words.push(*byte).map(|()| rest)?,
            };
        }
        words.end_word()
    }

    /// Reads what follows a `$`, and gives the text that it stands for.
    fn read_variable<'r, 'v: 'r>(&mut self, variables: Variables<'_, 'v>) -> Result<&'r [u8], Error>
    where
        'a: 'r,
    {
        let value = |name| str::from_utf8(name).ok().and_then(variables).map(str::as_bytes);
        let (inside, closer, missing) = if self.take("{") {
            (self.take_while(|byte| byte != b'}' && !is_line_end(byte)), "}", "a closing }")
        } else if self.take("(") {
            (self.take_while(|byte| byte != b')' && !is_line_end(byte)), ")", "a closing )")
        } else {
            let name = if self.take("?") { "?" } else { self.take_name() };
            return Ok(if name.is_empty() { b"$" } else { value(name.as_bytes()).unwrap_or_default() });
        };
        let operator = inside.windows(2).position(|pair| matches!(pair, b":-" | b":+" | b":="));
        let (name, choice) = inside.split_at(operator.unwrap_or(inside.len()));
        if !self.take(closer) || name.iter().any(|&byte| byte <= b' ') {
            return Err(Error::Missing(missing));
        }
        match (choice, value(name)) {
            ([_, b'+' | b'=', ..], _) => Err(Error::Missing("the - of ${NAME:-TEXT}")),
            ([_, _, default @ ..], None) => Ok(default),
            (_, value) => Ok(value.unwrap_or_default()),
        }
    }
}

impl Words {
    /// The words of the first command in `text`, with no variable set.
    pub fn of(text: &str) -> Result<Self, Error> {
        let mut words = Self::default();
        Reader { rest: text.as_bytes() }.read_words(&|_| None, &mut words).map(|()| words)
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}
