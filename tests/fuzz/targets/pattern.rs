//! The regular expressions of `setexpr`.

#![no_main]

use stepstone_shell::pattern::substitute;

libfuzzer_sys::fuzz_target!(|input: (bool, &str, &str)| {
    let (all, pattern, text) = input;
    let mut copy = Vec::new();
    if substitute(text, pattern, r"\0", all, &mut |piece| copy.extend_from_slice(piece)).is_ok() {
        assert_eq!(copy, text.as_bytes(), "each match was replaced by itself");
    }
    _ = substitute(text, pattern, r"\2\1\9", all, &mut |_| ());
});
