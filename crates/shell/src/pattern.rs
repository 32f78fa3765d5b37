//! The regular expressions of `setexpr sub` and `gsub`.
//!
//! They have `^ $ . [] [^] () | * + ? *? +? \s \S \d`. The matcher walks the pattern's own text and backtracks, with
//! a limit on its steps and on its stack.

use core::cell::Cell;
use ufmt::{Formatter, uDisplay, uWrite};

/// The whole match, and `\1` to `\9`.
const GROUPS: usize = 10;
const STEP_LIMIT: u32 = 250_000;
const DEPTH_LIMIT: u32 = 100;

/// Why a pattern cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// A bracket has no partner, or a repeat has nothing to repeat.
    Malformed,
    /// Matching it takes too many steps or too much stack.
    TooHard,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::Malformed => "the pattern has a bracket without its partner, or a *, + or ? after nothing",
            Self::TooHard => "the pattern takes too much work to match; make it simpler",
        })
    }
}

/// Passes `text` to `put` with the first match replaced, or with `all` every match. Says whether there was one.
pub fn substitute(
    text: &str,
    pattern: &str,
    replacement: &str,
    all: bool,
    put: &mut dyn FnMut(&[u8]),
) -> Result<bool, Error> {
    let (text, pattern) = (text.as_bytes(), pattern.as_bytes());
    check(pattern)?;
    let matcher = Matcher { text, pattern, groups: Default::default(), steps: 0.into(), depth: 0.into() };
    let (mut copied, mut start, mut found) = (0, 0, false);
    while start <= text.len() && (all || !found) {
        let matched = matcher.group(0, pattern, start, &|_| true);
        if matcher.steps.get() > STEP_LIMIT {
            return Err(Error::TooHard);
        }
        let (_, end) = matcher.groups[0].get();
        // An empty match that touches the last one is no new match.
        if matched && !(found && end == copied) {
            put(&text[copied..start]);
            matcher.replace(replacement.as_bytes(), put);
            (copied, found) = (end, true);
        }
        start = copied.max(start + 1);
    }
    put(&text[copied..]);
    Ok(found)
}

/// Splits off a pattern's first token: an escape, a set in square brackets, or one byte.
fn token(pattern: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = match pattern {
        [b'\\', ..] => 2,
        [b'[', ..] => {
            let mut end = 1;
            while *pattern.get(end)? != b']' {
                end += if pattern[end] == b'\\' { 2 } else { 1 };
            }
            end + 1
        }
        _ => 1,
    };
    pattern.split_at_checked(length)
}

/// Each token, with the rest of the pattern after it.
fn tokens(pattern: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    core::iter::successors(token(pattern), |(_, rest)| token(rest))
}

fn check(pattern: &[u8]) -> Result<(), Error> {
    let (mut open, mut last, mut unread) = (0u32, &b"("[..], pattern);
    for (token, rest) in tokens(pattern) {
        match (last, token) {
            (_, b"(") => open += 1,
            (_, b")") => open = open.checked_sub(1).ok_or(Error::Malformed)?,
            (b"(" | b"|", b"?") | (b"(" | b"|" | b"*" | b"+" | b"?", b"*" | b"+") => {
                return Err(Error::Malformed);
            }
            _ => {}
        }
        (last, unread) = (token, rest);
    }
    if open == 0 && unread.is_empty() { Ok(()) } else { Err(Error::Malformed) }
}

