//! The language: U-Boot's, except that a failure which no `||` handles ends the script.
//!
//! A variable's value is split into words unless it is in double quotes, but it is never read as
//! syntax: a `;` or a quote inside a value stays text.

use super::{Error, Words};

/// Looks up a variable by name.
pub type Variables<'a, 'v> = &'a dyn Fn(&str) -> Option<&'v str>;

/// What stands between two commands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `;`, a line end, or either end of the script.
    Then,
    /// `&&`
    And,
    /// `||`
    Or,
}

/// Text that is being run, one command at a time.
#[derive(Clone)]
pub struct Script<'a> {
    rest: &'a [u8],
    /// What stands before the next command.
    link: Link,
}

impl<'a> Script<'a> {
    /// Checks all of `text`, so that no part of a malformed script runs. `words` is scratch space.
    pub fn new(text: &'a str, words: &mut Words) -> Result<Self, Error> {
        let script = Self { rest: text.as_bytes(), link: Link::Then };
        let mut trial = script.clone();
        while !trial.ended() {
            trial.read_command(None, words)?;
        }
        Ok(script)
    }

    /// Puts the next command to run into `words`, given whether the last one `succeeded`.
    /// Returns false at the end.
    pub fn next(&mut self, succeeded: bool, variables: Variables, words: &mut Words) -> Result<bool, Error> {
        while !self.ended() {
            if self.link == Link::Then && !succeeded {
                break;
            }
            let wanted = succeeded != (self.link == Link::Or);
            self.read_command(wanted.then_some(variables), words)?;
            if wanted && words.count() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn ended(&self) -> bool {
        self.rest.is_empty() && self.link == Link::Then
    }

    /// Reads up to and including the next link. Without `variables` it only checks the syntax.
    fn read_command(&mut self, variables: Option<Variables>, words: &mut Words) -> Result<(), Error> {
        words.clear();
        let mut blank = true;
        let mut in_word = false;
        let link = loop {
            self.rest = match self.rest {
                [] => break Link::Then,
                // As in other shells, a line may end after `&&` or `||`.
                [b'\r' | b'\n', rest @ ..] if blank => rest,
                [b';' | b'\r' | b'\n', rest @ ..] => break self.skip_to(rest, Link::Then),
                [b'&', b'&', rest @ ..] => break self.skip_to(rest, Link::And),
                [b'|', b'|', rest @ ..] => break self.skip_to(rest, Link::Or),
                // The last two come with pasted text: a byte-order mark and a no-break space.
                [b' ' | b'\t', rest @ ..] | [0xEF, 0xBB, 0xBF, rest @ ..] | [0xC2, 0xA0, rest @ ..] => {
                    in_word = false;
                    words.end_word()?;
                    rest
                }
                [b'#', ..] if !in_word => split_while(self.rest, |byte| !matches!(byte, b'\r' | b'\n')).1,
                _ => {
                    (blank, in_word) = (false, true);
                    self.read_piece(variables, words)?;
                    continue;
                }
            };
        };
        if blank && (self.link != Link::Then || link != Link::Then) {
            return Err(Error::MissingCommand);
        }
        self.link = link;
        words.end_word()
    }

    fn skip_to<T>(&mut self, rest: &'a [u8], result: T) -> T {
        self.rest = rest;
        result
    }

    /// Reads part of a word: a character, an escape, a variable or a quotation.
    fn read_piece(&mut self, variables: Option<Variables>, words: &mut Words) -> Result<(), Error> {
        let mut quote = None;
        loop {
            match (self.rest, quote) {
                ([], _) => return Err(Error::Unclosed(quote.unwrap_or_default())),
                ([mark @ (b'\'' | b'"'), rest @ ..], None) => {
                    words.begin_word();
                    quote = self.skip_to(rest, Some(*mark));
                }
                ([byte, rest @ ..], Some(mark)) if *byte == mark => quote = self.skip_to(rest, None),
                ([b'$', rest @ ..], None | Some(b'"')) => {
                    self.rest = rest;
                    self.expand(variables, quote.is_some(), words)?;
                }
                ([b'\\', byte, rest @ ..], None | Some(b'"')) | ([byte, rest @ ..], _) => {
                    words.push(self.skip_to(rest, *byte))?;
                }
            }
            if quote.is_none() {
                return Ok(());
            }
        }
    }

    /// Reads what follows a `$`: `(name)`, `{name}` or a bare name.
    fn expand(&mut self, variables: Option<Variables>, quoted: bool, words: &mut Words) -> Result<(), Error> {
        let (name, rest) = match self.rest {
            [opener @ (b'(' | b'{'), inside @ ..] => {
                let closer = if *opener == b'(' { b')' } else { b'}' };
                match split_while(inside, |byte| byte != closer && byte > b' ') {
                    (name, [byte, rest @ ..]) if *byte == closer => (name, rest),
                    _ => return Err(Error::Unclosed(closer)),
                }
            }
            bare => match split_while(bare, |byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                ([], _) => return words.push(b'$'),
                found => found,
            },
        };
        self.rest = rest;
        let Some(variables) = variables else { return Ok(()) };
        for byte in str::from_utf8(name).ok().and_then(variables).unwrap_or_default().bytes() {
            if byte.is_ascii_whitespace() && !quoted { words.end_word()? } else { words.push(byte)? }
        }
        Ok(())
    }
}

fn split_while(text: &[u8], keep: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| !keep(byte)).unwrap_or(text.len()))
}
