//! A user's crate that gets Stepstone with git.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};
use stepstone_board_tests::Setup;
use stepstone_build::{TARGET, workspace};
use stepstone_interop::{Mame, copy_of_the_sources, run};

/// The block of docs/runtime.md that is fenced as `rust` and holds `words`.
fn from_the_manual(words: &str) -> &'static str {
    let blocks = include_str!("../../../docs/runtime.md").split("```rust\n").skip(1);
    blocks.filter_map(|rest| rest.split("```").next()).find(|block| block.contains(words)).unwrap()
}

#[test]
fn the_manuals_crate_runs_in_both_profiles_and_boots_on_mame() {
    let (repository, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    copy_of_the_sources(repository.path());
    let (stepstone, folder) = (workspace().join("build/stepstone"), home.path().join("my-board"));
    run(Command::new(&stepstone)
        .arg("new")
        .arg(&folder)
        .arg(format!("--git=file://{}", repository.path().display())));
    // A home of its own makes the cache empty, but for the source of `core`.
    let (real_home, cache) = (env::home_dir().unwrap(), home.path().join(".cache/stepstone"));
    fs::create_dir_all(&cache).unwrap();
    for entry in fs::read_dir(real_home.join(".cache/stepstone")).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with("rust-src") {
            symlink(entry.path(), cache.join(entry.file_name())).unwrap();
        }
    }
    let inside = |name: &Path, arguments: &[&str]| {
        let mut command = Command::new(name);
        command.current_dir(&folder).env_remove("CARGO_TARGET_DIR").stdin(Stdio::null()).args(arguments);
        for (variable, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            command.env(variable, env::var_os(variable).unwrap_or(real_home.join(default).into()));
        }
        command.env("HOME", home.path()).env("CARGO_BUILD_BUILD_DIR", home.path().join("elsewhere"));
        command
    };
    let cargo = |arguments: &[&str]| inside(Path::new("cargo"), arguments);
    assert_eq!(run(&mut cargo(&["run"])), "Hello from RAM\r\n");

    let source = from_the_manual("TIMER0");
    assert!(source.lines().count() < 20);
    fs::write(folder.join("src/main.rs"), source).unwrap();
    for (profile, output) in [("dev", "debug"), ("release", "release")] {
        assert!(
            run(&mut cargo(&["run", "--profile", profile, "--", "--until", "tick"]))
                .contains("Hello from RAM")
        );
        assert!(
            run(&mut inside(&stepstone, &["build", "--profile", profile]))
                .contains("default hooks: BOARD_NAME")
        );
        let elf = folder.join("target").join(TARGET).join(output).join("my-board");
        assert_eq!(stepstone_debug::newer_instructions(&fs::read(&elf).unwrap()).unwrap(), []);

        let flat = elf.with_extension("bin");
        let setup = Setup::default().program(&fs::read(&flat).unwrap());
        setup.in_nor().start().wait_for("Hello from NOR\r\ntick");
        run(inside(&stepstone, &["image", "-o", "nand.img", "--loader"]).arg(&flat));
        Mame::new().expect("Hello from NAND").expect("tick").expect("tick").boot(&folder.join("nand.img"));
    }

    run(&mut cargo(&["add", "embedded-alloc", "--no-default-features", "-F", "llff"]));
    run(&mut cargo(&["add", "portable-atomic", "-F", "critical-section"]));
    fs::write(folder.join("src/main.rs"), from_the_manual("extern crate alloc")).unwrap();
    assert_eq!(run(&mut cargo(&["run"])), "1: [0.5, 1.5]\r\n");

    fs::write(folder.join("src/main.rs"), include_str!("../../../examples/crash/main.rs")).unwrap();
    let crashed = cargo(&["run"]).output().unwrap();
    let said = String::from_utf8_lossy(&crashed.stderr);
    assert!(!crashed.status.success() && said.contains("my_board::arm_caller at src/main.rs:"), "{said}");
}
