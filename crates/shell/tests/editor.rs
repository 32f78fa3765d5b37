//! The line editor.

use proptest::prelude::*;
use stepstone_shell::{Editor, Error, TEXT_LIMIT, Terminal};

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
    fn the_screen_shows_the_line_that_runs(keys in "[ab \x01\x02\x04\x05\x06\x08\x0b\x0e\x10\x15\x17\n]{0,80}") {
        let (lines, screen) = edit(keys.as_bytes());
        let shown: Vec<_> = lines.into_iter().map(|line| format!("> {}", line.unwrap()).trim_end().to_owned()).collect();
        prop_assert_eq!(shown, screen.above);
    }
}
