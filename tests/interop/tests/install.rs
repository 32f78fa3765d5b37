//! Both ways of installing give a `stepstone` that needs no checkout, and that carries the very same loader.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs};
use stepstone_board_tests::{Setup, loader};
use stepstone_build::workspace;
use stepstone_image::NandImage;
use stepstone_interop::{copy_of_the_sources, program, run};
use tempfile::TempDir;

/// In an empty folder and with no environment, makes an image, boots it, and compares its loader with the checkout's.
fn assert_works_alone(stepstone: &Path) {
    let folder = TempDir::new().unwrap();
    let stepstone = |arguments: &[&str]| {
        let mut command = program(stepstone.to_str().unwrap());
        run(command.args(arguments).env_clear().current_dir(&folder).stdin(Stdio::null()))
    };
    stepstone(&["image", "-o", "nand.img"]);
    let log = stepstone(&["run", "--nand", "nand.img", "--until", "stepstone> ", "--limit", "5"]);
    assert!(log.contains("started from NAND"), "{log}");

    let image = NandImage::open(&folder.path().join("nand.img")).unwrap();
    let expected = Setup::default().image();
    assert!(image.pages().eq(expected.pages()), "two builds of one commit gave different loaders");
}

#[test]
fn the_package_is_whole_and_works_anywhere() {
    let (dist, folder) = (workspace().join("build/dist"), TempDir::new().unwrap());
    let checked =
        |folder: &Path| run(program("sha256sum").args(["--check", "SHA256SUMS"]).current_dir(folder));
    let archive = checked(&dist).trim().strip_suffix(": OK").unwrap().to_owned();
    run(program("tar").args(["--strip-components=1", "-xf"]).arg(dist.join(archive)).current_dir(&folder));

    let files = checked(folder.path());
    for file in [
        "bin/stepstone",
        "firmware/stepstone.bin",
        "firmware/stepstone.elf",
        "firmware/examples/relocate.bin",
        "openocd/mini2440.cfg",
        "completions/stepstone.bash",
        "udev/70-stepstone.rules",
        "LICENSE-MIT",
        "LICENSE-THIRD-PARTY",
        "docs/install.md",
        "examples/ladder/Makefile",
        "tools/linux/root/usr/sbin/update",
    ] {
        assert!(files.contains(&format!("{file}: OK")), "no {file} in:\n{files}");
    }
    assert!(fs::read(folder.path().join("firmware/stepstone-full.bin")).unwrap() == loader());
    assert_works_alone(&folder.path().join("bin/stepstone"));

    let complete = r#"source completions/stepstone.bash; COMP_WORDS=(stepstone run --na); COMP_CWORD=2
        _stepstone stepstone --na run; echo "${COMPREPLY[@]}""#;
    assert_eq!(run(program("bash").args(["-c", complete]).current_dir(&folder)), "--nand\n");
}

#[test]
fn cargo_install_from_git_builds_the_same_loader_in_another_folder_and_cargo_home() {
    let [repository, home, root] = [(); 3].map(|()| TempDir::new().unwrap());
    copy_of_the_sources(repository.path());
    // The new home starts with no crates, but must reach the same registry as the usual one.
    let usual = env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap().join(".cargo"), Into::into);
    for name in ["config", "config.toml"].into_iter().filter(|name| usual.join(name).exists()) {
        symlink(usual.join(name), home.path().join(name)).unwrap();
    }

    let mut cargo = program("cargo");
    cargo.args([
        "install",
        "--locked",
        "--git",
        &format!("file://{}", repository.path().display()),
        "stepstone",
    ]);
    cargo.arg("--root").arg(root.path()).env("CARGO_HOME", home.path()).env_remove("CARGO_TARGET_DIR");
    // An unoptimised host program builds in half the time, and the loader has a profile of its own.
    run(cargo.arg("--debug").current_dir(&root));
    drop((repository, home));
    assert_works_alone(&root.path().join("bin/stepstone"));
}
