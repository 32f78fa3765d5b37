//! The keys that open a locked board.

use stepstone_shell::{BadStopKey, StopKey};

/// From `printf sesame | sha256sum`.
const DIGEST: &str = "d0c04f4b1951e4aeaaec8223ed2039e542f3aae805a6fa7f6d794e5afff5d272";
/// From `printf peppersesame | sha256sum`.
const SALTED: &str = "pepper:4199833183b08c38ea6a604c0ac4cf81383eb6decb47a4addcdba3cb74bf1928";

/// How many bytes of `typed` it takes to open the lock.
fn opens_after(plain: Option<&str>, hashed: Option<&str>, typed: &str) -> Option<usize> {
    let mut key = StopKey::new(plain, hashed).unwrap();
    typed.bytes().position(|byte| key.hear(byte)).map(|index| index + 1)
}

#[test]
fn a_plain_key_opens_after_any_noise() {
    let noise = "$GPGGA,1".repeat(20);
    assert_eq!(opens_after(Some("sesame"), None, &format!("{noise}sesesame!")), Some(168));
    assert_eq!(opens_after(Some("sesame"), None, "Sesame\r\x03sesam"), None);
}

#[test]
fn a_hashed_key_opens_at_the_start_of_any_line() {
    for hashed in [DIGEST, SALTED, &DIGEST.to_uppercase()] {
        assert_eq!(opens_after(None, Some(hashed), "sesame"), Some(6));
        assert_eq!(opens_after(None, Some(hashed), &format!("{}\rsesame", "x".repeat(99))), Some(106));
        assert_eq!(opens_after(None, Some(hashed), &format!("xsesame\r{hashed}")), None);
    }
}

#[test]
fn a_key_that_could_never_match_is_refused() {
    assert_eq!(StopKey::new(Some(&"x".repeat(65)), None).err(), Some(BadStopKey::TooLong));
    for hashed in ["sesame", &DIGEST[1..], &DIGEST.replace('a', "g"), &format!("{DIGEST}  -")] {
        assert_eq!(StopKey::new(None, Some(hashed)).err(), Some(BadStopKey::NotADigest));
    }
}
