//! Settings as files: `env import` and `env export`.

use stepstone_storage::settings::exchange::{Error, Format, TEXT_LIMIT, export, import};
use stepstone_storage::settings::{self, Settings};

/// The variables after importing `file` over `old=1`.
fn imported(file: impl AsRef<[u8]>, format: Format) -> Result<Vec<String>, Error> {
    let mut settings = Settings::new();
    settings.set("old", "1").unwrap();
    import(&mut settings, file.as_ref(), format, &|name| name != "unwanted")?;
    Ok(settings.iter().map(|(name, value)| format!("{name}={value}")).collect())
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let clean = "# my board\n\n  a = 1 2\nb=x=y # z\nunwanted=1\nc=echo 1;\\\n echo \\\\2\nold=";
    let expected = ["a=1 2", "b=x=y # z", "c=echo 1;\n echo \\2"];
    for end in ["\n", "\r\n", "\r"] {
        for (mark, tail) in [("", ""), ("\u{feff}", end), ("", "\x1a\x1a"), ("", "\0junk")] {
            let file = format!("{mark}{}{tail}", clean.replace('\n', end));
            assert_eq!(imported(&file, Format::Text).unwrap(), expected, "{file:?}");
        }
    }
}

#[test]
fn a_comment_may_be_in_any_encoding_but_a_value_may_not() {
    assert_eq!(imported(b"# \xC4\xE3\xBA\xC3\na=1", Format::Text).unwrap(), ["a=1", "old=1"]);
    assert_eq!(imported(b"# note\na=\xC4\xE3", Format::Text), Err(Error::NotText(2)));
    assert_eq!(imported(b"\xFF\xFEa\0=\0b\0", Format::Text), Err(Error::Utf16));
}

#[test]
fn a_space_before_a_name_is_dropped_in_a_binary_file_too() {
    assert_eq!(imported("a=1\0 stdin=serial\0\0", Format::Binary).unwrap(), ["a=1", "old=1", "stdin=serial"]);
}

#[test]
fn a_faulty_line_is_named_by_its_number() {
    let refused = Err(Error::Refused(4, settings::Error::BadName));
    assert_eq!(imported("a=1\\\r\n2\r\n\r\nsetenv b 2\r\n", Format::Text), refused);
    let full = Err(Error::Refused(1, settings::Error::Full));
    assert_eq!(imported(format!("a={}", "x".repeat(settings::SIZE)), Format::Text), full);
    assert!(imported("#".repeat(TEXT_LIMIT), Format::Text).is_ok());
    assert_eq!(imported("#".repeat(TEXT_LIMIT + 1), Format::Text), Err(Error::TooLong));
}

#[test]
fn what_is_exported_comes_back_in_every_format() {
    let mut settings = Settings::new();
    for (name, value) in [("a", " two\nlines\\"), ("b", "#é"), ("secret", "1")] {
        settings.set(name, value).unwrap();
    }
    for (format, expected_length) in [(Format::Text, 23), (Format::Binary, 64), (Format::Checked, 64)] {
        let mut file = [0xEE; 64];
        let length = export(&settings, &mut file, format, &|name| name != "secret").unwrap();
        assert_eq!(length, expected_length);
        assert_eq!(imported(&file[..length], format).unwrap(), ["a= two\nlines\\", "b=#é", "old=1"]);
        assert_eq!(export(&settings, &mut file[..20], format, &|_| true), Err(Error::NoRoom));
    }
}

#[test]
fn a_checked_file_with_a_wrong_bit_is_refused() {
    let mut file = [0; 64];
    export(&Settings::new(), &mut file, Format::Checked, &|_| true).unwrap();
    file[63] ^= 1;
    assert_eq!(imported(file, Format::Checked), Err(Error::Damaged));
    assert_eq!(imported([0; 3], Format::Checked), Err(Error::Damaged));
}
