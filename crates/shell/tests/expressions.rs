//! What `test` and `setexpr` work out. `make interop` compares more with U-Boot.

use stepstone_shell::expression::{self, Error};
use stepstone_shell::pattern;

fn test(text: &str) -> Result<bool, Error> {
    let words: Vec<_> = text.split(' ').map(|word| word.trim_matches('"')).collect();
    expression::test(&words, &mut |place| place == ["mmc", "0:1", "boot.scr"])
}

#[test]
fn test_compares_strings_and_numbers_and_links_from_left_to_right() {
    for text in [
        "a = a",
        "a != b",
        "10 < 9",
        "10 -gt 9",
        "0x10 -eq 020",
        "-1 -lt 0",
        "38c00 -gt 0",
        "-z \"\"",
        "! -z a",
        "! ! -n a",
        "-n = -n",
        "-a = -a -a 1 -le 1",
        "a = b -a a = b -o a = a",
        "-e mmc 0:1 boot.scr -a ! -e mmc 0:1 other",
    ] {
        assert_eq!(test(text), Ok(true), "{text}");
    }
    for text in ["a", "-n", "a = b", "-n \"\"", "1f -gt 1", "a = a -o a = a -a a = b"] {
        assert_eq!(test(text), Ok(false), "{text}");
    }
}

#[test]
fn a_missing_value_counts_as_empty_and_nonsense_is_never_true() {
    for (text, answer) in
        [("= a", false), ("a =", false), ("!= a", true), ("-eq 1", false), ("-n -a a = a", false)]
    {
        assert_eq!(test(text), Ok(answer), "{text}");
    }
    for text in ["a b", "a =~ b", "a b = c", "a = a -a", "-e mmc"] {
        assert_eq!(test(text), Err(Error::Malformed), "{text}");
    }
}

#[test]
fn arithmetic_wraps_and_refuses_to_divide_by_zero() {
    assert_eq!(expression::calculate(5, "-", 6), Ok(u32::MAX));
    assert_eq!(expression::calculate(1 << 31, "*", 2), Ok(0));
    assert_eq!(expression::calculate(1, "%", 0), Err(Error::DivisionByZero));
    assert_eq!(expression::calculate(1, "<<", 1), Err(Error::UnknownOperator));
}

fn substitute(text: &str, pattern: &str, with: &str, all: bool) -> Result<Option<String>, pattern::Error> {
    let mut result = Vec::new();
    let found = pattern::substitute(text, pattern, with, all, &mut |piece| result.extend(piece))?;
    Ok(found.then(|| String::from_utf8(result).unwrap()))
}

#[test]
fn patterns_replace_what_sed_would() {
    for (text, pattern, with, first, all) in [
        ("banana", "a", "o", "bonana", "bonono"),
        ("aaa", "^a", "b", "baa", "baa"),
        ("abc", "x*", "-", "-abc", "-a-b-c-"),
        ("baac", "a*", "-", "-baac", "-b-c-"),
        ("A B", r"(\S+)\s+(\S+)$", r"\2 \\1", "B A", "B A"),
        ("08:0a:11", "[^0-9a-f]", "", "080a:11", "080a11"),
        ("mtd2 ubi10", r"(mtd|u(b)i)(\d+)", r"\3\2", "2 ubi10", "2 10b"),
        ("<a><b>", "<.+?>", r"[\0]", "[<a>]<b>", "[<a>][<b>]"),
        ("ababc.c", r"(ab)*c\.?", "x", "xc", "xx"),
    ] {
        assert_eq!(substitute(text, pattern, with, false), Ok(Some(first.into())), "{pattern}");
        assert_eq!(substitute(text, pattern, with, true), Ok(Some(all.into())), "{pattern}");
    }
    assert_eq!(substitute("abc", "b$", "", true), Ok(None));
}

#[test]
fn a_broken_or_endless_pattern_is_refused() {
    for pattern in ["(a", "a)", "[a", "a\\", "*a", "a**", "(|+)"] {
        assert_eq!(substitute("a", pattern, "", false), Err(pattern::Error::Malformed), "{pattern}");
    }
    assert_eq!(substitute(&"a".repeat(40), "(a+)+b", "", false), Err(pattern::Error::TooHard));
    assert_eq!(substitute(&"a".repeat(2000), "(a)*", "", false), Err(pattern::Error::TooHard));
    assert_eq!(substitute(&"a".repeat(2000), "a*", "b", false), Ok(Some("b".into())));
}
