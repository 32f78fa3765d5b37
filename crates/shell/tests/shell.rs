//! The command language and the line editor.

use proptest::prelude::*;
use stepstone_shell::{Editor, Error, Script, TEXT_LIMIT, Terminal, WORD_LIMIT, Words};

/// The commands that `text` runs, with `|` between words. Those named `no` fail.
fn run(text: &str) -> Result<Vec<String>, Error> {
    let big = "x".repeat(TEXT_LIMIT);
    let variables = |name: &str| match name {
        "filesize" => Some("38c00"),
        "two" => Some(" a  b"),
        "sly" => Some("x; nand scrub '$two"),
        "big" => Some(big.as_str()),
        _ => None,
    };
    let mut words = Words::default();
    let mut script = Script::new(text, &mut words)?;
    let (mut ran, mut succeeded) = (Vec::new(), true);
    while script.next(succeeded, &variables, &mut words)? {
        succeeded = words.get(0) != Some("no");
        ran.push((0..words.count()).map(|index| words.get(index).unwrap()).collect::<Vec<_>>().join("|"));
    }
    Ok(ran)
}

#[track_caller]
fn runs(text: &str, expected: &[&str]) {
    assert_eq!(run(text).unwrap(), expected, "{text}");
}

#[test]
fn semicolons_separate_unless_escaped_or_quoted() {
    runs("a 1;b  2 ; ;c;", &["a|1", "b|2", "c"]);
    runs(r"set x a\; b", &["set|x|a;|b"]);
    runs(r#"set x 'a; "b"' "c;'d'"e '' "\"""#, &[r#"set|x|a; "b"|c;'d'e||""#]);
}

#[test]
fn variables_expand_in_every_form_except_in_single_quotes() {
    runs("a $(filesize) ${filesize}0 $filesize. \"$(filesize)\"", &["a|38c00|38c000|38c00.|38c00"]);
    runs(r"a '${filesize}' \${filesize} $ 5$", &["a|${filesize}|${filesize}|$|5$"]);
    runs("a ${unset} \"${unset}\" ${unset}#b", &["a||#b"]);
    runs("a ${two} \"${two}\"", &["a|a|b| a  b"]);
}

#[test]
fn a_value_is_never_read_as_syntax() {
    runs("echo ${sly}", &["echo|x;|nand|scrub|'$two"]);
}

#[test]
fn a_partition_list_needs_no_quotes() {
    let list = "mtdparts=nand:256k@0(u-boot),128k(env),5m(kernel),-(root)";
    runs(&format!("setenv mtdparts {list}"), &[&format!("setenv|mtdparts|{list}")]);
}

#[test]
fn and_and_or_go_from_left_to_right() {
    runs("a && b || c; d", &["a", "b", "d"]);
    runs("no && b || c; d", &["no", "c", "d"]);
    runs("a || b && c", &["a", "c"]);
    runs("no ||\r\n b", &["no", "b"]);
}

#[test]
fn a_failure_that_nothing_handles_ends_the_script() {
    runs("a; no; b", &["a", "no"]);
    runs("no && a\nb", &["no"]);
    runs("no || no; b || c", &["no", "no"]);
}

#[test]
fn pasted_text_reads_the_same_however_it_was_saved() {
    for end in ["\n", "\r", "\r\n"] {
        runs(&format!("\u{feff}# it's a note{end}{end}\t a\u{a0}é {end} b # c;d{end}"), &["a|é", "b"]);
    }
}

#[test]
fn nothing_of_a_malformed_script_runs() {
    let check = |text| Script::new(text, &mut Words::default()).err();
    assert_eq!(check("a; b 'c"), Some(Error::Unclosed(b'\'')));
    assert_eq!(check("a; b \"c"), Some(Error::Unclosed(b'"')));
    assert_eq!(check("a; b $(c d)"), Some(Error::Unclosed(b')')));
    assert_eq!(check("a; b ${c)"), Some(Error::Unclosed(b'}')));
    for text in ["a &&", "|| a", "a && ; b", "a && || b"] {
        assert_eq!(check(text), Some(Error::MissingCommand), "{text}");
    }
}

#[test]
fn the_limits_are_exact() {
    assert!(run(&"a ".repeat(WORD_LIMIT)).is_ok());
    assert_eq!(run(&"a ".repeat(WORD_LIMIT + 1)), Err(Error::TooManyWords));
    assert!(run("$big").is_ok());
    assert_eq!(run("a$big"), Err(Error::TooLong));
}

/// A terminal that keeps what a person would see.
#[derive(Default)]
struct Screen {
    above: Vec<String>,
    row: Vec<u8>,
    column: usize,
}

impl Screen {
    fn row(&self) -> String {
        String::from_utf8_lossy(&self.row).trim_end().into()
    }
}

impl Terminal for Screen {
    fn show(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'\n' => {
                    self.above.push(self.row());
                    (self.row, self.column) = (Vec::new(), 0);
                }
                8 => self.column -= 1,
                _ => {
                    self.row.resize(self.row.len().max(self.column + 1), b' ');
                    self.row[self.column] = byte;
                    self.column += 1;
                }
            }
        }
    }
}

