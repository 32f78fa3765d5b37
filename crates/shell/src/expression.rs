//! What `test`, `itest` and `setexpr` work out.

use core::cmp::Ordering;
use ufmt::{Formatter, uDisplay, uWrite};

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// `test` was given words that are none of its forms.
    Malformed,
    /// The operator is not one that the command has.
    UnknownOperator,
    /// The divisor is zero.
    DivisionByZero,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::Malformed => "that is none of the forms in help test; put \"\" around variables",
            Self::UnknownOperator => "that is not an operator of this command; its help lists them",
            Self::DivisionByZero => "division by zero",
        })
    }
}

/// Whether two values that are in this `order` satisfy `operator`.
pub fn compare(operator: &str, order: Ordering) -> Result<bool, Error> {
    Ok(match operator {
        "-eq" | "=" | "==" => order.is_eq(),
        "-ne" | "!=" | "<>" => order.is_ne(),
        "-lt" | "<" => order.is_lt(),
        "-le" | "<=" => order.is_le(),
        "-gt" | ">" => order.is_gt(),
        "-ge" | ">=" => order.is_ge(),
        _ => return Err(Error::UnknownOperator),
    })
}

/// One step of unsigned arithmetic, which wraps at 32 bits.
pub fn calculate(left: u32, operator: &str, right: u32) -> Result<u32, Error> {
    Ok(match operator {
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right).ok_or(Error::DivisionByZero)?,
        "%" => left.checked_rem(right).ok_or(Error::DivisionByZero)?,
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        _ => return Err(Error::UnknownOperator),
    })
}

/// The answer of `test`. As in U-Boot, `-a` and `-o` go from left to right, and one word alone is false.
///
/// `exists` is given the interface, the device and the file that follow `-e`.
pub fn test(mut words: &[&str], exists: &mut dyn FnMut([&str; 3]) -> bool) -> Result<bool, Error> {
    if words.len() < 2 {
        return Ok(false);
    }
    let (mut answer, mut either) = (true, false);
    loop {
        let holds = term(&mut words, exists)?;
        answer = if either { answer || holds } else { answer && holds };
        (either, words) = match words {
            [] => return Ok(answer),
            [link @ ("-a" | "-o"), rest @ ..] => (*link == "-o", rest),
            _ => return Err(Error::Malformed),
        };
    }
}

/// Takes one comparison off the front of `words`. An unset variable without quotes leaves no word at all, so a
/// value that is missing counts as empty.
fn term(words: &mut &[&str], exists: &mut dyn FnMut([&str; 3]) -> bool) -> Result<bool, Error> {
    let is_operator = |word: &str| compare(word, Ordering::Equal).is_ok();
    let mut negated = false;
    let holds = loop {
        match **words {
            [left, operator, ref rest @ ..] if is_operator(operator) => {
                *words = rest;
                break relation(left, operator, operand(words))?;
            }
            ["!", ref rest @ ..] => (negated, *words) = (!negated, rest),
            [operator @ ("-z" | "-n"), ref rest @ ..] => {
                *words = rest;
                break operand(words).is_empty() == (operator == "-z");
            }
            ["-e", interface, device, file, ref rest @ ..] => {
                *words = rest;
                break exists([interface, device, file]);
            }
            [operator, ref rest @ ..] if is_operator(operator) => {
                *words = rest;
                break relation("", operator, operand(words))?;
            }
            _ => return Err(Error::Malformed),
        }
    };
    Ok(holds != negated)
}

fn operand<'a>(words: &mut &[&'a str]) -> &'a str {
    match **words {
        ["-a" | "-o", next, ..] if !matches!(next, "-a" | "-o") => "",
        _ => words.split_off_first().copied().unwrap_or_default(),
    }
}

fn relation(left: &str, operator: &str, right: &str) -> Result<bool, Error> {
    let is_numeric = operator.starts_with('-');
    compare(operator, if is_numeric { integer(left).cmp(&integer(right)) } else { left.cmp(right) })
}

/// The number that `text` begins with, in C's notation, or 0. Scripts rely on this leniency: `test $filesize -gt 0`
/// is true of `38c00`.
fn integer(text: &str) -> i32 {
    let magnitude = text.strip_prefix('-');
    let (radix, digits) = match magnitude.unwrap_or(text).as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', digits @ ..] => (8, digits),
        digits => (10, digits),
    };
    let digits = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
    let value = digits.fold(0u32, |value, digit| value.wrapping_mul(radix).wrapping_add(digit)).cast_signed();
    if magnitude.is_some() { value.wrapping_neg() } else { value }
}
