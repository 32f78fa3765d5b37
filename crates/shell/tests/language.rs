//! The command language, on a host that only notes its commands. `make interop` compares it with U-Boot.

use proptest::prelude::*;
use std::collections::HashMap;
use stepstone_io::number::hex;
use stepstone_shell::{Error, Host, Mistake, NESTING_LIMIT, State, Status, TEXT_LIMIT, Words};

#[derive(Default)]
struct Notebook<const FULL: bool> {
    state: State,
    variables: HashMap<String, String>,
    /// Each command, with `|` between its words, and `!` before one that the guard refused.
    ran: Vec<String>,
    /// How often Ctrl-C has been looked for. It is pressed at the thousandth look.
    looks: u32,
}

impl<const FULL: bool> Host for Notebook<FULL> {
    const HAS_CONTROL_FLOW: bool = FULL;

    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn set_local(&mut self, name: &str, value: &str) -> Status {
        self.variables.insert(name.into(), value.into());
        Status::Success
    }

    fn execute(&mut self, words: &Words) -> Status {
        let words: Vec<_> = words.iter().collect();
        let guard = &mut self.state.guard;
        let allowed = match words[..] {
            ["run", name] => {
                let text = self.variables[name].clone();
                return stepstone_shell::run(self, text.as_bytes()).unwrap_or(Status::FAILED);
            }
            ["same", left, right] => return if left == right { Status::Success } else { Status::No },
            ["exit", code] => {
                self.state.exit();
                return if code == "0" { Status::Success } else { Status::Failed(code.parse().unwrap()) };
            }
            ["load", address] => {
                guard.loaded(hex(address).unwrap()..hex(address).unwrap() + 0x10);
                true
            }
            ["start", address] => guard.allow_using(hex(address).unwrap()).is_ok(),
            ["write"] => guard.allow_writing().is_ok(),
            _ => true,
        };
        self.ran.push(format!("{}{}", if allowed { "" } else { "!" }, words.join("|")));
        if allowed && words[0] != "no" { Status::Success } else { Status::FAILED }
    }

    fn is_interrupted(&mut self) -> bool {
        self.looks += 1;
        self.looks >= 1000
    }
}

fn run_on<const FULL: bool>(text: impl AsRef<[u8]>) -> (Result<Status, Mistake>, Notebook<FULL>) {
    let mut host = Notebook::default();
    let big = "x".repeat(TEXT_LIMIT);
    for (name, value) in [("filesize", "38c00"), ("two", " a  b"), ("sly", "x; fi '$two"), ("big", &big)] {
        host.set_local(name, value);
    }
    (stepstone_shell::run(&mut host, text.as_ref()), host)
}

fn run(text: &str) -> Result<Vec<String>, Error> {
    let (outcome, host) = run_on::<true>(text);
    outcome.map(|_| host.ran).map_err(|mistake| mistake.error)
}

#[track_caller]
fn runs(text: &str, expected: &[&str]) {
    assert_eq!(run(text).unwrap(), expected, "{text}");
}

#[track_caller]
fn ends_with(text: &str, last: &str) {
    assert_eq!(run(text).unwrap().pop().unwrap(), last, "{text}");
}

