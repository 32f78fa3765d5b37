//! The host program, by the wall clock.

use crate::table::{Report, ms, times};
use anyhow::Result;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use stepstone_interop::{Mame, linux, program, run};
use stepstone_shell::PROMPT;

const RUNS: usize = 3;
const USER_SPACE: &str = "init: running";

pub fn measure(report: &mut Report) -> Result<()> {
    let note = format!("Wall-clock milliseconds on the machine that ran the benchmark; the best of {RUNS}.");
    let columns = [
        "Chip",
        "`image` with a zImage",
        "`image` with a raw Image",
        "`cp` of that file",
        "`inspect`",
        "`run` to the prompt",
    ];
    report.table("The host program", &note, &columns);
    let folder = tempfile::tempdir()?;
    let nand = &folder.path().join("nand.img");
    for chip in ["k9f1208", "k9k8g08"] {
        let image = |kernel: &Path| best(|| run(image(nand).args(["--chip", chip, "--kernel"]).arg(kernel)));
        report.row(&[
            chip.to_uppercase(),
            ms(image(&linux::zimage())),
            ms(image(&linux::image())),
            ms(best(|| run(program("cp").arg("--reflink=never").arg(nand).arg(nand.with_extension("copy"))))),
            ms(best(|| run(stepstone("inspect").arg(nand)))),
            ms({
                run(self::image(nand).args(["--chip", chip]));
                best(|| run(stepstone("run").arg("--nand").arg(nand).args(["--until", PROMPT])))
            }),
        ]);
    }

    report.table("Reset to Linux's user space", &note, &["Emulator", "Time, ms", "Ours is"]);
    let arguments = format!("bootargs={}", linux::CONSOLE);
    let mut make = image(nand);
    make.args(["--chip", "k9f1g08", "--set", &arguments]);
    run(make.arg("--kernel").arg(linux::zimage()).arg("--initrd").arg(linux::initramfs()));
    let ours = best(|| run(stepstone("run").arg("--nand").arg(nand).args(["--until", USER_SPACE])));
    let mame = best(|| Mame::new().expect(USER_SPACE).boot(nand));
    report.row(&["`stepstone run`".to_owned(), ms(ours), String::new()]);
    report.row(&["MAME".to_owned(), ms(mame), times(mame, ours)]);
    Ok(())
}

fn stepstone(subcommand: &str) -> Command {
    let mut command = Command::new(stepstone_build::workspace().join("build/stepstone"));
    command.arg(subcommand).stdin(Stdio::null());
    command
}

fn image(output: &Path) -> Command {
    let mut command = stepstone("image");
    command.arg("--force").arg("-o").arg(output);
    command
}

fn best<T>(mut job: impl FnMut() -> T) -> Duration {
    let timed = |_| {
        let start = Instant::now();
        job();
        start.elapsed()
    };
    (0..RUNS).map(timed).min().unwrap_or_default()
}
