//! The shipped loader on an emulator that other people wrote.

use std::path::PathBuf;
use stepstone_board_tests::Setup;
use stepstone_interop::{Mame, linux};
use stepstone_shell::{ERROR_PREFIX, PROMPT};

#[track_caller]
fn boot(setup: Setup, script: Mame) -> String {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("nand.img");
    setup.image().save(&image).unwrap();
    script.boot(&image)
}

fn with_linux(kernel: PathBuf) -> Setup {
    Setup::default().set("bootargs", linux::CONSOLE).install("kernel", &linux::with_initramfs(kernel))
}

#[test]
fn the_shell_writes_flash_and_keeps_settings_over_a_reset() {
    let steps = [
        ("nand info", "128 MiB"),
        ("mw.l 31000000 12345678 2000", ""),
        ("nand erase kernel", ""),
        ("nand write 31000000 kernel 8000", ""),
        ("nand read 32000000 kernel 8000", ""),
        ("cmp.b 31000000 32000000 8000 && md.l 32007ffc 1", "32007ffc: 12345678"),
        ("setenv place MAME; saveenv", ""),
        ("reset", "Settings: saved"),
        ("echo hello from $place", "hello from MAME"),
    ];
    let script = steps.into_iter().fold(Mame::new().expect(PROMPT), |script, (command, answer)| {
        script.line(command).expect("\n").expect(answer).expect(PROMPT)
    });
    let log = boot(Setup::default(), script);
    let errors: Vec<&str> = log.lines().filter(|line| line.contains(ERROR_PREFIX)).collect();
    assert!(errors.iter().all(|line| line.contains("kernel")), "{log}");
}

#[test]
fn a_held_key_gets_the_prompt_and_a_zimage_then_reaches_init() {
    let script = Mame::new().send(" ").expect(PROMPT).line("boot").expect("init: running");
    let log = boot(with_linux(linux::zimage()), script);
    assert!(log.contains("Machine: MINI2440") && log.contains("/65536K available"), "{log}");
}

#[test]
fn an_lz4_uimage_with_an_initrd_reaches_init() {
    let log = boot(with_linux(linux::image()), Mame::new().expect("init: running"));
    assert!(log.contains("Freeing initrd memory") && !log.contains(PROMPT), "{log}");
}
