//! The command line, as Linux reads it.

use crate::span::Span;

/// The kernel's own arguments. What follows a lone `--` is for init.
pub fn arguments(command_line: &str) -> impl Iterator<Item = &str> {
    command_line.split_ascii_whitespace().take_while(|&word| word != "--")
}

/// What follows `prefix` in an argument, without the quotes that it may have around it or around its value.
pub fn value<'a>(argument: &'a str, prefix: &str) -> Option<&'a str> {
    let unquote = |text: &'a str| text.strip_prefix('"').unwrap_or(text);
    let value = unquote(unquote(argument).strip_prefix(prefix)?);
    Some(value.strip_suffix('"').unwrap_or(value))
}

/// Where the RAM that Linux uses ends: sooner than `ram` does, if `mem=SIZE[@START]` says so.
pub fn visible_end(ram: Span, command_line: &str) -> u32 {
    let ends = arguments(command_line).filter_map(|argument| {
        let mut rest = value(argument, "mem=")?;
        let size = number(&mut rest)?;
        let start = rest.strip_prefix('@').and_then(|mut start| number(&mut start));
        Some(start.unwrap_or(ram.start).saturating_add(size))
    });
    ends.max().unwrap_or(ram.end).clamp(ram.start, ram.end)
}

/// Takes a number from the front of `rest`: decimal, `0x` hexadecimal or `0` octal, with an optional k, m or g.
/// One that does not fit comes out as `u32::MAX`, which nothing reaches.
pub fn number(rest: &mut &str) -> Option<u32> {
    let radix = match rest.as_bytes() {
        [b'0', b'x' | b'X', ..] => {
            *rest = rest.get(2..)?;
            16
        }
        [b'0', ..] => 8,
        _ => 10,
    };
    let mut value = None;
    while let Some(digit) = rest.bytes().next().and_then(|byte| char::from(byte).to_digit(radix)) {
        value = Some(value.unwrap_or(0u32).saturating_mul(radix).saturating_add(digit));
        *rest = rest.get(1..)?;
    }
    let shift = match rest.bytes().next().map(|byte| byte.to_ascii_lowercase()) {
        Some(b'k') => 10,
        Some(b'm') => 20,
        Some(b'g') => 30,
        _ => return value,
    };
    *rest = rest.get(1..)?;
    Some(value?.saturating_mul(1 << shift))
}
