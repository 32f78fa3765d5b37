//! Mistakes that must stop the build, each with a message that helps.

/// What the compiler or linker says about a program of tests/firmware/rejected.
fn complaint(name: &str) -> String {
    let mut cargo =
        stepstone_build::cargo("build", &stepstone_build::workspace().join("target/firmware")).unwrap();
    let output = cargo.args(["--package", "stepstone-test-firmware", "--example", name]).output().unwrap();
    assert!(!output.status.success(), "{name} was built");
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
fn assert_says(name: &str, phrases: &[&str]) {
    let complaint = complaint(name);
    assert!(phrases.iter().all(|phrase| complaint.contains(phrase)), "{complaint}");
}

#[test]
fn a_stage_over_4_kib_fails_with_the_excess_in_bytes() {
    let smallest = stepstone_board_tests::test_program("smallest");
    let excess = smallest.symbol("__stage_bytes").unwrap();
    assert_says("big_stage", &["4096-byte stepping stone", &format!("overflowed by {excess} bytes")]);
}

#[test]
fn a_stage_that_reaches_outside_itself_fails_with_the_symbols_name() {
    assert_says("stage_reaches_out", &["prohibited cross reference from '.stage'", "__aeabi_uidiv"]);
}

#[test]
fn a_loader_over_128_kib_fails() {
    assert_says("big_loader", &["larger than its flash_limit", "region 'IMAGE': overflowed by"]);
}

#[test]
fn variables_larger_than_sdram_fail() {
    assert_says("big_variables", &["variables do not fit"]);
}

#[test]
fn two_handlers_for_one_interrupt_fail() {
    assert_says("two_handlers", &["symbol `TIMER0` is already defined"]);
}

#[test]
fn each_misspelt_name_wrong_signature_and_reused_pin_is_an_error() {
    let (source, complaint) = (include_str!("../../firmware/rejected/misuse.rs"), complaint("misuse"));
    let marked: Vec<_> = source.lines().filter(|line| line.ends_with("// rejected")).collect();
    assert!(complaint.contains(&format!("due to {} previous errors", marked.len())), "{complaint}");
    assert!(marked.iter().all(|line| complaint.contains(line)), "{complaint}");
}
