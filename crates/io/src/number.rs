//! Numbers as users type them.

/// A hexadecimal number, with or without `0x`. `None` if it is anything else or exceeds 32 bits.
pub fn hex(text: &str) -> Option<u32> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', rest @ ..] => digits(rest, 16),
        all => digits(all, 16),
    }
}

/// A decimal number. `None` if it is anything else or exceeds 32 bits.
pub fn decimal(text: &str) -> Option<u32> {
    digits(text.as_bytes(), 10)
}

/// Decimal seconds with up to three places, such as `2` or `0.25`, in milliseconds.
pub fn milliseconds(seconds: &str) -> Option<u32> {
    let mut parts = seconds.as_bytes().splitn(2, |&byte| byte == b'.');
    let whole = digits(parts.next()?, 10)?.checked_mul(1000)?;
    let Some(fraction) = parts.next() else { return Some(whole) };
    let scale = [0, 100, 10, 1].get(fraction.len())?;
    whole.checked_add(digits(fraction, 10)? * scale)
}

/// A number that is nothing but digits of `radix`. `None` if it is anything else or exceeds 32 bits.
pub fn digits(text: &[u8], radix: u32) -> Option<u32> {
    text.first()?;
    text.iter().try_fold(0u32, |value, &digit| {
        value.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?)
    })
}

/// Fills `octets` from as many numbers of one byte each, such as those of an IP or an Ethernet address.
pub fn octets(text: &str, separator: u8, radix: u32, octets: &mut [u8]) -> Option<()> {
    let mut parts = text.as_bytes().trim_ascii().split(|&byte| byte == separator);
    for octet in octets {
        for &digit in parts.next().filter(|part| !part.is_empty())? {
            *octet = u8::try_from(u32::from(*octet) * radix + char::from(digit).to_digit(radix)?).ok()?;
        }
    }
    parts.next().is_none().then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_takes_an_optional_prefix_and_either_case() {
        for text in ["30007fc0", "0x30007FC0", "0X0030007fC0"] {
            assert_eq!(hex(text), Some(0x3000_7FC0));
        }
        assert_eq!(hex("ffffffff"), Some(u32::MAX));
    }

    #[test]
    fn a_number_with_anything_else_in_it_is_refused() {
        for text in ["", "0x", "100000000", "12g", "-1", "+1", "1 ", "kernel", "0x0x1"] {
            assert_eq!(hex(text), None, "{text}");
        }
        for text in ["", "4294967296", "1f", "0x10"] {
            assert_eq!(decimal(text), None, "{text}");
        }
    }

    #[test]
    fn seconds_have_up_to_three_places() {
        let cases = [("2", 2000), ("0.25", 250), ("1.5", 1500), ("0.001", 1)];
        for (text, expected) in cases {
            assert_eq!(milliseconds(text), Some(expected));
        }
        for text in ["1.", ".5", "0.0001", "4294968", "1.2.3"] {
            assert_eq!(milliseconds(text), None, "{text}");
        }
    }
}
