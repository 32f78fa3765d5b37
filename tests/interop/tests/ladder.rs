//! The lesson on relocation: every command in docs/relocation.md prints what the page shows under it.
//!
//! The page runs `arm-none-eabi-objdump` and `stepstone`.

use std::process::Stdio;
use stepstone_build::workspace;
use stepstone_interop::{program, run, stepstone};
use stepstone_manual::Page;

/// Whether `line` is `shown`, where `...` stands for anything.
fn matches(line: &str, shown: &str) -> bool {
    match shown.split_once("...") {
        None => line == shown,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            line.char_indices().map(|(at, _)| at).chain([line.len()]).any(|at| matches(&line[at..], rest))
        }),
    }
}

/// A folder with every step in it.
fn built() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(program("make").arg("-C").arg(workspace().join("examples/ladder")).env("OUT", folder.path()));
    folder
}

/// Runs the commands under the heading of a step, and returns how many of its runs a rule stopped.
fn climb(step: u32) -> usize {
    let folder = built();
    let blocks = Page::read("docs/relocation.md".into()).blocks;
    let of_step =
        blocks.as_chunks().0.iter().filter(|[commands, _]| commands.text.contains(&format!(" {step}-")));
    let check = |[commands, shown]: &[stepstone_manual::Block; 2]| {
        let script = format!("PATH=$0:$PATH; exec 2>&1; set -e\n{}", commands.text);
        let mut shell = program("bash");
        shell.args(["-c", &script]).arg(workspace().join("build")).current_dir(&folder).stdin(Stdio::null());
        let done = shell.output().unwrap();
        let output = String::from_utf8_lossy(&done.stdout);
        let mut lines = output.lines();
        for shown in shown.text.lines().filter(|&line| line != "...") {
            assert!(
                lines.any(|line| matches(line, shown)),
                "{}did not print `{shown}`:\n{output}",
                commands.text
            );
        }
        assert_eq!(done.status.success(), !shown.text.contains(" broken after "), "{output}");
        !done.status.success()
    };
    of_step.map(check).filter(|&stopped| stopped).count()
}

macro_rules! steps {
    ($($step:literal $name:ident)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(climb($step), 1, "each step has one mistake");
        }
    )*};
}

steps! {
    1 adr_works_at_any_address_and_ldr_only_where_the_program_is_linked
    2 code_past_4_kib_runs_from_nor_and_not_from_nand
    3 a_global_changes_in_ram_and_not_in_nor
    4 a_global_has_its_first_value_only_after_data_is_copied
    5 a_count_starts_at_zero_only_after_bss_is_zeroed
    6 only_an_absolute_jump_reaches_the_copy_in_sdram
}

#[test]
fn a_lessons_elf_file_makes_an_image_that_boots_and_its_flat_file_is_sound() {
    let folder = built();
    let stepstone =
        |line: &str| run(stepstone().args(line.split(' ')).current_dir(&folder).stdin(Stdio::null()));
    stepstone("image --loader 6-all.elf -o nand.img");
    assert_eq!(stepstone("run --nand nand.img --strict --for 0.1"), "Reached main.\r\n");
    run(program("arm-none-eabi-objcopy")
        .args(["-O", "binary", "6-all.elf", "6-all.bin"])
        .current_dir(&folder));
    assert!(stepstone("inspect 6-all.bin").ends_with("Sound.\n"));
}