fn edit(keys: &[u8]) -> (Vec<Result<String, Error>>, Screen) {
    let names = |context: &[u8], offer: &mut dyn FnMut(&str)| {
        let names: &[&str] = if context.is_empty() { &["boot", "bootm", "printenv"] } else { &["bootargs"] };
        names.iter().for_each(|name| offer(name));
    };
    let (mut editor, mut screen, mut lines) = (Editor::default(), Screen::default(), Vec::new());
    editor.begin("> ", &mut screen);
    for &key in keys {
        if key == b'\t' {
            editor.complete(&names, false, &mut screen);
        } else if let Some(line) = editor.key(key, &mut screen) {
            lines.push(line.map(String::from));
            editor.begin("> ", &mut screen);
        }
    }
    (lines, screen)
}

#[track_caller]
fn gives(keys: &str, expected: &str) {
    assert_eq!(edit(keys.as_bytes()).0.pop(), Some(Ok(expected.into())), "{keys:?}");
}

#[test]
fn editing_keys_work_as_in_other_shells() {
    gives("ac\x1b[Db\x1b[Cd\n", "abcd");
    gives("bc\x1b[Ha\x1bOFd\x1b[1~\x1b[3~\n", "bcd");
    gives("abc\x7f\x08d\n", "ad");
    gives("one two  \x17x\n", "one x");
    gives("abcd\x02\x02\x0b\n", "ab");
    gives("abcd\x02\x15e\n", "e");
    gives("aé\x7fé\x02b\n", "abé");
    gives("\x1b[200~a\x1b[201~\x1b[15~b\n", "ab");
    gives("nand scrub\x03", "");
}

#[test]
fn history_recalls_distinct_lines_and_forgets_the_oldest() {
    gives("a\nb\nb\n\n\x1b[A\x1b[A\x1b[A\n", "a");
    gives("a\nb\n\x10\x10\x0e\n", "b");
    gives("a\n\x10\x0e\x0e\n", "");
    let many: String = (0..2000).map(|number| format!("line {number}\n")).collect();
    gives(&(many + "\x10\x10\n"), "line 1998");
}

#[test]
fn tab_completes_what_is_certain_and_lists_the_rest() {
    gives("pr\tb\t\n", "printenv bootargs ");
    gives("x\t\n", "x");
    let (_, screen) = edit(b"b\t\t");
    assert_eq!(screen.above, ["> boot", "boot  bootm"]);
    assert_eq!(screen.row(), "> boot");
}

#[test]
fn a_line_that_lost_keys_or_is_not_text_is_refused() {
    let keys = [&[b'a'; TEXT_LIMIT + 1][..], b"\n\xFF\nok\n"].concat();
    assert_eq!(edit(&keys).0, [Err(Error::TooLong), Err(Error::NotText), Ok("ok".into())]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_in_single_quotes_is_one_word(text in "[^']{0,40}") {
        prop_assert_eq!(run(&format!("'{text}'")), Ok(vec![text]));
    }

    #[test]
    fn a_script_that_passes_the_check_runs_to_its_end(text in r#"[a $(){};&|'"\\#\né]{0,24}"#) {
        prop_assert_eq!(run(&text).err(), Script::new(&text, &mut Words::default()).err());
    }

    #[test]
    fn the_screen_shows_the_line_that_runs(keys in "[ab \x01\x02\x04\x05\x06\x08\x0b\x0e\x10\x15\x17\n]{0,80}") {
        let (lines, screen) = edit(keys.as_bytes());
        let shown: Vec<_> = lines.into_iter().map(|line| format!("> {}", line.unwrap()).trim_end().to_owned()).collect();
        prop_assert_eq!(shown, screen.above);
    }
}