#[test]
fn semicolons_separate_unless_escaped_or_quoted() {
    runs("a 1;b  2 ; ;c;", &["a|1", "b|2", "c"]);
    runs(r"set x a\; b", &["set|x|a;|b"]);
    runs(r#"set x 'a; "b"' "c;'d'"e '' "\"" "\1""#, &[r#"set|x|a; "b"|c;'d'e||"|\1"#]);
}

#[test]
fn variables_expand_in_every_form_except_in_single_quotes() {
    runs("a $(filesize) ${filesize}0 $filesize. \"$(filesize)\"", &["a|38c00|38c000|38c00.|38c00"]);
    runs(r"a '${filesize}' \${filesize} $ 5$", &["a|${filesize}|${filesize}|$|5$"]);
    runs("a ${unset} \"${unset}\" ${unset}#b", &["a||#b"]);
    runs("a ${two} \"${two}\"", &["a|a|b| a  b"]);
    runs("a ${unset:-b c} ${filesize:-d}", &["a|b|c|38c00"]);
}

#[test]
fn a_value_is_never_read_as_syntax() {
    runs("if a; then echo ${sly}; fi", &["a", "echo|x;|fi|'$two"]);
    runs("k=if; v=a=1; $k; $v; echo $a", &["if", "a=1", "echo"]);
    runs("for x in $sly; do e $x; done", &["e|x;", "e|fi", "e|'$two"]);
}

#[test]
fn a_partition_list_needs_no_quotes() {
    let list = "mtdparts=nand:256k@0(u-boot),128k(env),5m(kernel),-(root)";
    runs(&format!("setenv mtdparts {list}"), &[&format!("setenv|mtdparts|{list}")]);
}

#[test]
fn and_and_or_go_from_left_to_right_and_a_semicolon_always_goes_on() {
    runs("a && b || c; d", &["a", "b", "d"]);
    runs("no && b || c; d", &["no", "c", "d"]);
    runs("a || b && c", &["a", "c"]);
    runs("no ||\r\n b", &["no", "b"]);
    runs("a; no; b", &["a", "no", "b"]);
}

#[test]
fn only_the_first_branch_whose_condition_holds_runs() {
    runs("if no; then a; elif b; then c; elif d; then e; else f; fi; g", &["no", "b", "c", "g"]);
    runs("if no\nthen\n # nothing\nelse if a; then b; fi fi", &["no", "a", "b"]);
    runs("no && if a; then b; fi || c", &["no", "c"]);
    runs("echo if then fi; 'if' a; iffy", &["echo|if|then|fi", "if|a", "iffy"]);
}

#[test]
fn loops_see_their_variables_change() {
    runs(
        "for i in 1 \"2 3\"; do for j in $i x; do e $j; done; done",
        &["e|1", "e|x", "e|2", "e|x", "e|3", "e|x"],
    );
    runs("for i in $unset; do a; done; b", &["b"]);
    runs("n=; until same x$n xii; do n=i$n; e $n; done", &["e|i", "e|ii"]);
    runs("n=1; while same $n 1\ndo\nn=2; a\ndone", &["a"]);
}

#[test]
fn a_local_variable_takes_one_word_unsplit() {
    runs("a=$two b='1 2'; e \"$a\" \"$b\" c=3", &["e| a  b|1 2|c=3"]);
    runs("a=1 e $a", &["e|1"]);
}

#[test]
fn exit_leaves_the_innermost_script_with_its_code() {
    runs("s='for i in 1 2; do e $i; exit 3; done; b'; run s; e $?; e $?; exit 0; c", &["e|1", "e|3", "e|0"]);
    runs("same a b; e $?; no; e $?", &["e|1", "no", "e|1"]);
}

#[test]
fn ctrl_c_ends_any_loop_and_every_script_around_it() {
    for endless in ["while a; do; done", "while x=1; do x=2; done", "while $unset; do $unset; done"] {
        let (outcome, host) = run_on::<true>(format!("s='{endless}'; run s || after; after"));
        assert_eq!((outcome, host.looks), (Ok(Status::FAILED), 1000));
        assert!(!host.ran.contains(&"after".into()));
    }
}

#[test]
fn flash_is_left_alone_after_a_failure_that_nothing_handled() {
    for before in [
        "no",
        "no && a",
        "no || no",
        "no; no || a",
        "no; if no; then a; fi",
        "if a; then no; fi",
        "if no; a; then b; fi",
        "s='no; a'; run s || b",
        "s='no || exit 1'; run s",
    ] {
        ends_with(&format!("{before}; write"), "!write");
        ends_with(&format!("w=write; {before}; run w"), "!write");
    }
    for before in [
        "no || a",
        "no && a || b",
        "same a b && c",
        "if no; then a; fi",
        "if a && no; then b; else c; fi",
        "while no; do a; done",
        "s='no; no'; run s || a",
        "s='if no; then a; fi'; run s",
    ] {
        ends_with(&format!("{before}; write"), "write");
    }
}

#[test]
fn after_a_failure_only_a_file_that_this_line_loaded_is_started() {
    ends_with("start 100", "start|100");
    ends_with("no 100; start 100", "!start|100");
    ends_with("no; load 200; start 100", "!start|100");
    ends_with("load 100; no 100; start 100", "!start|100");
    ends_with("load 100; no; start 108", "start|108");
    ends_with("no 100; start 100; load 100; start 100", "start|100");
}

#[test]
fn the_next_line_starts_with_a_clean_record() {
    let (_, mut host) = run_on::<true>("no");
    host.state.begin_line();
    assert_eq!(stepstone_shell::run(&mut host, b"e $?; write"), Ok(Status::Success));
    assert_eq!(host.ran, ["no", "e|1", "write"]);
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let clean = "\u{feff}# it's a note\n\n\t a\u{a0}é \n if b # c;d\nthen e \\\n  f\\\ng 'h\ni'\nfi\n";
    for end in ["\n", "\r", "\r\n"] {
        runs(&clean.replace('\n', end), &["a|é", "b", "e|fg|h\ni"]);
        assert_eq!(run_on::<true>((clean.to_owned() + "\ndone").replace('\n', end)).0.unwrap_err().line, 11);
    }
    assert_eq!(run_on::<true>(b"# \xC4\xE3\na").1.ran, ["a"]);
    assert_eq!(run_on::<true>(b"a\nb \xC4\xE3").0, Err(Mistake { error: Error::NotText, line: 2 }));
}

#[test]
fn nothing_of_a_malformed_script_runs() {
    use Error::{Misplaced, Missing, Unfinished};
    for (text, error) in [
        ("b 'c", Unfinished("a closing '")),
        ("b \"c", Unfinished("a closing \"")),
        ("b \\", Unfinished("the line after \\")),
        ("b &&", Unfinished("a command after && or ||")),
        ("if b", Unfinished("then")),
        ("if b; then c fi", Unfinished("fi")),
        ("for i in 1 2", Unfinished("do")),
        ("while b; do c", Unfinished("done")),
        ("b $(c d)", Missing("a closing )")),
        ("b ${c)", Missing("a closing }")),
        ("b && || c", Missing("a command beside && or ||")),
        ("if then b; fi", Missing("a condition")),
        ("if b; then c; done", Missing("fi")),
        ("if b; then c; fi d", Missing("a ; after fi or done")),
        ("for i in 1; b; done", Missing("do")),
        ("b ${c:=d}", Missing("the - of ${NAME:-TEXT}")),
        ("fi", Misplaced("fi")),
        ("b && else", Misplaced("else")),
    ] {
        let (outcome, host) = run_on::<true>(format!("a\n{text}"));
        assert_eq!((outcome, host.ran), (Err(Mistake { error, line: 2 }), vec![]), "{text}");
    }
}

#[test]
fn a_host_without_control_flow_runs_no_part_of_an_if() {
    let (outcome, host) = run_on::<false>("a; if no; then b; write; fi");
    assert_eq!((outcome.unwrap_err().error, host.ran), (Error::NoControlFlow("if"), vec![]));
    assert_eq!(run_on::<false>("no || a $two; no; write").1.ran, ["no", "a|a|b", "no", "!write"]);
}

#[test]
fn the_limits_are_exact_and_only_its_length_limits_a_command() {
    assert_eq!(run(&"a ".repeat(TEXT_LIMIT / 2)).unwrap()[0].len(), TEXT_LIMIT - 1);
    assert!(run("$big").is_ok());
    assert_eq!(run("a$big"), Err(Error::TooLong));
    let nest = |levels: u8| run(&("if a; then ".repeat(levels.into()) + &"fi; ".repeat(levels.into())));
    assert!(nest(NESTING_LIMIT - 1).is_ok());
    assert_eq!(nest(NESTING_LIMIT), Err(Error::TooDeep));
}

#[test]
fn a_script_that_runs_itself_twice_ends_at_the_first_overflow() {
    assert_eq!(run("s='a; run s; run s'; run s; b").unwrap(), ["a"; NESTING_LIMIT as usize - 1]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_in_single_quotes_is_one_word(text in "[^'\r\0]{0,40}") {
        prop_assert_eq!(run(&format!("'{text}'")), Ok(vec![text]));
    }

    #[test]
    fn a_script_is_refused_whole_or_not_at_all(
        text in r#"(a|no| | |;|;|&&|\|\||if |then |else |fi|while |do |done|x=|\$x|['"\\#\n]){0,14}"#,
    ) {
        let (outcome, host) = run_on::<true>(text);
        prop_assert!(outcome.is_ok() || host.ran.is_empty());
    }
}