/// What follows the next `mark` that is in no inner group, unless this group ends first.
fn after(pattern: &[u8], mark: u8) -> Option<&[u8]> {
    let mut open = 0u32;
    for (token, rest) in tokens(pattern) {
        match token {
            [byte] if *byte == mark && open == 0 => return Some(rest),
            b"(" => open += 1,
            b")" => open = open.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// Whether a token that stands for one byte stands for this one.
fn accepts(token: &[u8], byte: u8) -> bool {
    match *token {
        [b'.'] => true,
        [b'\\', b's'] => byte.is_ascii_whitespace(),
        [b'\\', b'S'] => !byte.is_ascii_whitespace(),
        [b'\\', b'd'] => byte.is_ascii_digit(),
        [b'[', b'^', ref set @ .., b']'] => !is_in(set, byte),
        [b'[', ref set @ .., b']'] => is_in(set, byte),
        _ => token.last() == Some(&byte),
    }
}

fn is_in(mut set: &[u8], byte: u8) -> bool {
    loop {
        let (found, length) = match *set {
            [] => return false,
            [b'\\', _, ..] => (accepts(&set[..2], byte), 2),
            [first, b'-', last, ..] => ((first..=last).contains(&byte), 3),
            [only, ..] => (only == byte, 1),
        };
        if found {
            return true;
        }
        set = &set[length..];
    }
}

/// Says whether all that is left of the pattern matches from a place in the text.
type Then<'a> = &'a dyn Fn(usize) -> bool;

#[derive(Clone, Copy)]
struct Repeat {
    least: usize,
    most: usize,
    lazy: bool,
}

struct Matcher<'a> {
    text: &'a [u8],
    pattern: &'a [u8],
    groups: [Cell<(usize, usize)>; GROUPS],
    steps: Cell<u32>,
    depth: Cell<u32>,
}

impl Matcher<'_> {
    /// Matches any branch of the group whose inside starts `pattern`, and notes what it took.
    fn group(&self, number: usize, pattern: &[u8], at: usize, then: Then) -> bool {
        let unnumbered = Cell::default();
        let group = self.groups.get(number).unwrap_or(&unnumbered);
        let noted = |end| {
            let before = group.replace((at, end));
            let matched = then(end);
            if !matched {
                group.set(before);
            }
            matched
        };
        core::iter::successors(Some(pattern), |branch| after(branch, b'|'))
            .any(|branch| self.branch(branch, at, &noted))
    }

    fn branch(&self, pattern: &[u8], at: usize, then: Then) -> bool {
        let is_too_deep = self.depth.get() == DEPTH_LIMIT;
        self.steps.update(|steps| steps.saturating_add(if is_too_deep { u32::MAX } else { 1 }));
        if self.steps.get() > STEP_LIMIT {
            return false;
        }
        self.depth.update(|depth| depth + 1);
        let matched = self.first_of(pattern, at, then);
        self.depth.update(|depth| depth - 1);
        matched
    }

    /// Matches the first token or group of a branch as often as it asks, and then the rest.
    fn first_of(&self, pattern: &[u8], at: usize, then: Then) -> bool {
        let (first, inside) = match token(pattern) {
            None | Some((b"|" | b")", _)) => return then(at),
            Some((b"^", rest)) => return at == 0 && self.branch(rest, at, then),
            Some((b"$", rest)) => return at == self.text.len() && self.branch(rest, at, then),
            Some(split) => split,
        };
        let rest = if first == b"(" { after(inside, b')').unwrap_or_default() } else { inside };
        let (least, most, rest) = match rest {
            [b'*', rest @ ..] => (0, usize::MAX, rest),
            [b'+', rest @ ..] => (1, usize::MAX, rest),
            [b'?', rest @ ..] => (0, 1, rest),
            _ => (1, 1, rest),
        };
        let repeat = Repeat { least, most, lazy: rest.starts_with(b"?") };
        let then = &|end| self.branch(&rest[usize::from(repeat.lazy)..], end, then);
        if first == b"(" {
            return self.repeat_group(inside, repeat, at, then);
        }
        let count = self.text[at..].iter().take(most).take_while(|&&byte| accepts(first, byte)).count();
        self.steps.update(|steps| steps.saturating_add(count as u32));
        let mut ends = at + least..=at + count;
        if repeat.lazy { ends.any(then) } else { ends.rev().any(then) }
    }

    fn repeat_group(&self, inside: &[u8], repeat: Repeat, at: usize, then: Then) -> bool {
        let number =
            tokens(self.pattern).filter(|(token, rest)| *token == b"(" && rest.len() >= inside.len());
        let number = number.count();
        let stop = || repeat.least == 0 && then(at);
        let again = || {
            let fewer = Repeat { least: 0, most: repeat.most.saturating_sub(1), ..repeat };
            let next = |end| if end == at { then(end) } else { self.repeat_group(inside, fewer, end, then) };
            repeat.most > 0 && self.group(number, inside, at, &next)
        };
        (repeat.lazy && stop()) || again() || (!repeat.lazy && stop())
    }

    /// Passes on `replacement` with the groups put in, and forgets them.
    fn replace(&self, mut replacement: &[u8], put: &mut dyn FnMut(&[u8])) {
        loop {
            replacement = match replacement {
                [] => break,
                // U-Boot's quotes take one backslash away, so scripts for it double them.
                [b'\\', digit @ b'0'..=b'9', rest @ ..] | [b'\\', b'\\', digit @ b'0'..=b'9', rest @ ..] => {
                    let (start, end) = self.groups[usize::from(digit - b'0')].get();
                    put(&self.text[start..end]);
                    rest
                }
                [byte, rest @ ..] => {
                    put(&[*byte]);
                    rest
                }
            };
        }
        self.groups.iter().for_each(|group| group.set((0, 0)));
    }
}
